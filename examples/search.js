await page.getByLabel('Search').fill(input.query);
await page.getByRole('button', { name: 'Find' }).click();
const lamp = page.getByRole('listitem').filter({ hasText: 'lamp' });
await lamp.getByRole('button', { name: 'Add to basket' }).click();
await expect(page.getByRole('status')).toHaveText('Basket: 1');
return lamp.locator('.price').textContent();
