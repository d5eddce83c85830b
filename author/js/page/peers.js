// The records that belong with one: its siblings, and those that stand in a like place elsewhere.

const NOT_A_RECORD = /(^|[-_])(head(er|ing)?|subhead|totals?|template|placeholder|skeleton|ads?|advert|pager|pagination|clone[d]?|duplicate)($|[-_])/i;
/** A record may have these too, to draw a line below it or to tell its state. */
const BETWEEN_RECORDS = /(^|[-_])(letter|divider|separator|spacer|group(ing)?|section|empty|more)($|[-_])/i;
const ASIDE = /related|recommend|featured|popular|trending|random|suggest|best-?sell|recent|similar|promo|up-?sell|cross-?sell|carousel|slider|sidebar|widget|sponsor|also (like|bought)/i;

/** The classes that name a record's kind, and do not mark it out among its siblings. @param {Element} record */
function kindOf(record) {
  const siblings = siblingsOf(record).filter(other => other.localName === record.localName);
  return lastingClasses(record).filter(name => siblings.filter(other => other.classList.contains(name)).length * 3 > siblings.length);
}

/** The classes by which `other` is a heading or some such thing among records. @param {Element} other @param {Element} record */
function oddClasses(other, record) {
  const partsOf = (/** @type {Element} */ at) => [...at.children].filter(child => child.textContent?.trim()).map(child => child.localName);
  const isBuiltAlike = () => partsOf(record).length > 1 && String(partsOf(other)) === String(partsOf(record));
  const isOdd = (/** @type {string} */ words) => NOT_A_RECORD.test(words) || (BETWEEN_RECORDS.test(words) && !isBuiltAlike());
  return [...other.classList].filter(name => !record.classList.contains(name) && isOdd(name.replace(/(?<=[a-z])(?=[A-Z])/g, '-')));
}

/** @param {Element} row */
const isHeadRow = row => row.parentElement?.matches('thead, tfoot') || ![...row.children].some(cell => cell.localName === 'td');

/** @param {Element} other @param {Element} record */
function isHeadingAmong(other, record) {
  if (oddClasses(other, record).length || other.matches('[role=separator], [role=heading], :has(> [role=columnheader])')) return true;
  if (record.localName !== 'tr') return false;
  const [filled, [first]] = [[...other.children].filter(cell => cell.textContent?.trim()), record.children];
  if (first && filled.length && filled.every(cell => oddClasses(cell, first).some(name => !record.querySelector(`.${CSS.escape(name)}`)))) return true;
  const cells = (/** @type {Element} */ row) => cellsOf(row).filter(Boolean).length;
  return (isHeadRow(other) && !isHeadRow(record)) || (cells(other) === 1 && cells(record) > 1);
}

/** Whether something on the way up to `top` calls `element` a side matter. @param {Element} element @param {Element} top */
function isAside(element, top) {
  return ancestors(element, top).some(at => {
    const heading = [at.previousElementSibling, at.firstElementChild].find(other => other?.matches('h1, h2, h3, h4'));
    return ASIDE.test(`${at.getAttribute('class')} ${at.id} ${heading?.textContent?.slice(0, 60)}`);
  });
}

/** @param {Element} record @param {Element} other @param {boolean} isNamed */
function standsAlike(record, other, isNamed) {
  const top = commonAncestor([record, other]);
  const [ours, theirs] = [ancestors(record, top), ancestors(other, top)];
  if (top === record || top === other || landmarkOf(record) !== landmarkOf(other)) return false;
  if (isAside(other, top) && !isAside(record, top)) return false;
  if (record.localName === 'tr') {
    const [table, otherTable] = [record.closest('table'), other.closest('table')];
    if (table === otherTable) return true;
    if (headingsOf(record) !== headingsOf(other) || cellsOf(record).length !== cellsOf(other).length) return false;
    if (headingsOf(record)) return true;
  }
  const fits = (/** @type {Element} */ at, /** @type {number} */ depth) =>
    areAlike(at, theirs[depth]) || (isNamed && at.localName === theirs[depth].localName);
  return ours.length === theirs.length && ours.length <= 7 && ours.every(fits);
}

/**
 * @param {Element} record
 * @param {Element[]} elements All of the page's, in order.
 * @param {string} [start] What a peer must match, where a record is a run of siblings.
 */
function peersOf(record, elements, start) {
  const kind = start || record.localName === 'tr' ? [] : kindOf(record);
  const isNamed = kind.some(name => !isLayout(name));
  /** @type {Map<ParentNode | null, boolean>} */
  const places = new Map([[record.parentNode, true]]);
  /** @param {Element} other */
  const isNested = other => isNamed && kind.every(name => other.classList.contains(name) || /\d/.test(name)) && ancestors(other).some(at => peers.has(at));
  /** @type {Set<Element>} */
  const peers = new Set();
  for (const other of elements) {
    const isInOtherTag = isNamed && other.parentNode === record.parentNode && kind.every(name => other.classList.contains(name));
    if ((other.localName !== record.localName && !isInOtherTag) || (start && !other.matches(start))) continue;
    if (other !== record && ((kind.length && !kind.some(name => other.classList.contains(name))) || isHeadingAmong(other, record))) continue;
    if (!places.has(other.parentNode)) {
      const isAround = isNamed && holds(other, record) && signatureOf(other) === signatureOf(record);
      places.set(other.parentNode, isAround || isNested(other) || standsAlike(record, other, isNamed));
    }
    if (places.get(other.parentNode)) peers.add(other);
  }
  return [...peers];
}

/** The items of lists within lists, as replies are, if they are built alike. @param {Element} record */
function threadOf(record) {
  const top = [record, ...ancestors(record)].findLast(at => at.matches('li') && buildOf(at) === buildOf(record))?.parentElement;
  const items = record.matches('li') ? [...(top?.querySelectorAll('li') ?? [])].filter(item => buildOf(item) === buildOf(record)) : [];
  return items.some(item => item.parentElement !== top) ? items : undefined;
}
