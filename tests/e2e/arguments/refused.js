// Each call would lose an argument. The result lists those that did not fail with BAD_INPUT and the given words.
import { rowsToCsv } from 'pawwork:stdlib/csv';
import { htmlDocument } from 'pawwork:stdlib/html';
import { readJson } from 'pawwork:stdlib/runtime';
import { sortBy } from 'pawwork:stdlib/table';

const { url } = input;
const clip = { x: 0, y: 0, width: 9, height: 9 };
const parsed = () => new DOMParser().parseFromString('<a>x</a>', 'text/html');

const CALLS = [
  [() => sys.fetch({ url, method: 'POST' }), /`method`.*belongs in `init`/],
  [() => sys.fetch({ URL: url }), /`URL`; its parameters are url, /],
  [() => sys.fetch({ url, init: { credentials: 'include' } }), /credentials/],
  [() => sys.fetch({ url, init: { headers: new Map([['a', 'b']]) } }), /`init.headers` is a Map/],
  [() => sys.fetch(url, { method: 'POST' }), /argument 2 \({ method }\).*init/],
  [() => sys.fetch({ url, tabId: 1 }), /`tabId`.*as: 'page'/],
  [() => sys.fetch({ url, timeoutMs: NaN }), /`timeoutMs` is NaN/],
  [() => sys.tabs.list({ active: true }), /`active`/],
  [() => sys.tabs.navigate({ url, waitUntil: 'load' }), /`waitUntil`/],
  [() => sys.eval({ code: 'return 1', args: [] }), /`args`/],
  [() => sys.eval({ code: 'return 1', source: 'return 2' }), /`source`/],
  [() => sys.waitFor({ selector: 'p', text: 'a' }), /`text`/],
  [() => sys.waitFor({ selector: 'p', code: () => true }), /`code` is a function/],
  [() => sys.cdp({ action: 'events', method: 'Page.enable' }), /`method`/],
  [() => sys.cdp({ method: 'Page.enable', clear: true }), /`clear`/],
  [() => sys.cdp({ method: 'Page.enable', tabId: 1, targetId: 'a' }), /`tabId`/],
  [() => sys.screenshot({ clip: { ...clip, scale: 2 } }), /`clip.scale`/],
  [() => sys.screenshot({ width: 9 }), /belongs in `clip`/],
  [() => sys.screenshot({ quality: 50 }), /`quality`.*jpeg/],
  [() => sys.screenshot({ clip, fullPage: true }), /`fullPage`/],
  [() => enqueue('/a', { colour: 'red' }), /colour/],
  [() => Promise.all(['/a'].map(path => enqueue(path, 0))), /argument 2 \(0\)/],
  [() => enqueue.call(null, '/a', '/b'), /one array/],
  [() => fs.readFile('/scratch/a', 'base64'), /"base64".*readBytes/],
  [() => fs.writeFile('/scratch/a', 'YQ==', 'base64'), /"base64".*fromBase64/],
  [() => fs.writeFile('/scratch/a', 'a', { flag: 'a' }), /`flag`/],
  [() => fs.readdir('/scratch', { withFileTypes: true }), /`withFileTypes`/],
  [() => fs.remove('/scratch/a', { recursive: false }), /always recursive/],
  [() => fs.stat('/scratch', { bigint: true }), /bigint/],
  [() => sleep('5s'), /"5s"/],
  [() => sleep(1, 2), /argument 2/],
  [() => $click('a', { force: true }), /\$click takes one argument.*force/],
  [() => $extractList('li', { a: 'a' }, { limit: 3 }), /`limit`/],
  [() => $extractList('li', { a: { selector: 'a', attribute: 'href' } }), /`attribute`/],
  [() => $waitForStable('a', { timeout: 5 }), /`timeout`.*maxMs/],
  [() => $extractWithHover('li', { a: 'a' }, { hover: { anchorSel: 'a', index: 1 } }), /`index`/],
  [() => $scrollBy('far'), /deltaY/],
  [() => rowsToCsv([], { delimiter: ';' }), /columns/],
  [() => rowsToCsv([], [], ';'), /argument 3/],
  [() => htmlDocument({ lang: 'de' }), /`lang`/],
  [() => sortBy([], 'a', 'DESC'), /"DESC"/],
  [() => readJson('/scratch/a', 'latin1'), /argument 2/],
  [() => new TextDecoder('utf-8', { stream: true }), /`stream`/],
  [() => new TextDecoder().decode(new Uint8Array(), 'latin1'), /"latin1"/],
  [() => new TextEncoder('latin1'), /UTF-8/],
  [() => new URLSearchParams('a=1').get('b', 'none'), /argument 2/],
  [() => new DOMParser({ locator: {} }), /locator/],
  [() => new DOMParser().parseFromString('', 'text/html', { url }), /argument 3/],
  [() => parsed().querySelector('a').getAttribute('href', 'none'), /argument 2/],
  [() => parsed().getElementById('a', 'b'), /argument 2/],
  [() => expect(1).toBe(1, 'why'), /toBe takes one argument/],
  [() => expect(1).toBeTruthy(false), /no arguments/],
  [() => expect({ a: 1 }).toHaveProperty('a', 1, 2), /argument 3/],
  [() => expect.stringContaining('a', { ignoreCase: true }), /ignoreCase/],
  [() => expect(page.locator('a')).toBeChecked({ checked: false, indeterminate: true }), /not both/],
  [() => page.title({ timeout: 5 }), /^page\.title: .*timeout/],
  [() => page.click('a', {}, 1), /argument 3/],
  [() => page.$$eval('a', () => 1, 1, 2), /argument 4/],
  [() => page.locator('a').count({ timeout: 5 }), /timeout/],
  [() => page.locator('a').first(2), /argument 1/],
  [() => page.locator('a').isVisible({ timeout: 5000 }), /waitFor/],
  [() => page.screenshot({ clip: { ...clip, scale: 2 } }), /`scale`/],
  [() => page.pdf({ format: 'A4', width: 100 }), /not both/],
  [() => page.addInitScript({ content: '', path: 'a.js' }), /not both/],
  [() => context.newPage({ viewport: null }), /viewport/],
];

export default async function () {
  const wrong = [];
  for (const [call, words] of CALLS) {
    const error = await Promise.try(call).then(
      () => ({ message: 'it did not fail' }),
      error => error,
    );
    if (error.code !== 'BAD_INPUT' || !words.test(error.message)) wrong.push(`${words}: ${error.code}: ${error.message}`);
  }
  return wrong;
}
