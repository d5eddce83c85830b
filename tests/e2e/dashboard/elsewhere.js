await page.goto(input.url);
await page.getByLabel('Key').fill(input.key);
await page.keyboard.press('Enter');
await eventually(figure('Running')).toHaveText('1');
await section('Runs').locator('tbody a').click();
await eventually(page.locator('main')).toContainText('started on the command line');
await expect(button('Cancel')).toBeHidden();
