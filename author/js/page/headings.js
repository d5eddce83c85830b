// Headings and totals that are written as records are.

/**
 * A record that lacks some values still has the others in their own kinds of elements. A heading has not, and has a
 * class that no record has, or stands where no whole record does.
 * @param {Element[]} whole Records that have every field. @param {Partial<List>} list @param {Field[]} fields
 */
function headingTest(whole, list, fields) {
  const marksOf = (/** @type {Element} */ at) => [...lastingClasses(at), ...lastingClasses(parentOf(at) ?? at).map(name => `${name} >`)];
  const [known, parents, sample] = [new Set(whole.flatMap(marksOf)), new Set(whole.map(parentOf)), sampleOf(whole, 60)];
  const placesOf = (/** @type {Element} */ record, /** @type {Field} */ field) => hitsOf(record, list, field).map(({ element }) => ({ element, depth: ancestors(element, record).length }));
  const usual = fields.map(field => sample.flatMap(record => placesOf(record, field)));
  /** @param {Element} peer @param {Field} field @param {number} at */
  const isInPlace = (peer, field, at) => !field.above && placesOf(peer, field).some(own => usual[at].some(other => own.depth === other.depth && areAlike(own.element, other.element, tellingClasses)));
  const standsOut = (/** @type {Element} */ peer) => marksOf(peer).some(name => !known.has(name)) || !parents.has(parentOf(peer));
  return (/** @type {Element} */ peer) => whole.length > 1 && standsOut(peer) && !fields.some((field, at) => isInPlace(peer, field, at));
}

/**
 * Column headings and a line of totals may be written as records are, and differ only in being bold.
 * @param {Element[]} peers @param {Partial<List>} list @param {Field[]} fields @param {(peer: Element) => string[]} rowOf
 */
function edgeTest(peers, list, fields, rowOf) {
  /** @param {Element} element */
  const isBold = element => [element, ...descendants(element)].every(at => !ownText(at) || Number(getComputedStyle(at).fontWeight) >= 600);
  const isAllBold = (/** @type {Element} */ peer) => fields.every(field => field.above || hitsOf(peer, list, field).every(({ element }) => isBold(element)));
  const inner = sampleOf(peers.filter(peer => peer.previousElementSibling && peer.nextElementSibling), 60);
  const isRare = fields.length > 1 && inner.length > 1 && !inner.some(isAllBold);
  /** @param {Element} peer */
  const isHead = peer => !peer.previousElementSibling && rowOf(peer).every(value => !hasDigit(value) && value.length < 30) && !peer.querySelector('img, h1, h2, h3, h4');
  const isTotal = (/** @type {Element} */ peer) => !peer.nextElementSibling && /^((grand |sub-?)?totals?|sum|summe|gesamt)\b:?/i.test(shownText(peer));
  return (/** @type {Element} */ peer) => isRare && (isHead(peer) || isTotal(peer)) && isAllBold(peer);
}
