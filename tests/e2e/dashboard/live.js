const errors = [];
page.on('pageerror', error => errors.push(error.message));
page.on('dialog', dialog => dialog.accept());
await page.goto(`${input.url}/#key=${input.key}`);
await page.getByRole('link', { name: /^Watch tab/ }).click();
const picture = page.getByAltText('What the tab shows');
await expect.poll(() => picture.evaluate(image => image.naturalWidth), { timeout: 60_000 }).toBeGreaterThan(0);

await page.getByRole('link', { name: 'Runs', exact: true }).click();
await page.getByRole('link', { name: 'stuck' }).click();
await page.getByRole('button', { name: 'Cancel' }).click();
await page.getByRole('term').filter({ hasText: 'Cancelled' }).waitFor();
return { errors };
