await page.goto(`${input.url}/check`);
await expect(page.locator('main > .row')).toContainText(String(new Date().getFullYear()));
await expect(page.locator('th').last()).toContainText('http://127.0.0.1:9/');
await expect(page.getByRole('row', { name: /^slow-page/ }).locator('.badge')).toHaveText(['none', 'not checked']);
await button('Show all 55').click();
await expect(page.locator('li a')).toHaveCount(55);
await expectToFit();

await page.goto(`${input.url}/test`);
await expect(page.getByRole('row', { name: /^later/ })).toContainText('not ready');
await expect(page.getByRole('alert')).toContainText('globalTimeout');
await page.getByLabel('Only what went wrong').check();
await expect(page.getByRole('row', { name: /^endless/ })).toContainText('stopped');
