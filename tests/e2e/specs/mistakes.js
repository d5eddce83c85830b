import { test, expect } from '@playwright/test';

test('a forgotten await', async ({ page }) => {
  await page.setContent('<p>Error</p>');
  expect(page.locator('p')).toHaveText('Saved');
});
test('the loser of a race passes', async ({ page }) => {
  await page.setContent('<p>Saved</p>');
  await Promise.race(['Saved', 'Error'].map(text => expect(page.getByText(text)).toBeVisible()));
});
test('a step over its time', () => test.step('slow', () => new Promise(() => {}), { timeout: 100 }));
test.fail('a member that is lacking here', ({ page }) => page.requestGC());
test('a disabled option', async ({ page }) => {
  await page.setContent('<select><option>S<option disabled>XL</select>');
  await expect(page.getByRole('option', { name: 'XL' })).toBeEnabled({ timeout: 300 });
});
test('a request without its undefined values passes', async ({ request }) => {
  expect(await (await request.get('/', { params: { a: 1, b: undefined } })).text()).toBe('/?a=1');
});
test.describe(() => {
  test.use({ contextOptions: { reducedMotion: 'reduce' } });
  test('contextOptions passes', async ({ page }) => {
    expect(await page.evaluate(() => matchMedia('(prefers-reduced-motion: reduce)').matches)).toBe(true);
  });
});
