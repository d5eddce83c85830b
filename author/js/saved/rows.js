/** The page, or the frame that has the list. A frame's next page is opened by itself. @param {any} tab @param {any} list */
async function rootOf(tab, { frames = [] }) {
  if (!frames.length || (input.isFramePage && !(await tab.locator(frames[0]).count()))) return tab;
  return frames.reduce((/** @type {any} */ outer, /** @type {string} */ css) => outer.frameLocator(css), tab);
}

/** Waits until the list has rows and has stopped growing. @param {any} tab @param {any} list @returns {Promise<Record<string, string>[]>} */
async function readRows(tab, list) {
  const [root, quietMs] = [await rootOf(tab, list), list.quietMs ?? 0];
  await root.locator(list.record.replaceAll(/ >>> (:host > )?/g, ' ')).first().waitFor({ state: 'attached' });
  if (quietMs) await tab.waitForLoadState('networkidle', { timeout: 5000 }).catch(() => {});
  for (let size = -1, since = 0, end = Date.now() + 60_000; Date.now() < end; await sleep(100)) {
    const rows = await root.locator('html').evaluate(readPage, list);
    const filled = rows.flatMap(Object.values).filter(Boolean).length;
    if (filled !== size) [size, since] = [filled, Date.now()];
    if (rows.length && Date.now() - since >= quietMs) return rows;
    if (!rows.length && Date.now() - since > (quietMs ? 15_000 : 2000)) throw new Error(`${tab.url()} has no rows`);
  }
  throw new Error('the list has not stopped growing in a minute');
}

/** Not every page was verified, so a row that is unlike those that were is told. @param {any} list @param {Record<string, string>[]} rows */
function checked({ always = {} }, rows) {
  for (const [name, pattern] of Object.entries(always)) {
    const odd = rows.filter(row => !new RegExp(pattern).test(row[name]));
    if (odd.length) console.warn(`in ${odd.length} of ${rows.length} rows, ${name} is unlike every verified one: ${JSON.stringify(odd[0]).slice(0, 300)}`);
  }
  return rows;
}
