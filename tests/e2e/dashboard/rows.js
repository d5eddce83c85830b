await signIn();
const name = 'a-very-long-name-'.repeat(12);
const script = `if (input.n === 3) throw new Error('no stock'); return { season: input.n % 2 ? 'Été' : 'Hiver', said: 'a "b"' }`;
const run = await batch({ name, script, inputs: Array.from({ length: 140 }, (_, n) => ({ n })), options: { retries: 0 } });
const { sessionId } = await api('/sessions', {});
for (let left = 7; left--; ) await api(`/sessions/${sessionId}/run`, { script: 'return 1' });
await eventually(section('Runs').locator('tbody tr')).toHaveText([/partly failed/]);
await expect(section('Runs').getByRole('columnheader', { name: 'Started' })).toBeInViewport({ ratio: 1 });
await eventually(figure('Median job')).toHaveText(/^[\d.]+ ms/);

await link(new RegExp(name)).click();
const [rows, search] = [section('Rows').locator('tbody tr'), page.getByLabel('Search the rows')];
await eventually(section('Rows').locator('th')).toHaveText(['Row', 'Status', 'Time', 'Input', 'season', 'said']);
await expectToFit();
await search.fill('A "B"');
await eventually(rows.nth(3)).toContainText('{"n":4}');

// One load fails, and the next goes through.
await page.route('**/jobs?*', route => route.abort(), { times: 1 });
await search.fill('été');
await eventually(rows.nth(1)).toContainText('{"n":5}');
await button('Next').click();
await eventually(rows).toHaveCount(19);
await link('139').click();
await page.getByRole('heading', { name: 'Row 139' }).waitFor();
await page.goBack();
await eventually(search).toHaveValue('été');
await eventually(link('139')).toBeInViewport();

// The export outlives the page that asked for it.
let go;
const gone = new Promise(resolve => (go = resolve));
await page.route('**/results?*', route => gone.then(() => route.continue()));
const download = page.waitForEvent('download');
await button('CSV').click();
await link('Services').click();
await page.getByRole('heading', { name: 'Services' }).waitFor();
go();
expect((await download).suggestedFilename()).toMatch(/^a-very-long-name.*\.csv$/);

// Rows go on coming while there is a search, and a click outlasts a redraw.
const { runId } = await api('/runs', { script: 'await sleep(300); return { n: input.n }', inputs: Array.from({ length: 400 }, (_, n) => ({ n })), options: { jobs: 1 } });
await open(`#/runs/${runId}?text=n&status=completed`);
await eventually(rows).not.toHaveCount(0);
await eventually(rows).not.toHaveCount(await rows.count());
await link('0').hover();
await page.mouse.down();
for (let left = 2; left--; ) await page.waitForResponse('**/jobs?*');
await page.mouse.up();
await page.getByRole('heading', { name: 'Row 0' }).waitFor();

// A page that is opened while the server is away recovers.
await page.route('**/dashboard/**', route => route.abort());
await open(`#/runs/${run}`);
await eventually(page.getByRole('alert')).toContainText('out of date');
await page.unrouteAll();
await eventually(figure('Failed')).toHaveText('1');
await expect(page.getByRole('alert')).toHaveCount(0);
