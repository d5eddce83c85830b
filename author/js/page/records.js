// From the values of one record to the list that it is in.

/** @typedef {{ name: string, value: string, matches: Match[] }} Example */
/** `fields` has the likeliest of each field's `candidates`. @typedef {{ scope: Scope, peers: Element[], candidates: Candidate[][], fields: Field[], score: number }} Hypothesis */

const MOST_SEEDS = 25;
const MOST_COUNTED = 300;
const HEADING = 'h1, h2, h3, h4, h5, h6, caption, legend, summary, dt, th[colspan], td[colspan]';

/** @param {Match} inner @param {Match} outer */
const isWithin = (inner, outer) => outer.tier === 0 && inner.element !== outer.element && outer.element.contains(inner.element) && outer.readings.some(reading => !Object.keys(reading).length);

/**
 * For each example, the match that is nearest to `seed`: of all, of those that are no part of the seed's value, of
 * those that are whole, and of those that follow it.
 * @param {Example[]} examples @param {Match} seed @param {Map<Element, number>} order
 */
function anchorsAround(examples, seed, order) {
  const [chain, place] = [[seed.element, ...ancestors(seed.element)], order.get(seed.element) ?? 0];
  // Of two records in a row, a field belongs to the one that it follows.
  const distance = (/** @type {Match} */ { element }) => Math.abs((order.get(element) ?? 0) - place - 0.4);
  const height = (/** @type {Match} */ { element, tier }) => chain.findIndex(at => holds(at, element)) + (tier === 2 || element === seed.element ? 0.5 : 0);
  const near = examples.map(({ matches }) => (matches.includes(seed) ? [seed] : matches.toSorted((a, b) => distance(a) - distance(b)).slice(0, 30)));
  /** @type {((match: Match) => boolean)[]} */
  const flaws = [() => false, match => isWithin(match, seed), match => match.tier > 0, match => (order.get(match.element) ?? 0) < place];
  return flaws.map(isFlawed => near.map(matches => best(matches, match => [Number(isFlawed(match)), height(match), distance(match)])));
}

/** Whether values of these kinds take turns below `top`, which then holds several records. @param {Element} top @param {Match[]} anchors */
function holdsSeveral(top, anchors) {
  /** @param {Element} element */
  const pathOf = element => [element, ...ancestors(element, top)].map(at => (at instanceof HTMLTableCellElement ? at.cellIndex : parentOf(at) === top ? at.localName : signatureOf(at))).join('<') + (parentOf(element) === top ? signatureOf(element) : '');
  const inner = anchors.filter(({ element }) => element !== top);
  const paths = new Set(inner.map(({ element }) => pathOf(element)));
  if (paths.size < 2) return inner.length > 1 && inner.every(({ tier }) => tier === 2) && new Set(inner.map(({ element }) => element)).size > 1 && inner[0].element.matches('li');
  const tags = new Set(inner.map(({ element }) => element.localName));
  const isFilled = (/** @type {Element} */ at) => at.textContent?.trim() || at.matches('img');
  const turns = descendants(top).filter(at => tags.has(at.localName) && isFilled(at)).map(pathOf).filter(path => paths.has(path));
  const changes = turns.filter((path, at) => path !== turns[at - 1]);
  return [...paths].filter(path => changes.filter(other => other === path).length > 1).length > 1;
}

/** A cell, or a bare bit of text among its like, is a part of a record. @param {Element} element @param {number} fields */
function isPart(element, fields) {
  const texts = [element, ...descendants(element)].filter(at => ownText(at)).length;
  if (element.matches('td, th')) return fields < 2 || texts < 2 || siblingsOf(element).some(other => !areAlike(other, element)) || headingsOf(element) !== '';
  const parent = parentOf(element);
  if (texts > 1 || !parent || element.matches('dt, tr, option')) return false;
  const holder = [parent, ...ancestors(parent).slice(0, 2)].find(at => at !== document.body && siblingsOf(at).filter(other => areAlike(other, at)).length > 1);
  if (!holder) return false;
  const count = (/** @type {Element} */ at) => [...at.querySelectorAll(CSS.escape(element.localName))].filter(other => areAlike(other, element)).length;
  const counts = siblingsOf(holder).filter(other => areAlike(other, holder)).map(count);
  if (element.matches('li')) return holder !== parent && counts.length > 2 && counts.every(own => own === counts[0] && own > 1 && own <= 4);
  return holder === parent && (counts.every(own => own === counts[0]) ? counts[0] > 1 && !tellingClasses(element).length : holder.matches('li, p, dt, dd, tr'));
}

/** Each of its siblings has a name and a build of its own, as in the next record. @param {Element} element */
function isNamedField(element) {
  const namesOf = (/** @type {Element} */ at) => String(tellingClasses(at).filter(name => !hasDigit(name)));
  const [parent, siblings] = [parentOf(element), siblingsOf(element)];
  if (!parent || siblings.length < 2 || new Set(siblings.map(namesOf)).size < siblings.length || siblings.every(other => buildOf(other) === buildOf(element))) return false;
  return siblingsOf(parent).some(other => other !== parent && String([...other.children].map(namesOf)) === String(siblings.map(namesOf)));
}

/** @param {Element[]} peers */
const isRepeated = peers => new Set(peers.map(parentOf)).size < peers.length;

/** The lines about one record, such as its author and its date, are built each in its own way. @param {Element} element */
const isTypical = element => siblingsOf(element).filter(other => buildOf(other) === buildOf(element)).length * 2 > siblingsOf(element).length;

/** A word of running text, such as a link, mentions a record and is none. @param {Element} element @returns {boolean} */
function isInSentence(element) {
  const parent = parentOf(element);
  if (!parent || getComputedStyle(element).display !== 'inline') return false;
  return /\p{L}+ \p{L}+ \p{L}/u.test(ownText(parent)) || isInSentence(parent);
}

/** Nothing, if there are several. @param {Element} record @param {Partial<List>} list @param {Candidate} candidate */
function valueIn(record, list, { field, signature }) {
  const [first, ...others] = hitsOf(record, list, field);
  if (others.some(hit => hit.value !== first.value)) return undefined;
  return first?.element.localName === signature.split('.')[0] ? first.value : '';
}

/** @param {Example[]} examples @param {Scope} scope @param {Element[]} peers @param {(Match | undefined)[]} headings @returns {Hypothesis | undefined} */
function hypothesisFor(examples, scope, peers, headings) {
  const { record, parts, list } = scope;
  const cells = record.localName === 'tr' ? cellsOf(record).filter(cell => cell !== null) : [];
  const isInside = (/** @type {Match} */ { element }) => [...parts, ...cells].some(part => holds(part, element));
  const inside = examples.map(({ matches }) => matches.filter(isInside));
  /** A value that has a place of its own is not read from within another field. @param {Match[]} matches */
  const apart = matches => matches.filter(match => !inside.some(others => others !== matches && others.length && others.every(other => isWithin(match, other))));
  const own = inside.map(apart);
  const places = inside.map((matches, at) => (own[at].some(({ tier }) => tier === 0) ? own[at] : matches));
  const candidates = examples.map(({ value }, at) => candidatesFor(scope, headings[at] ? [headings[at]] : places[at], value));
  const sample = [...new Set([record, ...sampleOf(peers, 40)])];
  const chosen = candidates.map(ways => {
    const tried = ways.map(candidate => {
      const values = sample.map(peer => valueIn(peer, list, candidate));
      return { candidate, filled: values.filter(Boolean).length - (values.includes(undefined) ? 0.5 : 0) };
    });
    const most = Math.max(...tried.map(({ filled }) => filled));
    return best(tried, ({ candidate, filled }) => [Number(filled < 0.6 * most), Number(filled % 1 > 0), Math.max(candidate.rank, 0), -filled, candidate.reserve, candidate.cost]);
  });
  if (chosen.some(field => !field)) return undefined;
  const counted = peers.slice(0, MOST_COUNTED);
  const said = counted.map(peer => chosen.map(({ candidate }) => valueIn(peer, list, candidate))).filter(row => row.some(Boolean));
  const isAddress = (/** @type {string} */ value) => /^https?:\/\//.test(value);
  const isOfKind = (/** @type {string} */ value, /** @type {string} */ given) => (isAddress(given) ? isAddress(value) : hasDigit(value) || !isNumber(given));
  const rows = said.filter(row => row.every((value, at) => value && isOfKind(value, examples[at].value)));
  const distinct = new Set(rows.map(row => row.filter((_, at) => !headings[at]).join('\0'))).size;
  // Below a title, values that come again and again are the details of one record.
  const areDetails = headings[0] && examples.length === 2 && distinct < 0.8 * rows.length;
  // A link that has a label beside it in a few records is one value of each.
  const parents = new Set(peers.map(parentOf)).size;
  const size = record.matches('a, span') && parents > 2 && parents * 2 > peers.length ? Math.min(distinct, parents) : distinct;
  const weight = chosen.reduce((weight, { candidate }) => weight * (candidate.reserve >= 2 ? 0.3 : 1) * (candidate.reserve === 1 ? 0.7 : 1), 1);
  const prominence = (landmarkOf(record) || isInSentence(record) ? 0.02 : 1) * (record.checkVisibility() ? 1 : 0.3) * (isAside(record, document.body) ? 0.7 : 1);
  // Of two that give the same rows, the one that holds all of its values is the record.
  const wholeness = inside.some((matches, at) => matches.length && !own[at].length) ? 0.7 : headings.some(Boolean) ? 0.95 : parts.length > 1 ? 0.99 : 1;
  // Many rows with gaps show that pieces of records are taken for records.
  const fullness = rows.length * 2 < said.length ? 0.8 : 1;
  const score = (size - 1) * (areDetails ? 0.2 : 1) * (peers.length / (counted.length || 1)) * fullness * weight * prominence * wholeness;
  return { scope, peers, candidates, fields: chosen.map(({ candidate }) => candidate.field), score };
}

/** The ways to see `anchors` as one record among several. @param {Example[]} examples @param {Match[]} anchors @param {Element[]} elements @param {Set<Element>} tried */
function hypothesesFor(examples, anchors, elements, tried) {
  /** @type {(Hypothesis | undefined)[]} */
  const found = [];
  /** @param {Match[]} inner @param {(Match | undefined)[]} headings */
  function climb(inner, headings) {
    const common = commonAncestor(inner.map(({ element }) => element));
    if (holdsSeveral(common, inner)) return;
    for (const record of [common, ...ancestors(common, document.body)].filter(at => at !== document.body && !isPart(at, inner.length)).slice(0, 5)) {
      if (tried.has(record)) return;
      tried.add(record);
      const peers = peersOf(record, elements);
      const isField = [record, ...ancestors(record).slice(0, 2)].some(at => shownText(at) === shownText(record) && isNamedField(at));
      if (inner.length === 1 && isField && !isRepeated(peers.filter(peer => signatureOf(peer) === signatureOf(record)))) continue;
      const nests = peers.some((peer, at) => at > 0 && holds(peers[at - 1], peer));
      const shared = kindOf(record).filter(name => peers.every(peer => peer.classList.contains(name)));
      const list = nests ? { nests, start: [record.localName, ...shared].map(CSS.escape).join('.') } : {};
      const hypothesis = hypothesisFor(examples, { record, parts: [record], list }, peers, headings);
      const thread = !nests && inner.length > 1 && threadOf(record);
      found.push(hypothesis, thread ? hypothesisFor(examples, { record, parts: [record], list: { nests: true, start: 'li' } }, thread, headings) : undefined);
      // Further out are only groups of records. A few pieces of one item are not such a group.
      const isPiece = record.matches('a, span, code, b, i') && parentOf(record)?.matches('li, dt');
      const isRecord = (/** @type {Element} */ peer) => hypothesis?.fields.some(field => !field.above && hitsOf(peer, list, field).length);
      if (hypothesis && hypothesis.score > 0 && !isPiece && peers.some(peer => peer !== record && peer.parentNode === record.parentNode && isRecord(peer))) return;
    }
  }
  climb(anchors, []);

  const common = commonAncestor(anchors.map(({ element }) => element));
  found.push(...runsOf(anchors, common, elements).map(({ scope, peers }) => hypothesisFor(examples, scope, peers, [])));

  // A value may be the heading of a group of records, or a cell that spans their rows.
  const titlesList = (/** @type {Element} */ { nextElementSibling: list }) => list?.matches('ul, ol') && holds(list, anchors[0].element);
  const inner = anchors.filter(({ element }) => !element.closest(`${HEADING}, [rowspan]`) && !titlesList(element));
  const outer = anchors.filter(anchor => !inner.includes(anchor));
  const first = outer.length > 1 || !inner.length ? best(outer, ({ element }) => [elements.indexOf(element)]) : outer[0];
  const rest = anchors.filter(anchor => anchor !== first);
  if (first && rest.length) {
    const below = commonAncestor(rest.map(({ element }) => element));
    const chain = [below, ...ancestors(below, common)];
    const record = chain.find(at => !at.matches('td, th') && siblingsOf(at).filter(other => areAlike(other, at)).length > 1) ?? chain.find(at => at !== common && (at.matches('li') || (anchors[0] !== first && isRepeated(peersOf(at, elements)))));
    const isGrouped = record && !holds(record, first.element) && elements.indexOf(first.element) < elements.indexOf(record) && (rest.length > 1 || anchors[0] !== first || record.matches('li, tr, article')) && !isPart(record, rest.length) && (rest.length > 1 || isTypical(record));
    const spans = record && record.localName === 'tr' && cellsOf(record).some(cell => cell && holds(cell, first.element));
    if (isGrouped) found.push(hypothesisFor(examples, { record, parts: [record], list: {} }, peersOf(record, elements), anchors.map(anchor => (anchor === first && !spans ? anchor : undefined))));
  }
  return found.filter(hypothesis => hypothesis !== undefined);
}

/** The likeliest first. With no list, the page is the one record. @param {Example[]} examples @param {Element[]} elements @returns {Hypothesis[]} */
function hypothesesOf(examples, elements) {
  const order = new Map(elements.map((element, at) => [element, at]));
  const rarest = best(examples, ({ matches }) => [matches.filter(match => match.tier === 0).length || 1e6, matches.length]);
  const tried = new Set();
  const seeds = rarest.matches.toSorted((a, b) => a.tier - b.tier || Number(Boolean(landmarkOf(a.element))) - Number(Boolean(landmarkOf(b.element))));
  const size = (/** @type {Match[]} */ anchors) => -ancestors(commonAncestor(anchors.map(({ element }) => element))).length;
  const groups = seeds.slice(0, 10 * MOST_SEEDS).flatMap(seed => {
    const ways = anchorsAround(examples, seed, order);
    return ways.filter((way, place) => ways.findIndex(other => other.every((match, at) => match === way[at])) === place);
  });
  const closest = examples.length > 1 ? groups.toSorted((a, b) => size(a) - size(b)) : groups;
  const lists = closest.slice(0, MOST_SEEDS).flatMap(anchors => hypothesesFor(examples, anchors, elements, tried));
  // Of two that give the same rows, the outer one has room for what other records have. A short list may be an excerpt.
  const lengthOf = (/** @type {Hypothesis} */ { scope: { record } }) => (record.localName === 'tr' ? siblingsOf(record).length : 0);
  const found = lists.filter(({ score }) => score > 0).reverse().sort((a, b) => b.score - a.score || (lengthOf(a) && lengthOf(b) && lengthOf(b) - lengthOf(a)));
  if (found.length) return found;
  const isOneRecord = (/** @type {Match[]} */ anchors) => anchors.every(({ tier }) => tier < 2 || examples.length > 1) && !holdsSeveral(commonAncestor(anchors.map(({ element }) => element)), anchors);
  const record = document.body;
  const alone = closest.slice(0, 1).some(isOneRecord) && hypothesisFor(examples, { record, parts: [record], list: {} }, [record], []);
  return alone ? [alone] : [];
}
