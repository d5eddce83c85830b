import assert from 'node:assert/strict';
import { chromium } from '@playwright/test';

const [address, site] = process.argv.slice(2);
const browser = await chromium.connectOverCDP(address.replace('ws:', 'http:').replace('/cdp', '/'));
const own = browser.contexts()[0].pages()[0];
await own.goto(site);
assert.deepEqual(await own.evaluate(() => [document.cookie, localStorage.who]), ['session=ada', 'ada']);

const context = await browser.newContext({ viewport: { width: 500, height: 400 }, locale: 'de-DE' });
await context.route('**/routed', route => route.fulfill({ body: 'made up' }));
await context.addCookies([{ name: 'own', value: '1', url: site }]);
const page = await context.newPage();
await page.goto(site);
assert.deepEqual(await page.evaluate(async () => [document.cookie, navigator.language, await (await fetch('/routed')).text()]), ['session=ada; own=1', 'de-DE', 'made up']);
assert.equal(await page.frameLocator('iframe').locator('h1').textContent(), 'Inner');
const [popup] = await Promise.all([page.waitForEvent('popup'), page.getByText('Popup').click()]);
assert.equal(await popup.locator('h1').textContent(), 'Inner');
await page.locator('input').setInputFiles(import.meta.filename);
assert.match(await page.locator('input').evaluate(input => input.files[0].text()), /^import assert/);
assert.equal((await page.screenshot({ fullPage: true })).toString('latin1', 1, 4), 'PNG');
assert.equal((await page.pdf()).toString('latin1', 0, 4), '%PDF');
const [download] = await Promise.all([page.waitForEvent('download'), page.getByText('Report').click()]);
assert.equal(await download.failure(), null);
await browser.close();
