// `enqueueLinks`: the links of the job's page, from its tab if it has one and from its HTML otherwise.
import { brief, knownOptions, strictAsync } from '../core/arguments.js';
import { recentFetches } from '../core/calls.js';
import { jobOptions } from '../core/enqueue.js';
import native from '../core/native.js';
import { atCallSite, beforeFinish, fault, firstUrl, mustFinish, syscall } from '../core/supervisor.js';

const OPTIONS = ['selector', 'globs', 'regexps', 'exclude', 'strategy', 'label', 'userData'];
const STRATEGIES = ['same-hostname', 'same-origin', 'same-domain', 'all'];
/** How long a page on which no link matches may go on loading. */
const RENDERING_MS = 5000;

/** @typedef {{ from: string, links: string[] }} Found */
/** @typedef {{ selector: string, isWanted: (url: string) => boolean }} Search */

/**
 * @param {string} name
 * @param {unknown} patterns
 * @returns {RegExp[]}
 */
function expressionsOf(name, patterns) {
  return [patterns ?? []].flat().map(pattern => {
    if (pattern instanceof RegExp) return pattern;
    if (typeof pattern !== 'string') throw fault('BAD_INPUT', `enqueueLinks: ${name} holds globs and regular expressions, not ${brief(pattern)}`);
    // A glob is for the whole address, so one that is only a path would match nothing.
    const whole = /^\*\*|^[^/]*:\/\//.test(pattern) ? pattern : `${pattern.startsWith('/') ? '*://*' : '**/'}${pattern}`;
    return new RegExp(native.require('page/urls.js').globToRegExp(whole.replace(/^http\?\(s\)|^https\?/, 'http{,s}')).source, 'i');
  });
}

/** Without anchors, each once. @param {string[]} written @param {string} base @param {Search} search */
function wanted(written, base, { isWanted }) {
  const whole = written.map(href => (/^https?:\/\//.test(href) ? href : (URL.parse(href, base)?.href ?? '')));
  return [...new Set(whole.map(url => url.replace(/#(?![/!]+[^/!]).*/s, '')))].filter(url => /^https?:/.test(url) && isWanted(url));
}

/** @param {Search} search @returns {Promise<Found>} */
async function fromTab(search) {
  const { page } = native.require('page/index.js');
  const look = async () => wanted((await page.locator(search.selector)._readAll('links')).flat(), page.url(), search);
  let links = await look();
  if (links.length === 0) {
    await page.waitForLoadState('networkidle', { timeout: RENDERING_MS }).catch(() => {});
    links = await look();
  }
  return { from: page.url(), links };
}

/** @param {{ text: string, url: string, charset: string }} fetched @param {Search} search @returns {Found} */
function fromHtml({ text, url, charset }, search) {
  const document = native.require('web/dom.js').parsePage(text, { url, charset });
  /** As the read `links` of a page does. @param {any} element */
  const linksOf = element => {
    const own = element.closest('[href]');
    return (own ? [own] : [...element.querySelectorAll('a[href]')]).map(link => (link.matches('a,area') ? link.href : link.getAttribute('href')));
  };
  return { from: url, links: wanted([...document.querySelectorAll(search.selector)].flatMap(linksOf), url, search) };
}

/**
 * For a script that has not loaded its page. A browser is started only if the page's scripts may bring the links.
 * @param {Search} search
 * @returns {Promise<Found>}
 */
async function fromNewLoad(search) {
  const url = /** @type {string} */ (firstUrl);
  const fetched = await syscall('fetch', { url });
  if (!/html|^$/i.test(fetched.contentType)) return { from: url, links: [] };
  const found = fromHtml(fetched, search);
  if (found.links.length > 0 || !/<script/i.test(fetched.text)) return found;
  await native.require('page/index.js').page.goto(url);
  return fromTab(search);
}

/** @param {Search} search @param {boolean} isOwnOnly @returns {Promise<Found | undefined>} */
async function fromWhatIsLoaded(search, isOwnOnly) {
  const { shown, fetchedUrl } = await syscall('enqueue.source', {});
  if (shown === 'own' || (shown && !isOwnOnly)) return fromTab(search);
  const fetched = recentFetches.find(it => it.url === fetchedUrl);
  return fetched && fromHtml(fetched, search);
}

/** @param {unknown} given */
function add(given) {
  const options = knownOptions('enqueueLinks: options', given, OPTIONS);
  const { selector = 'a[href], area[href]', strategy = STRATEGIES[0] } = options;
  if (typeof selector !== 'string') throw fault('BAD_INPUT', `enqueueLinks: selector must be a string, not ${brief(selector)}`);
  if (!STRATEGIES.includes(strategy)) throw fault('BAD_INPUT', `enqueueLinks: strategy is one of ${STRATEGIES.join(', ')}, not ${brief(strategy)}`);
  const included = [...expressionsOf('globs', options.globs), ...expressionsOf('regexps', options.regexps)];
  const [excluded, common] = [expressionsOf('exclude', options.exclude), jobOptions('enqueueLinks', options)];
  /** @type {(url: string, patterns: RegExp[]) => boolean} */
  const matches = (url, patterns) => patterns.some(pattern => url.search(pattern) >= 0);
  /** @type {Search} */
  const search = { selector, isWanted: url => (included.length === 0 || matches(url, included)) && !matches(url, excluded) };
  /** @param {Found} found */
  const send = ({ from, links }) => syscall('enqueue', { inputs: links, from, strategy, ...common });

  return mustFinish(() =>
    atCallSite(async () => {
      const found = await fromWhatIsLoaded(search, false);
      if (found) return void (await send(found));
      if (typeof firstUrl !== 'string' || !/^https?:/i.test(firstUrl)) {
        throw fault('NEED_PAGE', 'enqueueLinks has no page to read; give the job a URL with --url or a `url` column, or call page.goto first');
      }
      // The script may yet load the page, in its own way. Nothing is added before it has ended anyway.
      beforeFinish(async () => send((await fromWhatIsLoaded(search, true)) ?? (await fromNewLoad(search))));
    }),
  );
}

export const enqueueLinks = strictAsync('enqueueLinks', add);
