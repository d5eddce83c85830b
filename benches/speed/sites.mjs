// The two sites that are scraped, each with the right answer for every page.
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, readdirSync } from 'node:fs';
import { extname, join } from 'node:path';
import { file } from '../support/contender.mjs';
import { serve } from '../support/site.mjs';

/**
 * @typedef {object} Site
 * @property {string} origin
 * @property {string} item the selector of each record
 * @property {Record<string, string>} fields the selector of each field within it
 * @property {(page: number, needsBrowser: boolean) => string} url
 * @property {(page: number) => object[]} rows
 */

/** @typedef {(path: string) => Promise<unknown> | undefined} Delay what the answer for a path waits for */

const GOODS_A_PAGE = 50;
const PICTURES = 10;

/** @type {Record<string, string>} */
const TYPES = {
  '.css': 'text/css',
  '.js': 'text/javascript',
  '.png': 'image/png',
  '.svg': 'image/svg+xml',
  '.woff2': 'font/woff2',
};

/**
 * Files of a known type may be cached; pages and data may not.
 * @param {Delay} delay
 * @param {(path: string) => string | Buffer | undefined} content
 */
const host = (delay, content) =>
  serve(async (request, response) => {
    const { pathname } = new URL(request.url ?? '/', 'http://localhost');
    const [body, type] = [content(pathname), TYPES[extname(pathname)]];
    await delay(pathname);
    const headers = { 'content-type': type ?? 'text/html', 'cache-control': type ? 'max-age=3600' : 'no-store' };
    response.writeHead(body === undefined ? 404 : 200, headers).end(body);
  });

/**
 * Light pages, whose script fetches and shows 50 goods; and the same pages with the goods already in them.
 * @param {Delay} delay
 * @returns {Promise<Site>}
 */
export async function shop(delay) {
  const part = (/** @type {string} */ name) => readFileSync(file(`speed/shop/${name}`));
  const [listing, card] = [`${part('listing.html')}`, `${part('card.html')}`];
  /** @type {Record<string, Buffer>} */
  const assets = { 'shop.css': part('shop.css'), 'render.js': part('render.js'), pictures: part('picture.png') };
  /** @param {number} page */
  const rows = page =>
    Array.from({ length: GOODS_A_PAGE }, (_, n) => ({
      name: `Pan ${page}-${n}`,
      price: `${5 + ((page * 31 + n) % 90)}.${10 + n}`,
    }));
  /** @param {number} page */
  const cards = page =>
    rows(page).map(({ name, price }, n) =>
      card
        .replace('PICTURE', `${n % PICTURES}`)
        .replace('NAME', name)
        .replace('PRICE', price),
    );
  const origin = await host(delay, path => {
    const [, kind, page] = path.split('/');
    if (kind === 'rendered') return `${listing}<script type="module" src="/render.js"></script>`;
    if (kind === 'served') return listing.replace('<!-- goods -->', cards(Number(page)).join(''));
    return kind === 'cards' ? JSON.stringify(cards(Number(page))) : assets[kind];
  });
  const url = (/** @type {number} */ page, /** @type {boolean} */ needsBrowser) =>
    `${origin}/${needsBrowser ? 'rendered' : 'served'}/${page}`;
  return { origin, item: 'article', fields: { name: 'h2', price: 'p' }, url, rows };
}

/**
 * Heavy pages that we did not write: the structs of the Rust toolchain's `std` documentation.
 * @param {Delay} delay
 * @returns {Promise<Site>}
 */
export async function docs(delay) {
  const root = join(execFileSync('rustc', ['--print', 'sysroot'], { encoding: 'utf8' }).trim(), 'share/doc/rust/html');
  const structs = readdirSync(join(root, 'std'), { recursive: true, encoding: 'utf8' }).filter(path =>
    /struct\.\w+\.html$/.test(path),
  );
  const pages = structs.sort().flatMap(path => {
    const headings = readFileSync(join(root, 'std', path), 'utf8')
      .split('<h4 class="code-header">')
      .slice(1);
    const rows = headings
      .flatMap(rest => rest.split('</h4>')[0].match(/class="fn">(\w+)</)?.[1] ?? [])
      .map(name => ({ name }));
    return rows.length > 0 ? [{ path, rows }] : [];
  });
  const origin = await host(delay, path => (existsSync(join(root, path)) ? readFileSync(join(root, path)) : undefined));
  return {
    origin,
    item: 'h4.code-header:has(> .fn)',
    fields: { name: '.fn' },
    url: page => `${origin}/std/${pages[page % pages.length].path}?${page}`,
    rows: page => pages[page % pages.length].rows,
  };
}
