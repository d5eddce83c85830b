/**
 * Clicks or scrolls, and gives the rows that are shown then, or nothing at the list's end.
 * @param {any} list @param {Record<string, string>[]} shown @param {number} number Of the page that is shown.
 */
async function turnPage(list, shown, number) {
  const [root, { more, scrolls, patienceMs = 20_000 }] = [await rootOf(page, list), list.pager];
  const find = async () => (more ? controlOf(root, more) : (await pagesAfter(page, list, number))[0]);
  const control = scrolls ? undefined : await find();
  if (!control && !scrolls) return undefined;
  const [pending, isPromised] = [new Set(), await control?.locator.evaluate(promisesMore)];
  let [failure, since, hasAsked, hasLoaded] = ['', Date.now(), false, false];
  /** @type {[any, (event: any) => unknown][]} */
  const listeners = [
    ['request', request => /xhr|fetch|document/.test(request.resourceType()) && pending.add(request) && (hasAsked = true)],
    ['response', response => pending.has(response.request()) && response.status() >= 429 && (failure = `${response.url()} answered ${response.status()}`)],
    ['requestfinished', request => pending.delete(request) && (since = Date.now())],
    ['load', () => (hasLoaded = true)],
    ['requestfailed', request => pending.delete(request) && (since = Date.now())],
  ];
  listeners.forEach(([event, listener]) => page.on(event, listener));
  try {
    if (control) await press(control.locator);
    else await root.locator(list.record.replaceAll(/ >>> (:host > )?/g, ' ')).last().evaluate(scrollPast);
    for (const end = Date.now() + patienceMs; Date.now() < end; await sleep(100)) {
      const rows = await root.locator('html').evaluate(readPage, list).catch((/** @type {any} */ error) => (/several values/.test(error.message) ? Promise.reject(error) : []));
      if (rows.length && JSON.stringify(rows) !== JSON.stringify(shown)) return await readRows(page, list);
      const isQuiet = !pending.size && Date.now() - since > 2000;
      if (isQuiet && failure) throw new Error(`the list is not whole: ${failure}`);
      // Some controls stay at the list's end. They load the same rows again, or do nothing.
      const isIdle = !hasAsked && !control?.number && Date.now() - since > 7000;
      const isSpent = rows.length && !isPromised && ((more && hasLoaded) || (number > 1 && (control?.followsLast || isIdle)));
      if (isQuiet && (scrolls || isSpent || !(await find()))) return undefined;
    }
  } finally {
    listeners.forEach(([event, listener]) => page.off(event, listener));
  }
  if (scrolls && !failure) return undefined;
  throw new Error(`page ${number + 1} of the list has not come${failure && `: ${failure}`}`);
}

/** A cookie banner or a dialog may lie over it. @param {any} control */
async function press(control) {
  const isFree = await control.click({ trial: true, timeout: 2000 }).then(() => true, () => false);
  await (isFree ? control.click() : control.dispatchEvent('click'));
}

/** Whether the words beside `control`, such as "11–20 of 57", say that the list goes on. @param {any} control */
function promisesMore(control) {
  let around = control;
  while (around.parentElement?.innerText.length < 150) around = around.parentElement;
  const [, last, total] = /(\d+) of (\d+)/.exec(around.innerText.replaceAll(',', '').replace(/\s+/g, ' ')) ?? [];
  return Number(last) < Number(total);
}

/** A list that keeps only the rows in view must not be scrolled past any. @param {Element} last */
function scrollPast(last) {
  last.scrollIntoView({ block: 'start' });
}

/** Those of `rows` that come after what was `shown`: a list may grow, slide, or be replaced. @param {any} list @param {object[]} shown @param {Record<string, string>[]} rows */
function newRows({ pager }, shown, rows) {
  const [before, now] = [shown, rows].map(own => own.map(row => JSON.stringify(row)));
  const overlaps = (/** @type {number} */ from) => before.slice(from).every((row, at) => row === now[at]);
  const from = pager.more || pager.scrolls ? before.findIndex((row, at) => row === now[0] && overlaps(at)) : overlaps(0) ? 0 : -1;
  if (from < 0 && (pager.more || pager.scrolls) && rows.length > shown.length) return rows.slice(shown.length);
  return from < 0 ? rows : rows.slice(before.length - from);
}

/** @param {any} list */
async function readAllTurns(list) {
  let shown = await readRows(page, list);
  const [pages, seen] = [[shown], new Set([JSON.stringify(shown)])];
  for (let next; seen.size < Number(input.maxPages ?? Infinity) && (next = await turnPage(list, shown, seen.size)); shown = next) {
    // Some pagers go round.
    if (seen.has(JSON.stringify(next))) break;
    seen.add(JSON.stringify(next));
    pages.push(newRows(list, shown, next));
  }
  return joinPages(pages, list);
}
