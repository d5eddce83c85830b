await page.getByRole('button', { name: 'Check out' }).click({ timeout: 1000 });
