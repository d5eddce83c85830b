const items = [{ id: 1, name: 'Test lamp', price: '0.00' }];
await page.route('**/api/items', route => route.fulfill({ json: { perPage: 3, items } }));
await expect(page.getByRole('listitem')).toHaveCount(1);
return page.locator('.name').textContent();
