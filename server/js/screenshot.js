const picture = await sys.screenshot({ format: 'jpeg', quality: 70, fullPage: input.fullPage });
return picture.base64;
