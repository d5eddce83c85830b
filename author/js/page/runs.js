// Records that have no element of their own, but are a run of siblings: a `dt` and its `dd`, a row and the next, a
// line of a grid.

/** Selectors that tell the first of a run from the `later` ones. @param {Element} first @param {Element[]} later @param {Match[]} anchors */
function startsOf(first, later, anchors) {
  const [siblings, grid] = [siblingsOf(first), getComputedStyle(parentOf(first) ?? first)];
  const cheapest = (/** @type {Selector[]} */ ways) => ways.toSorted((a, b) => a.cost - b.cost).map(({ css }) => css);
  const [plain, ...named] = descriptors(first);
  const inner = anchors.filter(({ element }) => element !== first && first.contains(element));
  const holding = inner.flatMap(({ element }) => cheapest(descriptors(element).filter(({ rank }) => rank === 0))).map(css => `:has(${css})`);
  const columns = grid.display.endsWith('grid') ? grid.gridTemplateColumns.replace(/\[.*?\]/g, '').trim().split(/\s+/).length : 0;
  const isOneLine = later.every(part => siblings.indexOf(part) - siblings.indexOf(first) < columns) && siblings.length % columns === 0;
  const inGrid = isOneLine ? [`:nth-child(${columns}n+${(siblings.indexOf(first) % columns) + 1})`] : [];
  const isStart = (/** @type {string} */ css) => !later.some(part => part.matches(css));
  const own = [...cheapest(named), ...[...first.classList].map(name => `.${CSS.escape(name)}`), ...holding, ...inGrid].filter(isStart);
  const count = (/** @type {string} */ css) => siblings.filter(other => other.matches(css)).length;
  return [own.find(css => count(css) > 1) ?? own[0], ...[plain.css].filter(isStart)].filter(Boolean);
}

/** @param {Match[]} anchors @param {Element} common Their nearest ancestor. @param {Element[]} elements @returns {{ scope: Scope, peers: Element[] }[]} */
function runsOf(anchors, common, elements) {
  const [record, ...later] = childrenOf(common).filter(child => anchors.some(({ element }) => holds(child, element)));
  if (!later.length || record.matches('td, th')) return [];
  const following = siblingsOf(record).slice(siblingsOf(record).indexOf(record) + 1);
  const namesOf = (/** @type {Element} */ at) => [at, ...(at.matches('tr') ? at.children : [])].map(signatureOf).join();
  return startsOf(record, later, anchors).flatMap(start => {
    const end = following.findIndex(other => other.matches(start));
    const [parts, peers] = [[record, ...following.slice(0, end < 0 ? undefined : end)], peersOf(record, elements, start)];
    const isAmongItsLike = later.some(part => part.matches('li, tr') && parts.filter(other => namesOf(other) === namesOf(part)).length > 1);
    // Where each run has a parent of its own, that is the record.
    return isAmongItsLike || !isRepeated(peers) ? [] : [{ scope: { record, parts, list: { start } }, peers }];
  });
}
