return `${page.url()}\n${await page.title()}\n\n${await page.locator(input.selector ?? 'body').first().ariaSnapshot()}`;
