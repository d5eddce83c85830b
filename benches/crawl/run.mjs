// `tabwarden crawl` beside Crawlee's Cheerio crawler with Readability and Turndown, on Rust's own documentation.
//
//   node benches/crawl/run.mjs [PAGES] [PATH]
//
// Both get the same pages: the first PAGES (2,000) that links lead to from PATH (/), with no link to any other.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { binary, file, run } from '../support/contender.mjs';
import { serve } from '../support/site.mjs';

const [count, start] = [Number(process.argv[2] ?? 2000), process.argv[3] ?? '/'];
const root = join(execFileSync('rustc', ['--print', 'sysroot'], { encoding: 'utf8' }).trim(), 'share/doc/rust/html');
const LINK = /(<a\b[^>]*?\s)href="([^"]*)"/g;

/** @param {string} path */
const fileOf = path => join(root, decodeURIComponent(path));
/** @param {string} path */
const isFile = path => statSync(fileOf(path), { throwIfNoEntry: false })?.isFile();
/** @param {string} href @param {string} page */
function pathOf(href, page) {
  const url = URL.parse(href, `http://docs.test${page}`);
  return url?.host === 'docs.test' && !url.search ? url.pathname.replace(/\/$/, '/index.html') : '';
}

/** A redirect by script is no page to a crawler that runs none. @param {string} path */
const isPage = path => path.startsWith(start) && path.endsWith('.html') && isFile(path) && !/http-equiv="refresh"/.test(readFileSync(fileOf(path), 'utf8').slice(0, 2000));

const first = pathOf(start, '/');
const [chosen, tried] = [new Set([first]), new Set([first])];
for (const page of chosen) {
  for (const [, , href] of readFileSync(fileOf(page), 'utf8').matchAll(LINK)) {
    const path = pathOf(href, page);
    if (chosen.size < count && !tried.has(path) && tried.add(path) && isPage(path)) chosen.add(path);
  }
}
assert.equal(chosen.size, count, 'the documentation has too few pages; `rustup component add rust-docs` installs it');
/** @type {(page: string) => [string, string]} */
const cutOff = page => [page, readFileSync(fileOf(page), 'utf8').replace(LINK, (all, tag, href) => (chosen.has(pathOf(href, page)) ? `${tag}href="${pathOf(href, page)}"` : tag))];
const pages = new Map([...chosen].map(cutOff));

/** @type {Record<string, string>} */
const TYPES = { js: 'text/javascript', css: 'text/css' };
const origin = await serve((request, response) => {
  const path = request.url?.split('?')[0] ?? '';
  const type = TYPES[path.split('.').pop() ?? ''];
  if (pages.has(path)) response.setHeader('content-type', 'text/html; charset=utf-8').end(pages.get(path));
  else if (type && isFile(path)) response.setHeader('content-type', type).end(readFileSync(fileOf(path)));
  else response.writeHead(404).end();
});
console.log(`${count} pages, ${([...pages.values()].reduce((sum, page) => sum + page.length, 0) / 1e6).toFixed(0)} MB of HTML`);

const contenders = {
  // Menus that scripts build also link to pages that were not chosen, which answer 404.
  tabwarden: () => [binary, 'crawl', origin + first, '--only', '--max-failed', '100%'],
  crawlee: () => [process.execPath, file('crawl/peer.mjs'), origin + first],
};
const seconds = [];
for (const [name, command] of Object.entries(contenders)) {
  const found = new Set();
  let characters = 0;
  const took = await run(command, (/** @type {any} */ { url, markdown }) => {
    found.add(new URL(url).pathname.replace(/\/$/, '/index.html'));
    characters += markdown.length;
  });
  assert.deepEqual([...chosen].filter(page => !found.has(page)), [], `${name} missed pages`);
  seconds.push(took);
  console.log(`${name}: ${took.toFixed(1)} s, ${(count / took).toFixed(1)} pages a second, ${(characters / 1e6).toFixed(1)} MB of Markdown`);
}
console.log(`tabwarden is ${(seconds[1] / seconds[0]).toFixed(1)} times as fast`);
