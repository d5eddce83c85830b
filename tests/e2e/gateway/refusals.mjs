import assert from 'node:assert/strict';
import { pathToFileURL } from 'node:url';
import puppeteer from 'puppeteer-core';

const [address, site, denied, file, folder] = process.argv.slice(2);
const browser = await puppeteer.connect({ browserWSEndpoint: address });
const page = await browser.newPage();
await page.goto(site);
const [tab, root, url] = [await page.createCDPSession(), await browser.target().createCDPSession(), pathToFileURL(file).href];
const { result: { objectId } } = await tab.send('Runtime.evaluate', { expression: 'document.querySelector("input")' });
const frameId = (await tab.send('Page.getFrameTree')).frameTree.frame.id;
for (const [session, method, params] of [
  [tab, 'Page.navigate', { url }],
  [tab, 'Page.navigate', { url: `view-source:${url}` }],
  [root, 'Target.createTarget', { url }],
  [tab, 'DOM.setFileInputFiles', { objectId, files: [file] }],
  [tab, 'Input.dispatchDragEvent', { type: 'drop', x: 1, y: 1, data: { items: [], files: [file], dragOperationsMask: 1 } }],
  [tab, 'Network.loadNetworkResource', { frameId, url, options: { disableCache: true, includeCredentials: false } }],
  [root, 'Target.createBrowserContext', { proxyServer: denied }],
  [root, 'Target.sendMessageToTarget', { message: '{}' }],
  [root, 'Extensions.loadUnpacked', { path: folder }],
  [root, 'Browser.setDownloadBehavior', { behavior: 'allow', downloadPath: folder }],
  [root, 'Browser.crash', {}],
]) {
  await assert.rejects(session.send(method, params), { message: new RegExp(`${method} is refused`) });
}

// What is allowed leads to neither the file nor the site.
const { executionContextId } = await tab.send('Page.createIsolatedWorld', { frameId, grantUniveralAccess: true });
const reading = `fetch(${JSON.stringify(url)}).then(response => response.text(), () => 'refused')`;
const read = await tab.send('Runtime.evaluate', { expression: reading, contextId: executionContextId, awaitPromise: true });
assert.equal(read.result.value, 'refused');
const opened = await browser.newPage();
await opened.goto(site);
await opened.setRequestInterception(true);
opened.on('request', request => request.respond({ status: 302, headers: { location: url } }));
await assert.rejects(opened.goto(`${site}/away`));
await tab.send('Runtime.evaluate', { expression: `document.querySelector('iframe').src = ${JSON.stringify(url)}`, contextId: executionContextId });
for (const context of [browser.defaultBrowserContext(), await browser.createBrowserContext()]) {
  await assert.rejects((await context.newPage()).goto(denied), /ERR_SOCKS/);
}
assert.equal(await page.evaluate(to => new Promise(resolve => (new WebSocket(to).onerror = () => resolve('failed'))), denied.replace('http', 'ws')), 'failed');
for (const frame of page.frames()) assert.doesNotMatch(await frame.content(), /of the host/);

await root.send('Browser.setDownloadBehavior', { behavior: 'allowAndName', downloadPath: folder, eventsEnabled: true });
const saved = new Promise(resolve => root.on('Browser.downloadProgress', ({ state }) => state === 'completed' && resolve()));
await page.evaluate(() => document.querySelector('[href$=report]').click());
await saved;
await browser.disconnect();
