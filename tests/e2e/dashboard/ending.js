await signIn();
await section('Runs').locator('tbody a').click();
await eventually(figure('Completed')).toHaveText('0 of 1');
await fetch(`${input.site}/go`);
await eventually(page.getByRole('alert')).toContainText('out of date');
await expect(figure('Completed')).toHaveText('1 of 1');
