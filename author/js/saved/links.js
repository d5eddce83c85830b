/** Reads every page in this one job, as the call of a service must. @param {any} list */
async function readAllPages(list) {
  const [pages, seen] = [[await readRows(page, list)], new Set([page.url()])];
  for (let next; (next = (await pagesAfter(page, list, seen.size))[0]?.url) && !seen.has(next); ) {
    seen.add(next);
    await page.goto(next);
    list = { ...list, frames: undefined };
    pages.push(await readRows(page, list));
  }
  return joinPages(pages, list);
}
