import assert from 'node:assert/strict';
import puppeteer from 'puppeteer-core';

const [address, site] = process.argv.slice(2);
const browser = await puppeteer.connect({ browserWSEndpoint: address });
const page = await (await browser.createBrowserContext()).newPage();
await page.setRequestInterception(true);
page.on('request', request => (request.url().endsWith('/routed') ? request.respond({ body: 'made up' }) : request.continue()));
await page.goto(site);
assert.equal(await page.evaluate(async () => (await fetch('/routed')).text()), 'made up');
assert.deepEqual((await page.browserContext().cookies()).map(cookie => cookie.value), ['ada']);
assert.equal(await page.frames()[1].$eval('h1', heading => heading.textContent), 'Inner');
const [popup] = await Promise.all([new Promise(resolve => page.once('popup', resolve)), page.click('::-p-text(Popup)')]);
await popup.waitForSelector('h1');
await page.bringToFront();
assert.ok((await page.screenshot()).length > 500 && (await page.pdf()).length > 500);
await assert.rejects((await page.$('input')).uploadFile(import.meta.filename), /DOM\.setFileInputFiles is refused/);
await browser.close();
