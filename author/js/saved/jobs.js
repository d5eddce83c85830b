/** Each further page becomes a job of its own. @param {any} list */
async function readAndEnqueue(list) {
  const rows = await readRows(page, list);
  const pages = (await pagesAfter(page, list)).filter(next => next?.url);
  await enqueue(pages.map(next => ({ ...input, url: next?.url, ...(list.frames && { isFramePage: true }) })));
  return rows;
}
