// One page of `tabwarden crawl`.
import native from '../core/native.js';
import { engine, fault, input, needsBrowser, syscall } from '../core/supervisor.js';
import { parsePage } from '../web/dom.js';
import { linksOf, markdownOf, treeOf } from './markdown.js';

/** How long a page may go on loading once it is ready. */
const RENDERING_MS = 5000;
const FILE = new RegExp(
  `\\.(?:${`7z apk avi avif bmp bz2 css csv deb dmg docx? eot epub exe gif gz ico ipynb iso jar jpe?g json m4a mov mp[34] msi odt
    ogg otf pdf png pptx? rar rpm rss svg tar tgz tiff? ttf txt wasm wav webm webp whl woff2? xlsx? xml xz zip zst`.replace(/\s+/g, '|')})$`,
  'i',
);
/** Following it would end the sign-in of every other job. */
const SIGN_OUT = /[/=?&](?:log|sign)[-_]?(?:out|off)(?:$|[/?&.])/i;

/** @typedef {{ start: string, scope: string, isScopeGiven: boolean, main: boolean, isAuto: boolean }} Options */

/** An address with no scheme, `www.`, query or final slash. @param {string} url */
const placeOf = url => url.replace(/^https?:\/\/(?:[^/@]*@)?(?:www\.)?/, '').replace(/\/*(?:[?#].*)?$/s, '');

/** @param {string} url @param {string} scope */
const isBelow = (url, scope) => `${placeOf(url)}/`.startsWith(`${scope}/`);

/** @param {string} url */
const isPage = url => !FILE.test(placeOf(url).replace(/^[^/]*/, '')) && !SIGN_OUT.test(url);

/**
 * The links that every engine finds: those that the server sent, and those of the content. Menus that scripts build are
 * read on the first page, and wherever the server sent none.
 * @param {any} root
 * @param {any} response
 * @param {(url: string) => boolean} isInScope
 */
async function commonLinks(root, response, isInScope) {
  const html = await response?.text().catch(() => '');
  const sent = html ? linksOf(parsePage(html, { url: response.url(), charset: root.characterSet }), false) : [];
  const hasMenu = sent.some(url => isInScope(url) && placeOf(url) !== placeOf(response.url()));
  return hasMenu ? [...new Set([...sent, ...linksOf(root, true)])] : linksOf(root, false);
}

/** @param {Options} options */
export async function crawl({ start, scope: firstScope, isScopeGiven, main, isAuto }) {
  const { page } = native.require('page/index.js');
  const isStart = input.url === start;
  if (!isStart && !isPage(input.url)) return null;
  if (isStart && isAuto && engine !== 'chromium') needsBrowser('the first page of a crawl, whose menu a script may build');
  const response = await page.goto(input.url).catch((/** @type {any} */ error) => {
    if (error.code !== 'NOT_A_PAGE' || isStart) throw error;
  });
  if (response === undefined) return null;
  const type = response?.headers()['content-type'] ?? 'html';
  if (!/html/i.test(type)) {
    if (isStart) throw fault('NOT_A_PAGE', `${start} is no HTML page (${type}); start at one, or give a sitemap to run --sitemap`);
    return null;
  }
  if (engine !== 'html' && (await page.locator('script').count()) > 0) {
    await page.waitForLoadState('networkidle', { timeout: RENDERING_MS }).catch(() => {});
  }
  const root = await treeOf(page);
  const url = page.url().replace(/#(?![/!]+[^/!]).*/s, '');
  // The address that was typed may lead to the site's real one.
  const hasMoved = isStart && !isScopeGiven && !isBelow(url, firstScope);
  const scope = hasMoved ? placeOf(new URL('.', url).href) : (input.scope ?? firstScope);
  /** @param {string} link */
  const isInScope = link => isBelow(link, scope);
  if (!isStart && !isInScope(url)) return void (await syscall('enqueue', { inputs: [url], strategy: 'none' }));

  const links = engine === 'html' || isStart ? linksOf(root, false) : await commonLinks(root, response, isInScope);
  const userData = scope === firstScope ? undefined : { scope };
  const [inside, outside] = [links.filter(link => isInScope(link) && isPage(link)), links.filter(link => !isInScope(link))];
  await Promise.all([syscall('enqueue', { inputs: inside, userData }), syscall('enqueue', { inputs: outside, strategy: 'none' })]);
  const title = (root.ownerDocument ?? root).title;
  return isInScope(url) ? { url, title, markdown: markdownOf(root, main) } : null;
}
