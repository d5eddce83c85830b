await page.goto(input.url);
await page.getByLabel('Key').fill('wrong');
await page.keyboard.press('Enter');
await expect(page.getByRole('alert')).toContainText('not an admin key');
await page.getByLabel('Key').fill(input.key);
await page.keyboard.press('Enter');

await page.getByRole('link', { name: 'nightly' }).click();
await expect(page.getByRole('row', { name: /^title.*%/ })).toContainText('100%');
const rows = page.locator('section', { has: page.getByRole('heading', { name: 'Rows' }) }).locator('tbody tr');
await expect(rows).toHaveCount(3);
await page.getByLabel('Search the rows').fill('> /1');
await expect(rows).toHaveCount(1);
const download = page.waitForEvent('download');
await page.getByRole('button', { name: 'CSV' }).click();
expect((await download).suggestedFilename()).toMatch(/\.csv$/);

await page.getByRole('link', { name: /^Row 2: / }).click();
await expect(page.getByRole('alert').last()).toContainText('<img src=');
await expect(page.locator('.blamed')).toContainText('throw new Error(title)');
await expect(page.getByAltText('The page at the failure')).toHaveJSProperty('complete', true);
await page.getByRole('button', { name: 'Show every hop' }).click();
await expect(page.locator('.waterfall')).toContainText('cdp Runtime.');
await page.getByRole('button', { name: 'Page', exact: true }).click();
await expect(page.locator('iframe')).toHaveAttribute('sandbox', '');
await expect(page.locator('iframe')).toHaveAttribute('srcdoc', /<h1>/);

await expectToFit();
