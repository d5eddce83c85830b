await page.locator('.item').first().waitFor();
const next = page.getByRole('link', { name: 'Next page' });
if (await next.isVisible()) await enqueue(await next.getAttribute('href'));
return page.locator('.name').allTextContents();
