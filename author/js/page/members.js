// Which of the like elements on a page are records of the list, and what is left out.

/** The list that has `peer`. The lines of a grid follow each other with no title, and are one. @param {Element} peer */
function holderOf(peer) {
  if (peer.localName === 'tr') return peer.closest('table');
  const line = peer.parentElement;
  return line && once(isLineOfGrid, line) ? line.parentNode : peer.parentNode;
}

/** @param {Element} line */
function isLineOfGrid(line) {
  const cells = (/** @type {Element} */ at) => [...at.children].filter(shownText);
  const [first] = cells(line);
  const isLine = (/** @type {Element | null} */ at) => at && areAlike(at, line) && cells(at).length > 0 && cells(at).every(cell => areAlike(cell, first));
  return Boolean(first && line.localName === 'div' && lastingClasses(first).length && isLine(line) && (isLine(line.previousElementSibling) || isLine(line.nextElementSibling)));
}

/** Which records are wanted, and which like ones are not. @param {Hypothesis} hypothesis @param {Example[]} examples @param {Element[]} elements @param {string[][]} further The values of other examples. */
function membersOf({ scope: { record, list }, peers, fields }, examples, elements, further) {
  /** @type {Map<Element, string[]>} */
  const rows = new Map();
  /** @param {Element} peer */
  const rowOf = peer => rows.get(peer) ?? rows.set(peer, fields.map(field => hitsOf(peer, list, field)[0]?.value ?? '')).get(peer) ?? [];
  const isSaid = (/** @type {Element} */ peer) => rowOf(peer).some((value, at) => value && !fields[at].above);
  const isNumeric = examples.map(({ value }) => isNumber(value));
  const isFull = (/** @type {Element} */ peer) => rowOf(peer).every((value, at) => value && (hasDigit(value) || !isNumeric[at]));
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
    // Records of the example's own kind may lack a value, as goods that are sold out lack a price.
    const isSparse = said.length > 2 && said.filter(isFull).length * 2 < said.length && !(tellingClasses(record).length && said.every(peer => signatureOf(peer) === signatureOf(record)));
    return !isSmall && (isSparse || (said.length > 1 && said.every(isRepeat)));
  };
  const home = groups.get(holderOf(record)) ?? [];
  const out = new Set([...groups].filter(([holder, group]) => !invited.has(holder) && (isOut(group) || isOfOtherSubject(group, home, rowOf))).map(([holder]) => holder));
  const marked = siblingsOf(record).filter(other => other.localName === record.localName && oddClasses(other, record).length && other.checkVisibility() && isFull(other));
  const members = joined.filter(peer => !out.has(holderOf(peer)));
  const wanted = new Set(members);
  const partial = members.filter(peer => isSaid(peer) && !rowOf(peer).every(Boolean));
  const isLetter = (/** @type {Element} */ peer) => /^(.|0.9|(\.\.\/?|parent directory\/?)-*)$/iu.test(rowOf(peer).join(''));
  const isTitle = (/** @type {Element} */ peer) => rowOf(peer).every((value, at) => !value || (isNumeric[at] && !isNumber(value)));
  const lacked = partial.length && (partial.every(isLetter) || partial.every(isTitle)) ? examples.filter((_, at) => partial.every(peer => !rowOf(peer)[at])) : [];
  const keys = new Set(members.map(peer => rowOf(peer).join('\0')));
  const leftOut = [...peers, ...like].filter(other => !wanted.has(other) && (isFull(other) || (isSaid(other) && out.has(holderOf(other)))) && !keys.has(rowOf(other).join('\0')));
  const hidden = members.filter(peer => isSaid(peer) && !peer.checkVisibility());
  return {
    members,
    isSaid,
    required: lacked.slice(0, 1).map(({ name }) => name),
    leftOut: leftOut.length > 0 && { count: leftOut.length, first: rowOf(leftOut[0]) },
    headings: [...headings, ...marked, ...(lacked.length ? partial : [])].map(rowOf),
    strays: leftOut.length ? undefined : strayOf(members, list, fields, elements),
    lists: isSmall ? 1 : new Set(members.filter(isSaid).map(holderOf)).size,
    hidden: hidden.length > 0 && { count: hidden.length, first: rowOf(hidden[0]) },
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
  if (home.length < 2 || (group[0].localName === 'tr' && headingsOf(group[0]))) return false;
  const kindsOf = (/** @type {Element[]} */ own, /** @type {number} */ at) => new Set(own.map(peer => rowOf(peer)[at]).filter(Boolean).map(hasDigit));
  const differs = rowOf(home[0]).some((_, at) => (([ours, theirs]) => ours.size === 1 && ours.has(true) && theirs.size === 1 && theirs.has(false))([kindsOf(home, at), kindsOf(group, at)]));
  const panelsOf = (/** @type {Element} */ peer) => String(ancestors(peer, top).flatMap(at => [...at.classList].filter(name => /^((\w+:)?col-(span-|\w\w+-)?\d+|order-\d)$/.test(name))));
  const hasTitle = (/** @type {Element} */ peer) => [...(ancestors(peer, top).at(-1)?.querySelectorAll(HEADING) ?? [])].some(title => !peer.parentElement?.contains(title));
  return (differs && home.length > 2 && group.length > 1) || (panelsOf(home[0]) !== panelsOf(group[0]) && hasTitle(home[0]) && hasTitle(group[0]));
}
