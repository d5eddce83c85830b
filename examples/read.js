return { name: await page.locator('h1').textContent(), price: await page.locator('.price').textContent() };
