await signIn();
await link(/^Watch tab/).click();
const picture = page.getByAltText('What the tab shows');
await expect.poll(() => picture.evaluate(image => image.naturalWidth), { timeout: 60_000 }).toBeGreaterThan(0);
await eventually(page.locator('main > .row')).toContainText('row 0');
const [{ runId }] = (await api('/runs')).runs;
await api(`/jobs/${runId}-0/cancel`, {});
await eventually(page.locator('main > .row')).toContainText('row 1');

await link('Runs').click();
await link(/^stuck/).click();
await button('Cancel').click();
await eventually(figure('Cancelled')).toHaveText('2');
await expect(page.locator('.heading .badge')).toHaveText('cancelled');
await expect(figure('Jobs a second')).toHaveText('0.0');
