// Every way to read one field that fits the example, and what each gives in other records.

/**
 * `match` and `level` tell where it came from: a place that shows the value, and how far above that it reads.
 * `number` is the signature of the element that has the value, if that is a number and is read from further out.
 * A `reserve` counts only if no other way is left. `plain` is the same field, without asking the browser about styles.
 * @typedef {{ field: Field, plain?: Field, cost: number, rank: number, match: number, level: number, reserve: number, isTelling: boolean, signature: string, role: string, number?: string }} Candidate
 */
/** `parts` are the elements of the example's record. @typedef {{ record: Element, parts: Element[], list: Partial<List> }} Scope */

/** Some shops only grey it. */
const OLD_PRICE = '.old-price, .price-old, .was-price, .price-was';
/** A word that was searched for. */
const HIGHLIGHT = 'mark, .hl, .term, .match, [class*=highlight], [class*=searchmatch]';

/** @param {Element} row @param {number} column */
function headingOf(row, column) {
  const titles = headingsOf(row).split('|');
  return titles.length === cellsOf(row).length && titles[column] && titles.indexOf(titles[column]) === column && { heading: titles[column] };
}

/** The ways to reach `element` from the record. @param {Scope} scope @param {Element} element @returns {(Selector & { place: Field })[]} */
function placesOf({ record, parts }, element) {
  const cells = record.localName === 'tr' ? cellsOf(record) : [];
  const column = cells.findIndex(cell => cell && holds(cell, element));
  const base = cells[column] ?? parts.find(part => holds(part, element));
  if (!base) return descriptors(element).map(way => ({ ...way, css: '', place: { above: way.css } }));
  const label = element === base && column >= 0 ? undefined : labelOf(element);
  const ways = fieldSelectors(base, element);
  if (column >= 0) {
    // Where rows have cells left out, only a cell's name can tell its column.
    const isRagged = siblingsOf(record).some(row => areAlike(row, record) && !isHeadingAmong(row, record) && !cellsOf(row)[cells.length - 1] && !row.querySelector('[colspan]'));
    const named = isRagged && element === base ? descriptors(base).filter(({ rank }) => rank === 0) : [];
    const inColumn = ways.map(way => ({ ...way, rank: isRagged ? 2 : way.rank, place: { column, ...headingOf(record, column) } }));
    return [...inColumn, ...named.map(way => ({ ...way, css: `:scope > ${way.css}`, place: {} }))];
  }
  const labelled = label && element !== base ? [{ css: CSS.escape(element.localName), cost: 1, rank: -1, place: { label } }] : [];
  const worded = wordsThatTell(element, base).map(place => ({ css: CSS.escape(element.localName), cost: 1, rank: -1, place }));
  const inBase = [...ways.map(way => ({ ...way, place: {} })), ...labelled, ...(label ? [] : worded)];
  if (base === record) return inBase;
  return descriptors(base).flatMap(({ css: after, cost, rank }, at) => {
    const step = parts.slice(1).filter(part => part.matches(after)).indexOf(base);
    const own = inBase.map(way => ({ ...way, cost: way.cost + cost, rank: way.css ? way.rank : rank, place: { ...way.place, after } }));
    return at ? own : [...own, ...own.map(way => ({ ...way, cost: way.cost + POSITION_COST, rank: 2, place: { ...way.place, step } }))];
  });
}

/** What `element` is in its record, by its own names and those around it. @param {Element} element @param {Element} record */
const roleOf = (element, record) => [signatureOf(element), ...(holds(record, element) ? ancestors(element, record).flatMap(tellingClasses) : [])].join(' ');

/** @param {Scope} scope @param {Match[]} matches Those that belong to the record. @param {string} value @returns {Candidate[]} */
function candidatesFor(scope, matches, value) {
  const { record, parts, list } = scope;
  const candidates = matches.slice(0, 6).flatMap(({ element, readings, tier }, match) => {
    const top = parts.find(part => holds(part, element));
    const isSame = (/** @type {Element} */ at) => shownText(at) === shownText(element) && at.localName !== 'tr';
    const wrappers = (tier === 1 ? [] : top ? [...ancestors(element, top), top] : ancestors(element).slice(0, 2)).filter(at => at !== element && isSame(at));
    const isPrice = isNumber(value) && element.closest('[class*=price i]') && !element.closest(OLD_PRICE);
    const hasText = readings.some(reading => !Object.keys(reading).length);
    return [element, ...wrappers.slice(0, 4)].flatMap((wrapper, level) =>
      placesOf(scope, wrapper).flatMap(({ css, cost, rank, place }) =>
        readings.filter(({ own }) => !(own && level)).map((reading, at) => ({
          field: { ...place, ...(css && { css }), ...reading, ...(!reading.attribute && caseOf(element, value)), ...(isPrice && { struck: OLD_PRICE }), ...SEEN, orHidden: true },
          cost: cost + at / 100,
          rank,
          match,
          level,
          reserve: tier + (reading.own && (hasText || reading.pattern) ? 0.5 : 0),
          isTelling: wrapper.matches('a, h1, h2, h3, h4, h5, h6, time, [itemprop]') || (lastingClasses(wrapper).length > 0 && !wrapper.matches(`code, em, i, b, strong, p, ${HIGHLIGHT}`)),
          signature: signatureOf(wrapper),
          role: roleOf(wrapper, record),
          number: level && isNumber(value) ? signatureOf(element) : undefined,
        })),
      ),
    );
  });
  return candidates.filter(({ field }) => [...new Set(hitsOf(record, list, field).map(hit => folded(hit.value)))].join('\0') === folded(value));
}

/** A badge or a footnote at one end of a text. @param {Element} element */
function hasAppendage(element) {
  const nodes = [...element.childNodes].filter(node => tidy(node.textContent));
  const isOne = (/** @type {any} */ node) => node?.matches?.('sup, small, button, span[class], div[class]') && !node.matches(HIGHLIGHT) && shownText(node) && !isHidden(node, SEEN);
  return ownText(element) !== '' && (isOne(nodes[0]) || isOne(nodes.at(-1)));
}

/** A word on a ground of its own, such as "New". @param {Element} element */
function isBadge(element) {
  if (!ownText(element) || shownText(element).length > 30 || element.matches(`code, kbd, samp, ${HIGHLIGHT}`)) return false;
  const { display, backgroundColor, borderLeftWidth, borderTopWidth } = getComputedStyle(element);
  return display.startsWith('inline') && (backgroundColor !== 'rgba(0, 0, 0, 0)' || (borderLeftWidth !== '0px' && borderTopWidth !== '0px'));
}

/** Whether, in a record that lacks one of several like elements, the one `found` is built as the others usually are. @param {Element[]} found */
function takesNeighbour(found) {
  const twinsOf = (/** @type {Element} */ element) => siblingsOf(element).filter(other => other !== element && signatureOf(other) === signatureOf(element));
  const shapeOf = (/** @type {Element} */ element) => [/^(\p{L}+ |\p{Sc}|)/u.exec(ownText(element) + ' ')?.[0], ...[...element.children].map(child => child.localName)].join();
  const counted = found.filter(element => !element.matches('td, th')).slice(0, 300).map(element => ({ element, twins: twinsOf(element) }));
  const most = Math.max(...counted.map(({ twins }) => twins.length));
  const whole = counted.filter(({ twins }) => twins.length === most);
  const own = new Set(whole.map(({ element }) => shapeOf(element)));
  const isNeighbours = (/** @type {string} */ build) => !own.has(build) && whole.every(({ twins }) => twins.some(twin => shapeOf(twin) === build));
  return whole.length > 1 && counted.some(({ element, twins }) => twins.length < most && isNeighbours(shapeOf(element)));
}

/** Whether one of `found` stands in place of a link, and not before it. @param {Element[]} found */
function lacksLink(found) {
  const linksAround = (/** @type {Element} */ element) => siblingsOf(element).filter(other => other.localName === 'a').length;
  const fewest = found.reduce((least, element) => (element.localName === 'a' ? Math.min(least, linksAround(element)) : least), Infinity);
  return found.some(element => linksAround(element) < fewest);
}

/** What a candidate gives in `records`, and what speaks against it. @param {Candidate} candidate @param {Element[]} records @param {Partial<List>} list */
function columnOf({ field, plain, signature, role, number }, records, list) {
  const hits = records.map(record => hitsOf(record, list, field));
  const several = hits.findIndex(own => own.some(hit => hit.value !== own[0].value));
  const found = hits.flatMap((own, at) => (own.length ? [{ ...own[0], record: records[at] }] : []));
  const unlike = found.filter(({ element }) => signatureOf(element) !== signature);
  // An element of that kind stands beside the example's kind in some record, so it is another field.
  const others = new Set(field.css || field.after ? found.map(({ element, record }) => roleOf(element, record)).filter(own => own !== role) : []);
  const isForeign = others.size > 0 && sampleOf(found, 40).some(({ element, record }) => {
    const parts = field.after ? basesOf(record, list, { after: '*' }).flatMap(part => [part, ...descendants(part)]) : descendants(record);
    const beside = parts.filter(other => !holds(other, element) && !holds(element, other));
    const isOwnField = (/** @type {Element} */ other) => shownText(other) || parentOf(other) !== parentOf(element);
    return roleOf(element, record) === role && beside.some(other => others.has(roleOf(other, record)) && isOwnField(other));
  });
  /** @param {Element} element */
  const twins = element => [element, ...ancestors(element).slice(0, 1)].map(at => ((at === element || at.matches('li, a, [class]')) && !at.matches('td, th') ? siblingsOf(at).filter(other => signatureOf(other) === signatureOf(at)).length : 0));
  /** Read as one text, 1 and 8 would be 18. @param {Element} element */
  const numbersIn = element => descendants(element).filter(inner => signatureOf(inner) === number && isNumber(ownText(inner)) && [inner, ...ancestors(inner, element)].every(at => !isStruck(at, field) && !isHidden(at, field)));
  const joined = number ? found.map(({ element }) => numbersIn(element).map(shownText)).find(numbers => numbers.length > 1) : undefined;
  const isForUnlinked = Boolean(field.css?.includes(LINK_OR_TEXT));
  const source = field.pattern ? records.map(record => hitsOf(record, list, { ...field, pattern: undefined, line: undefined })[0]?.value ?? '') : undefined;
  return {
    values: hits.map(own => own[0]?.value ?? ''),
    several: several < 0 ? joined : [...new Set(hits[several].map(hit => hit.value))].slice(0, 3),
    source,
    unlike: isForUnlinked ? 0 : unlike.length,
    isNeedless: isForUnlinked && !lacksLink(found.map(({ element }) => element)),
    isForeign: isForeign || (Boolean(field.css) && takesNeighbour(found.map(({ element }) => element))),
    isShown: hits.map(own => own[0]?.isShown ?? true),
    hasLooseText: found.some(({ element }) => element.children.length > 0 && /\p{L}/u.test(ownText(element))),
    hasBadge: found.some(({ element }) => descendants(element).some(inner => once(isBadge, inner) && shownText(inner) !== shownText(element))),
    hasAppendage: found.some(({ element }) => hasAppendage(element)),
    twins: hits.map(([hit], at) => (hit && hit.element !== records[at] ? String(twins(hit.element).slice(0, parentOf(hit.element) === records[at] ? 1 : 2)) : '')),
    isPlainRight: Boolean(plain) && records.every((record, at) => sameValues(hitsOf(record, list, plain ?? {}), hits[at])),
  };
}

/** @param {{ value: string }[]} one @param {{ value: string }[]} other */
const sameValues = (one, other) => [one, other].map(hits => [...new Set(hits.map(hit => hit.value))].join('\0')).every((text, _, both) => text === both[0]);

/** What the page's styles hide and strike out in `records`, as selectors. @param {Element[]} records */
function stylesAsSelectors(records) {
  const inside = sampleOf(records, 300).flatMap(record => descendants(record));
  /** @param {typeof isHidden} test */
  function selectorFor(test) {
    const [marked, others] = [true, false].map(wanted => inside.filter(element => !test(element, {}) && test(element, SEEN) === wanted));
    /** @type {string[]} */
    const found = [];
    for (const element of marked) {
      if (found.length > 8 || found.some(css => element.matches(css))) continue;
      const ways = [...descriptors(element).filter(({ rank }) => rank === 0).map(({ css }) => css), ...[...element.classList].map(name => `.${CSS.escape(name)}`), '[style*="none"]'];
      found.push(...ways.filter(css => element.matches(css) && !others.some(other => other.matches(css))).slice(0, 1));
    }
    return found;
  }
  // Another page may have a reduced price, though this one has none.
  const rules = [...document.styleSheets].flatMap(sheet => {
    try {
      return /** @type {CSSStyleRule[]} */ ([...sheet.cssRules]);
    } catch {
      return [];
    }
  });
  const striking = rules.filter(rule => rule.style?.textDecorationLine?.includes('line-through') && /^[\w\s.>,-]*\.[\w\s.>,-]*$/.test(rule.selectorText));
  const struck = [...new Set([...selectorFor(isStruck), ...striking.slice(0, 10).map(rule => rule.selectorText)])];
  return { hidden: selectorFor(isHidden).join(', '), struck: struck.join(', ') };
}

/** The simplest form of `field` that reads the same without styles, which lets a light engine run it. @param {Field} field @param {Element[]} records @param {Partial<List>} list @param {{ hidden: string, struck: string }} styles */
function plainFormOf(field, records, list, { hidden, struck }) {
  const bare = { ...field, styled: undefined, deep: undefined, struck: [field.struck, struck].filter(Boolean).join(', ') || undefined };
  const sample = sampleOf(records, 300);
  const expected = sample.map(record => hitsOf(record, list, field));
  const forms = [bare, { ...bare, hidden }, { ...bare, apart: true }, { ...bare, hidden, apart: true }];
  return forms.find(form => sample.every((record, at) => sameValues(hitsOf(record, list, form), expected[at])));
}
