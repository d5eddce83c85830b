/** What is shown and not disabled, with its address if it has one. @param {any} root @param {{ css: string, text?: string, counter?: string, least?: number }} [wanted] */
async function controlOf(root, wanted) {
  if (!wanted) return undefined;
  const hasText = wanted.text && new RegExp(`^\\s*${wanted.text.replaceAll(' ', '\\s*')}\\s*$`, 'i');
  const [{ counter, least = 0 }, found] = [wanted, await controlsAt(root.locator(wanted.css, hasText ? { hasText } : {}))];
  if (!counter) return found.find(control => !control.isOff);
  const here = countIn(await root.locator('html').evaluate(() => location.href), counter);
  const counted = found.map(control => ({ ...control, ...countIn(control.url ?? '', counter) }));
  return counted.filter(({ number, rest }) => rest === here.rest && number > here.number && number >= least).sort((a, b) => a.number - b.number)[0];
}

/** @param {any} locator @param {boolean} [byCursor] Only the cursor shows what can be clicked. @returns {Promise<{ locator: any, url?: string, text: string, isOff: boolean, isCurrent: boolean, followsLast?: boolean }[]>} */
async function controlsAt(locator, byCursor) {
  const shown = locator.filter({ visible: true });
  const found = await shown.evaluateAll((/** @type {any[]} */ elements, /** @type {boolean} */ byCursor) =>
    elements.map(element => {
      const near = [element, element.parentElement, element.parentElement?.parentElement].filter(at => at?.textContent.trim() === element.textContent.trim());
      const control = element.closest('a, button, [role=button], [onclick]') ?? (byCursor && getComputedStyle(element).cursor === 'pointer' ? element : null);
      const href = control?.getAttribute('href') ?? '';
      return {
        url: /^(#(?![/!])|javascript:|$)/.test(href) ? undefined : new URL(href, element.baseURI).href,
        text: element.textContent.trim(),
        isOff: near.some(at => at.matches('[disabled], [aria-disabled=true], [class*=disabled i]')),
        isCurrent: !control || near.some(at => at.matches('[aria-current]:not([aria-current=false]), [disabled], .active, [class*=current i], [class*=-active], [class*=selected i]')),
      };
    }),
    byCursor,
  );
  return found.map((/** @type {any} */ control, /** @type {number} */ at) => ({ ...control, locator: shown.nth(at) }));
}

/** What leads to the pages after this one, in their order. @param {any} tab @param {any} list @param {number} [number] Of this page, if the pager does not say. */
async function pagesAfter(tab, list, number = 1) {
  const [root, { next, numbers, byCursor }] = [await rootOf(tab, list), list.pager];
  const all = numbers ? await controlsAt(root.locator(numbers).first().locator('*'), byCursor) : [];
  const pages = all.map(control => ({ ...control, number: Number(/^(?:page\s*)?(\d+)(?:\s*\(current\))?$/i.exec(control.text)?.[1]) })).filter(page => page.number);
  const linked = new Map(pages.toSorted((a, b) => Number(Boolean(a.url)) - Number(Boolean(b.url))).map(page => [page.number, page]));
  // A wrapper around a link is no link either, so a page is current only if its innermost element says so.
  const innermost = [...new Map(pages.map(page => [page.number, page])).values()];
  const gap = [0, ...linked.keys()].map(before => before + 1).find(own => !linked.has(own) && linked.has(own + 1));
  const current = innermost.find(page => page.isCurrent || page.url === tab.url())?.number ?? gap ?? number;
  /** @type {any[]} */
  const following = [];
  while (linked.has(current + following.length + 1)) following.push(linked.get(current + following.length + 1));
  if (following.length) return following.slice(0, list.pager.ahead ?? 1);
  // Dots after the last number lead to the next set of numbers.
  const dots = all.slice(all.findLastIndex(({ text }) => /^\d+$/.test(text)) + 1).findLast(({ text, isCurrent, isOff }) => /^(\.\.\.|…)$/.test(text) && !isCurrent && !isOff);
  const control = await controlOf(root, next);
  if (!control && dots) return [dots];
  return control ? [{ ...control, followsLast: linked.size > 0 && Math.max(...linked.keys()) === current }] : [];
}

/** The rows of all `pages`. Some lists pin a row to the top, or start a page as the last one ended. @template T @param {T[][]} pages @param {any} list */
function joinPages(pages, { pager }) {
  const [seen, pinned] = [new Set(), JSON.stringify(pages[0][0])];
  return pages.flatMap(rows => {
    const keys = rows.map(row => JSON.stringify(row));
    const own = rows.filter((_, at) => !pager?.repeats || !seen.has(keys[at]) || (keys[at] !== pinned && keys.slice(0, at).some(key => !seen.has(key))));
    keys.forEach(key => seen.add(key));
    return own;
  });
}
