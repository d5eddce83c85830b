// A record that stands apart from its list, in markup of its own.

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
    return (element ? [element, ...ancestors(element, first)] : []).filter(at => at !== first && tellingClasses(at).length).slice(0, 1);
  });
  const isOutside = (/** @type {Element} */ at) => ![at, ...ancestors(at)].some(above => own.has(above)) && at.checkVisibility() && shownText(at);
  const kinds = [...new Set(named.map(signatureOf))].map(kind => elements.filter(at => signatureOf(at) === kind && isOutside(at))).filter(found => found.length);
  const headed = kinds.flat().map(parentOf).find(at => at?.querySelector(':is(h1, h2, h3) a') && !landmarkOf(at) && !isAside(at, document.body));
  const top = kinds.length > 1 ? commonAncestor(kinds.map(([found]) => found)) : headed;
  return top && !members.some(member => holds(top, member)) ? shownText(top).slice(0, 80) : undefined;
}
