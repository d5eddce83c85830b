// Which of the like elements on a page are records of the list, and what is left out.

/** @param {string} value */
const hasDigit = value => /\d/.test(value);

/** Which records are wanted, and which like ones are not. @param {Hypothesis} hypothesis @param {Example[]} examples @param {Element[]} elements @param {string[][]} further The values of other examples. */
function membersOf({ scope: { record, list }, peers, fields }, examples, elements, further) {
  /** @type {Map<Element, string[]>} */
  const rows = new Map();
  /** @param {Element} peer */
  const rowOf = peer => rows.get(peer) ?? rows.set(peer, fields.map(field => hitsOf(peer, list, field)[0]?.value ?? '')).get(peer) ?? [];
  const isSaid = (/** @type {Element} */ peer) => rowOf(peer).some((value, at) => value && !fields[at].above);
  const isNumeric = examples.map(({ value }) => /^\P{L}*\d\P{L}*$/u.test(value));
  const isFull = (/** @type {Element} */ peer) => rowOf(peer).every((value, at) => value && (hasDigit(value) || !isNumeric[at]));
  const holderOf = (/** @type {Element} */ peer) => (peer.localName === 'tr' ? peer.closest('table') : peer.parentNode);
  const known = new Set(peers);
  const kind = kindOf(record);
  const isTelling = fields.length > 1 || /[.[]/.test(fields[0].css ?? '');
  /** @param {Element} other */
  const isLike = other => {
    if (other.localName !== record.localName || known.has(other) || isHeadingAmong(other, record) || (list.start && !other.matches(list.start))) return false;
    if (other.localName === 'tr') return cellsOf(other).length === cellsOf(record).length;
    const isKin = kind.some(name => other.classList.contains(name)) || (other.parentNode === record.parentNode && isTelling);
    return isKin || (other.matches('li, dt, article') && !landmarkOf(other) && (isTelling || ancestors(other).some(at => known.has(at))));
  };
  const like = record === document.body ? [] : elements.filter(other => isLike(other) && !holds(other, record) && isFull(other));
  const has = (/** @type {Element} */ other, /** @type {string[]} */ values) => values.every(value => !value || rowOf(other).map(folded).includes(folded(value)));
  // An example that the first one's own list has does not call for a copy of it elsewhere.
  const isAtHome = (/** @type {Element} */ other) => holderOf(other) === holderOf(record);
  const fromElsewhere = further.filter(values => !peers.some(peer => isAtHome(peer) && has(peer, values)));
  const isNamed = (/** @type {Element} */ other) => (isAtHome(other) ? further : fromElsewhere).some(values => has(other, values));
  // In a list that is split into groups, a class may be a state, though all of one group have it.
  const isInSisterGroup = (/** @type {Element} */ other) => other.localName !== 'tr' && isTelling && standsAlike(record, other, false) && peers.some(peer => peer.parentNode !== record.parentNode);
  const invited = new Set([holderOf(record), ...[...peers, ...like].filter(isNamed).map(holderOf)]);
  const order = new Map(elements.map((element, at) => [element, at]));
  const isHeading = headingTest(peers.filter(isFull), list, fields);
  const isEdge = edgeTest(peers.filter(isSaid), list, fields, rowOf);
  const headings = new Set(peers.filter(peer => peer !== record && isSaid(peer) && ((!isFull(peer) && isHeading(peer)) || isEdge(peer)) && !isNamed(peer)));
  const joined = [...peers.filter(peer => !headings.has(peer)), ...like.filter(other => invited.has(holderOf(other)) || isInSisterGroup(other))].sort((a, b) => (order.get(a) ?? 0) - (order.get(b) ?? 0));
  const groups = Map.groupBy(joined, holderOf);
  const counts = Map.groupBy(joined, peer => rowOf(peer).join('\0'));
  const isSmall = [...groups.values()].every(group => group.length === 1);
  /** A list of another kind, or a second copy of some rows, as for another size of screen. @param {Element[]} group */
  const isOut = group => {
    const said = group.filter(isSaid);
    const isRepeat = (/** @type {Element} */ peer) => counts.get(rowOf(peer).join('\0'))?.some(other => holderOf(other) !== holderOf(peer) && (holderOf(other) === holderOf(record) || (groups.get(holderOf(other))?.length ?? 0) > group.length));
    return !isSmall && (said.filter(isFull).length * 2 < said.length && said.length > 2 || (said.length > 1 && said.every(isRepeat)));
  };
  const home = groups.get(holderOf(record)) ?? [];
  const out = new Set([...groups].filter(([holder, group]) => !invited.has(holder) && (isOut(group) || isOfOtherSubject(group, home, rowOf))).map(([holder]) => holder));
  const marked = siblingsOf(record).filter(other => other.localName === record.localName && oddClasses(other, record).length && other.checkVisibility() && isFull(other));
  const members = joined.filter(peer => !out.has(holderOf(peer)));
  const wanted = new Set(members);
  const partial = members.filter(peer => isSaid(peer) && !rowOf(peer).every(Boolean));
  const isLetter = (/** @type {Element} */ peer) => /^(.|0.9|(\.\.\/?|parent directory\/?)-*)$/iu.test(rowOf(peer).join(''));
  const lacked = partial.length && partial.every(isLetter) ? examples.filter((_, at) => partial.every(peer => !rowOf(peer)[at])) : [];
  const keys = new Set(members.map(peer => rowOf(peer).join('\0')));
  const leftOut = [...peers, ...like].filter(other => !wanted.has(other) && isFull(other) && !keys.has(rowOf(other).join('\0')));
  return {
    members,
    isSaid,
    required: lacked.slice(0, 1).map(({ name }) => name),
    leftOut: leftOut.length > 0 && { count: leftOut.length, first: rowOf(leftOut[0]) },
    headings: [...headings, ...marked].map(rowOf),
    strays: leftOut.length ? undefined : strayOf(members, list, fields, elements),
    lists: isSmall ? 1 : new Set(members.filter(isSaid).map(holderOf)).size,
    hidden: members.filter(peer => isSaid(peer) && !peer.checkVisibility()).length,
  };
}

/**
 * A dashboard's lists share their markup. Groups of one list also share their pager, their kinds of values and their width.
 * @param {Element[]} group @param {Element[]} home The example's. @param {(peer: Element) => string[]} rowOf
 */
function isOfOtherSubject(group, home, rowOf) {
  const top = commonAncestor([home[0] ?? group[0], group[0]]);
  const hasPager = (/** @type {Element | undefined} */ peer) => peer && ancestors(peer, top).at(-1)?.querySelector(PAGER);
  if (home.length > 1 && hasPager(home[0]) && hasPager(group[0]) && ![...home, ...group].some(peer => peer.querySelector(PAGER))) return true;
  if (home.length < 3 || (group[0].localName === 'tr' && headingsOf(group[0]))) return false;
  const kindsOf = (/** @type {Element[]} */ own, /** @type {number} */ at) => new Set(own.map(peer => rowOf(peer)[at]).filter(Boolean).map(hasDigit));
  const differs = rowOf(home[0]).some((_, at) => (([ours, theirs]) => ours.size === 1 && ours.has(true) && theirs.size === 1 && theirs.has(false))([kindsOf(home, at), kindsOf(group, at)]));
  const panelsOf = (/** @type {Element} */ peer) => String(ancestors(peer, top).flatMap(at => [...at.classList].filter(name => /^((\w+:)?col-(span-|\w\w+-)?\d+|order-\d)$/.test(name))));
  const hasTitle = (/** @type {Element} */ peer) => [...(ancestors(peer, top).at(-1)?.querySelectorAll(HEADING) ?? [])].some(title => !peer.parentElement?.contains(title));
  return (differs && group.length > 1) || (panelsOf(home[0]) !== panelsOf(group[0]) && hasTitle(home[0]) && hasTitle(group[0]));
}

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
  const isInPlace = (peer, field, at) => !field.above && placesOf(peer, field).some(own => usual[at].some(other => own.depth === other.depth && areKin(own.element, other.element)));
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

/**
 * A list's first record may stand above it, larger and in markup of its own.
 * @param {Hypothesis} hypothesis @param {Element[]} members @param {Element[]} elements
 */
function leadOf({ scope: { record, list }, candidates, fields }, members, elements) {
  const sample = sampleOf(members, 20);
  const isPortable = (/** @type {Candidate} */ { field, rank }) => rank === 0 && field.css && !/:scope|>>>/.test(field.css) && !field.after && field.column === undefined;
  const ways = candidates.map((own, at) => own.filter(way => isPortable(way) && sample.every(member => sameValues(hitsOf(member, list, way.field), hitsOf(member, list, fields[at])))));
  if (fields.length < 2 || members.length < 3 || record.getRootNode() !== document || !ways.flat().some(({ field }) => /[.[]/.test(field.css ?? ''))) return undefined;
  const rowOf = (/** @type {Element} */ at) => ways.map(own => own.map(way => valueIn(at, list, way)).find(Boolean));
  const box = commonAncestor(members).getBoundingClientRect();
  /** @param {Element} element */
  const isAbove = element => (({ left, right, bottom, width }) => bottom <= members[0].getBoundingClientRect().top && left < box.right && right > box.left && width * 2 > box.width)(element.getBoundingClientRect());
  const before = elements.slice(0, elements.indexOf(members[0])).filter(at => at.children.length && !holds(at, members[0]) && !at.closest('nav, dialog')).slice(-500);
  const whole = before.filter(at => rowOf(at).every(Boolean));
  const [lead, ...others] = whole.filter(at => !whole.some(inner => inner !== at && holds(at, inner)));
  if (!lead || others.length || ![lead, ...ancestors(lead)].some(at => whole.includes(at) && isAbove(at))) return undefined;
  const isRepeat = members.some(member => String(rowOf(member)) === String(rowOf(lead)));
  const isHeading = [lead, ...ancestors(lead, commonAncestor([lead, record]))].some(at => oddClasses(at, record).length) || rowOf(record).some((value, at) => hasDigit(value ?? '') && !hasDigit(rowOf(lead)[at] ?? '') && sample.every(member => hasDigit(rowOf(member)[at] || '0')));
  const css = recordSelectors(lead).find(way => /[.#[]/.test(way.css) && all(document, way.css).length === 1)?.css;
  return css && !isRepeat && !isHeading ? { element: lead, css } : undefined;
}

/** A record in other markup, such as a leading article, shows by its fields' own names. @param {Element[]} members @param {Partial<List>} list @param {Field[]} fields @param {Element[]} elements */
function strayOf(members, list, fields, elements) {
  const own = new Set(members);
  const [first] = members.filter(member => fields.every(field => hitsOf(member, list, field).length));
  const named = fields.filter(field => !field.above && !field.after && field.column === undefined).flatMap(field => {
    const element = first && hitsOf(first, list, field)[0].element;
    return (element ? [element, ...ancestors(element, first)] : []).filter(at => at !== first && lastingClasses(at).some(name => !isLayout(name))).slice(0, 1);
  });
  const isOutside = (/** @type {Element} */ at) => ![at, ...ancestors(at)].some(above => own.has(above)) && at.checkVisibility() && shownText(at);
  const kinds = [...new Set(named.map(signatureOf))].map(kind => elements.filter(at => signatureOf(at) === kind && isOutside(at))).filter(found => found.length);
  const top = kinds.length > 1 && commonAncestor(kinds.map(([found]) => found));
  return top && !members.some(member => holds(top, member)) ? shownText(top).slice(0, 80) : undefined;
}
