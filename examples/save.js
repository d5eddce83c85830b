await page.screenshot({ path: '/artifacts/item.png', fullPage: true });
await page.pdf({ path: '/artifacts/item.pdf', format: 'A4' });
return fs.readdir('/artifacts');
