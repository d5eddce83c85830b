// Finding out how a list goes on, by reading up to two more of its pages.
import { frameAt, inPage } from './in-page.js';
import { controlOf, newRows, pagesAfter, readPage, readRows, turnPage } from './saved';

const FURTHER_PAGES = 2;
const PATIENCE_MS = 6000;

/** @typedef {{ pager?: any, pages: any[], hasMore?: boolean, notes: string[] }} Exploration */

/** A manual's next chapter has a "next" link too. A list's next page has its address or its title, but for a number, or an address that counts pages. @param {string[]} urls @param {string[]} titles */
function isSameSubject(urls, titles) {
  const [here, next] = urls.map(url => new URL(url));
  const place = (/** @type {URL} */ url) => url.host + url.pathname.replace(/(index[_-]?\d*\.\w+)?$/, '').replace(/[/_-]?\bp(age)?[/_-]?\d+(\.\w+|\/)?$/i, '').replace(/\/$/, '');
  const subjects = titles.map(title => title.replace(/\b(page|seite|página|of)\b|[^\p{L}]/giu, ''));
  const isNumbered = /[?&;/](paged?|offset|start|skip)[=/]\d/i.test(urls[1]) || (/\b(page|seite|página)\s*\d/iu.test(titles[1]) && subjects[1].includes(subjects[0]));
  return place(here) === place(next) || (here.host === next.host && (subjects[0] === subjects[1] || isNumbered));
}

/** Whether `rows` start where those `shown` do, and are mostly the same. @param {object[]} rows @param {object[]} shown */
function startsAlike(rows, shown) {
  const [before, now] = [shown, rows].map(own => own.map(row => JSON.stringify(row)));
  const known = new Set(before);
  return before[0] === now[0] && now.filter(row => known.has(row)).length * 2 > Math.min(before.length, now.length);
}

/** @param {any} list @param {any} proposal @param {object[]} shown @param {string} address That of the list's own document. @returns {Promise<Exploration | undefined>} */
async function byLinks(list, proposal, shown, address) {
  let ahead = await pagesAfter(page, { ...list, pager: { ...list.pager, ahead: 20 } });
  if (!ahead[0]?.url) return undefined;
  const [tab, own] = [await context.newPage(), { ...list, frames: undefined }];
  /** @type {[any[], string[]]} */
  const [pages, notes] = [[], []];
  const [title, seen] = [await frameAt(page, list.frames ?? []).locator('html').evaluate(() => document.title), new Set([address])];
  let [isSteady, hasFailed] = [true, false];
  tab.setDefaultTimeout(PATIENCE_MS);
  try {
    for (let url; seen.size <= FURTHER_PAGES && (url = ahead[0]?.url) && !seen.has(url); ) {
      seen.add(url);
      await sleep(input.delayMs);
      const failure = await tab.goto(url, { timeout: 30_000 }).then(response => (response?.ok() === false ? `HTTP ${response.status()}` : ''), error => error.message.split('\n')[0]);
      const isSame = isSameSubject([address, url], [title, failure ? '\0other' : await tab.title()]);
      if (!pages.length && !isSame) return { pages: [], notes: list.pager.next ? [`The link to ${url} is not followed, as it seems to lead to another subject.`] : [] };
      ahead = ahead.slice(1);
      if (failure) {
        hasFailed = true;
        notes.push(`${url} could not be read: ${failure}.`);
        continue;
      }
      const rows = await readRows(tab, own).catch(() => undefined);
      // The same rows again are those of a list that grows.
      if (!pages.length && rows && startsAlike(rows, shown)) return undefined;
      if (!rows && !(await tab.locator(own.record.replaceAll(/ >>> (:host > )?/g, ' ')).count())) {
        if (!pages.length) return { pages: [], notes: [`The link to ${url} is not followed, as that page has no such rows.`] };
        notes.push(`${url} has no such rows, so its job will fail.`);
        break;
      }
      pages.push(await inPage(tab, 'observe', proposal));
      const later = await pagesAfter(tab, { ...own, pager: { ...own.pager, ahead: 20 } }, seen.size);
      // Links that differ from page to page would make two jobs for one.
      isSteady &&= !ahead.length || later[0]?.url === ahead[0].url;
      ahead = later;
    }
  } finally {
    await tab.close();
  }
  const pager = { ...list.pager, ...(isSteady && list.pager.numbers && { ahead: 20 }), hasLinks: true };
  return pages.length || hasFailed ? { pager, pages, notes, hasMore: Boolean(ahead[0]?.url && !seen.has(ahead[0].url)) } : undefined;
}

/** @param {any} list @param {any} proposal @param {any[]} shown @returns {Promise<Exploration | undefined>} */
async function byTurning(list, proposal, shown) {
  /** @type {[any, any[]]} */
  const [root, pages] = [frameAt(page, list.frames ?? []), []];
  const hurried = { ...list, quietMs: list.quietMs || 500, pager: { ...list.pager, patienceMs: PATIENCE_MS } };
  while (pages.length < FURTHER_PAGES) {
    await sleep(input.delayMs);
    const rows = await turnPage(hurried, shown, pages.length + 1).catch(error => {
      if (/not whole/.test(error.message) || pages.length) throw error;
      return undefined;
    });
    const added = rows ? newRows(list, shown, rows).length : 0;
    // Values that change by themselves, as a clock does, are no further page.
    const isSame = rows?.length === shown.length && rows.every((row, at) => Object.values(row)[0] === Object.values(shown[at])[0]) && list.pager.scrolls;
    if (!rows || !added || isSame) break;
    pages.push({ ...(await inPage(root, 'observe', proposal)), added });
    shown = rows;
  }
  return pages.length ? { pager: list.pager, pages, notes: [], hasMore: pages.length === FURTHER_PAGES } : undefined;
}

/** @param {any} list One that reads the records in some way. @param {any} proposal @returns {Promise<Exploration>} */
export async function explore(list, proposal) {
  const [root, { next, numbers, more, lastResort, byCursor }] = [frameAt(page, list.frames ?? []), proposal.pager];
  const [shown, address] = [await root.locator('html').evaluate(readPage, list), await root.locator('html').evaluate(() => location.href)];
  const using = (/** @type {object} */ pager) => ({ ...list, pager });
  /** @type {[string, string[]]} */
  const [start, notes] = [page.url(), []];
  const hasAddress = Boolean((await controlOf(root, more))?.url);
  const ways = [
    (next || numbers) && (() => byLinks(using({ next, numbers }), proposal, shown, address)),
    // An address with no number is page 0 on some sites, and page 1 on others.
    next?.counter && (async () => (isElsewhere ? undefined : byLinks(using({ next: { ...next, least: 2 }, numbers }), proposal, shown, address))),
    hasAddress && (() => byLinks(using({ next: more }), proposal, shown, address)),
    more && (async () => (notes.length && hasAddress ? undefined : byTurning(using({ more }), proposal, shown))),
    (next || numbers) && (async () => (notes.length || isElsewhere ? undefined : byTurning(using({ next, numbers, byCursor }), proposal, shown))),
    lastResort &&
      (async () => {
        const { words, ...link } = lastResort;
        const found = isElsewhere ? undefined : await byLinks(using({ next: link }), proposal, shown, address);
        return found?.pager && { ...found, notes: [...found.notes, ...(words ? [`The link ${JSON.stringify(words)} is taken to lead to the next page.`] : [])] };
      }),
    async () => {
      if ((await root.locator('html').evaluate(() => location.href)) === address) return byTurning(using({ scrolls: true }), proposal, shown);
      // A control has led away, and gave no rows.
      await sleep(input.delayMs);
      await page.goto(start);
      return byTurning(using({ scrolls: true }), proposal, await readRows(page, list));
    },
  ];
  let isElsewhere = false;
  for (const way of ways.filter(Boolean)) {
    const found = await way();
    // A page's own script may take the clicks on links that lead nowhere.
    const clicked = found?.pager && !found.pages.length && (await byTurning(using({ next, numbers }), proposal, shown).catch(() => undefined));
    if (found?.pager) return clicked || found;
    isElsewhere ||= Boolean(found);
    notes.push(...(found?.notes ?? []));
  }
  const { seemsToGoOn, pages, claim } = proposal.pager;
  const why = claim ? `The page says ${JSON.stringify(claim.text)}, but nothing on it gave further rows` : (seemsToGoOn || pages > 1) && 'The page has a pager that gave no further rows';
  return { pages: [], notes: why && !notes.length ? [`${why}, so the script reads this page alone.`] : notes };
}
