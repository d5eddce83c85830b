// From the values of one record to all records like it.

/**
 * `after` names the later sibling of the record that holds the field, as a `dd` follows its `dt`.
 * @typedef {Reading & { name: string, css: string, after?: string }} Field
 */
/**
 * `start` matches a record among its siblings. A row is kept if it has its `required` fields.
 * @typedef {{ record: string, start: string, fields: Field[], required: string[], onlyVisible: boolean }} Recipe
 */
/** @typedef {{ name: string, match: Match }} Anchor */
/** @typedef {{ record: Element, start: string, fields: Field[], kept: Element[], score: number }} Option */

const LANDMARKS = 'nav, aside, header, footer, dialog, [role=navigation], [role=complementary]';

/** @template T @param {T[]} items @param {(item: T) => number[]} rank The lowest wins, by the first number that differs. */
function best(items, rank) {
  const ranked = items.map(item => ({ item, rank: rank(item) }));
  return ranked.sort((a, b) => a.rank.map((number, at) => number - b.rank[at]).find(Boolean) ?? 0)[0]?.item;
}

/** @param {Element} record @param {string} start @param {Pick<Field, 'css' | 'after'>} field */
function elementOf(record, start, { css, after }) {
  /** @type {Element | null} */
  let base = record;
  if (after) {
    do base = base.nextElementSibling;
    while (base && !base.matches(after) && !base.matches(start));
    if (base?.matches(start)) return null;
  }
  return css ? base?.querySelector(css) : base;
}

/** @param {Element} one @param {Element} other */
function areAlike(one, other) {
  if (one.localName !== other.localName) return false;
  if (one instanceof HTMLTableCellElement) return one.cellIndex === /** @type {any} */ (other).cellIndex;
  const [ours, theirs] = [lastingClasses(one), lastingClasses(other)];
  return ours.length + theirs.length === 0 || ours.some(name => theirs.includes(name));
}

/** @param {Element} element */
const headingsOf = element =>
  tidy(element.closest('table')?.querySelector('tr:has(> th):not(:has(> td))')?.textContent);

/** The elements of `record`'s kind that stand in a place of its kind. @param {Element} record */
function peersOf(record) {
  const siblings = [...(record.parentElement?.children ?? [])].filter(other => other.localName === record.localName);
  /** A class that few of its siblings have marks this record out, and does not name its kind. @param {string} name */
  const isUsual = name => siblings.filter(other => other.classList.contains(name)).length * 3 > siblings.length;
  const kind = lastingClasses(record).filter(isUsual);
  const [chain, headings, isShown] = [ancestors(record).slice(0, 3), headingsOf(record), record.checkVisibility()];
  const landmark = record.closest(LANDMARKS)?.localName;
  /** @type {Map<Element | null, boolean>} */
  const places = new Map();
  /** @param {Element} other */
  const standsAlike = other => {
    const theirs = ancestors(other);
    const differs = chain.findIndex((above, depth) => !theirs[depth] || !areAlike(above, theirs[depth]));
    // Where the two have met, what is further out cannot tell them apart.
    const isAlike = differs < 0 || (differs > 0 && kind.length > 0 && chain[differs].contains(other));
    return isAlike && other.closest(LANDMARKS)?.localName === landmark && headingsOf(other) === headings;
  };
  return [...document.getElementsByTagName(record.localName)].filter(other => {
    if (kind.length && !kind.some(name => other.classList.contains(name))) return false;
    if (record.localName === 'tr' && other.children.length !== record.children.length) return false;
    if (record.matches(DATA_ROW) && !other.matches(DATA_ROW)) return false;
    if (!places.has(other.parentElement)) places.set(other.parentElement, standsAlike(other));
    return places.get(other.parentElement) && (!isShown || other.checkVisibility());
  });
}

/** Whether text that belongs with `element` stands beside it, within `levels` of it. @param {Element} element @param {number} levels @returns {boolean} */
function isCutOff(element, levels) {
  const parent = element.parentElement;
  if (!levels || !parent) return false;
  const hasTwin = [...parent.children].some(other => other !== element && areAlike(other, element));
  const isPartOfCell = parent.matches('td, th') && read(parent, {}) !== read(element, {});
  return hasTwin || isPartOfCell || read(parent, { own: true }) !== '' || isCutOff(parent, levels - 1);
}

/** @param {Anchor} anchor @param {Element} record @param {string} start @param {Element[]} peers @returns {Field | undefined} */
function fieldFor({ name, match }, record, start, peers) {
  const { element, readings } = match;
  const base = [element, ...ancestors(element)].find(at => at.parentElement === record.parentElement) ?? record;
  const afters =
    base === record
      ? [undefined]
      : descriptors(base)
          .map(({ css }) => css)
          .reverse();
  const after = afters.filter(after => elementOf(record, start, { css: '', after }) === base);
  const isSameText = (/** @type {Element} */ at) => base.contains(at) && read(at, {}) === read(element, {});
  const wrappers = [
    element,
    ...(readings[0].attribute || readings[0].own ? [] : ancestors(element).filter(isSameText)),
  ];
  const sample = peers.filter((_, at) => at % Math.ceil(peers.length / 150) === 0);
  const ways = wrappers.flatMap((wrapper, level) =>
    after.slice(0, 1).flatMap(after =>
      fieldSelectors(base, wrapper).flatMap(({ css, cost }) => {
        const found = sample.map(peer => elementOf(peer, start, { css, after }));
        const isCut = found.some(at => at && isCutOff(at, wrappers.length - 1 - level));
        return (level ? readings.filter(({ own }) => !own) : readings).map(reading => {
          const values = found.map(at => read(at, reading)).filter(Boolean);
          return {
            field: { name, css, after, ...reading },
            cost,
            isCut,
            filled: values.length,
            size: values.join('').length,
          };
        });
      }),
    ),
  );
  // Where some records lack a named field, a looser selector would fill it with whatever stands in its place.
  const named = ways.filter(
    way => way.cost <= 2.2 && way.field.css && way.filled >= 0.6 * Math.max(...ways.map(way => way.filled)),
  );
  const isWrapper = (/** @type {typeof ways[0]} */ way) => !way.field.css || /(child\(\d+\))$/.test(way.field.css);
  const contenders = named.length ? [...named, ...ways.filter(isWrapper)] : ways;
  return best(contenders, way => [
    -way.filled,
    Number(way.isCut),
    Number(!!way.field.own),
    way.field.pattern ? 0 : way.size,
    way.cost,
  ])?.field;
}

/** A word of running text, such as a link, mentions a record and is none. @param {Element} element @returns {boolean} */
function isInSentence(element) {
  const parent = element.parentElement;
  if (!parent || getComputedStyle(element).display !== 'inline') return false;
  return /\p{L}+ \p{L}+ \p{L}/u.test(read(parent, { own: true })) || isInSentence(parent);
}

/** @param {Anchor[]} anchors @param {Element} record @returns {Option | undefined} */
function optionFor(anchors, record) {
  const peers = peersOf(record);
  const start = best(descriptors(record), ({ css, cost }) => [
    -peers.filter(peer => peer.matches(css)).length,
    cost,
  ]).css;
  const fields = anchors.flatMap(anchor => fieldFor(anchor, record, start, peers) ?? []);
  if (fields.length < anchors.length) return undefined;
  const rows = peers.map(peer => fields.map(field => read(elementOf(peer, start, field), field)));
  const isMarked = start !== record.localName || record.matches('dt');
  const keeps = peers.map((peer, at) => {
    const filled = rows[at].filter(Boolean).length;
    return isMarked || peer.parentElement === record.parentElement
      ? filled * 2 >= fields.length
      : filled === fields.length;
  });
  const distinct = new Set(rows.filter((row, at) => keeps[at] && row.every(Boolean)).map(row => row.join('\n'))).size;
  const weight = anchors.reduce((weight, { match }) => weight * (match.isWhole ? 1 : 0.3), 1);
  const prominence =
    (record.closest(LANDMARKS) || isInSentence(record) ? 0.05 : 1) * (record.checkVisibility() ? 1 : 0.3);
  return {
    record,
    start,
    fields,
    kept: peers.filter((_, at) => keeps[at]),
    score: (distinct - 0.9) * weight * prominence,
  };
}

/** @param {Element[]} elements */
const commonAncestor = ([first, ...others]) =>
  [first, ...ancestors(first)].find(at => others.every(other => at.contains(other))) ?? document.body;

/** The ways to see `anchors` as one record among several. @param {Anchor[]} anchors @returns {Option[]} */
function optionsFor(anchors) {
  const elements = anchors.map(({ match }) => match.element);
  const common = commonAncestor(elements);
  /** A cell, or a bare bit of text, is a part of a record, however many of them there are. @param {Element} at */
  const isPart = at =>
    at.matches('td, th') ||
    (at.matches('span, div, b, p') &&
      !at.children.length &&
      !lastingClasses(at).length &&
      (at.parentElement?.children.length ?? 0) < 6);
  /** @type {Option[]} */
  let options = [];
  for (const record of [common, ...ancestors(common)].filter(at => !isPart(at)).slice(0, 5)) {
    const option = optionFor(anchors, record);
    // Where a few items of a list are written in two pieces, the pieces outnumber them but are not the records.
    const isPiece = (/** @type {Option} */ inner) =>
      option !== undefined &&
      record.matches('li, dt') &&
      read(inner.record, {}) === read(record, {}) &&
      inner.kept.length > option.kept.length &&
      inner.kept.length < 2 * option.kept.length;
    options = options.filter(inner => !isPiece(inner));
    if (option) options.push(option);
    if (option && option.kept.length < options[0].kept.length) break;
  }
  const run = [...common.children].filter(child => elements.some(element => child.contains(element)));
  if (run.length > 1 && !elements.includes(common) && !run[0].matches('td, th') && !areAlike(run[0], run[1])) {
    options.push(...[optionFor(anchors, run[0])].filter(option => option !== undefined));
  }
  return options;
}

/** The selector and the filter that come closest to giving `option`'s records. @param {Option} option */
function recipeFor({ record, start, fields, kept }) {
  const wanted = new Set(kept);
  /** @type {Map<Element, boolean[]>} */
  const filled = new Map();
  /** @param {Element} at @param {number[]} required */
  const passes = (at, required) => {
    if (required.length && !filled.has(at))
      filled.set(
        at,
        fields.map(field => read(elementOf(at, start, field), field) !== ''),
      );
    return required.every(index => filled.get(at)?.[index]);
  };
  const filters = [[], ...fields.map((_, index) => [index]), fields.map((_, index) => index)];
  let chosen = { errors: Infinity, cost: 0, css: '', required: filters[0], onlyVisible: false };
  for (const { css, cost } of recordSelectors(record).sort((a, b) => a.cost - b.cost)) {
    if (chosen.errors === 0 && cost >= chosen.cost) break;
    const all = [...document.querySelectorAll(css)];
    const shown = record.checkVisibility() ? all.filter(at => at.checkVisibility()) : all;
    for (const required of shown.length > 3 * kept.length + 20 ? [[]] : filters) {
      const found = shown.filter(at => passes(at, required));
      const errors = found.length + kept.length - 2 * found.filter(at => wanted.has(at)).length;
      const total = cost + (required.length ? 2.5 : 0) + (shown.length < all.length ? 1 : 0);
      if (errors < chosen.errors || (errors === chosen.errors && total < chosen.cost)) {
        chosen = { errors, cost: total, css, required, onlyVisible: shown.length < all.length };
      }
    }
  }
  const required = chosen.required.map(index => fields[index].name);
  return { ...chosen, recipe: { record: chosen.css, start, fields, required, onlyVisible: chosen.onlyVisible } };
}

/**
 * @param {{ name: string, matches: Match[] }[]} examples
 * @returns {Recipe | undefined}
 */
function infer(examples) {
  const rarest = best(examples, ({ matches }) => [
    matches.filter(match => match.isWhole).length || 1e6,
    matches.length,
  ]);
  const order = [...document.body.querySelectorAll('*')];
  /** @param {Match} first @param {number} wholeness How many levels further off a whole text may stand than a part. */
  const anchorsAround = (first, wholeness) => {
    const [taken, place] = [[first], order.indexOf(first.element)];
    return examples.map(({ name, matches }) => {
      if (name === rarest.name) return { name, match: first };
      const match = best(matches, ({ element, isWhole }) => [
        -ancestors(commonAncestor([first.element, element])).length - (isWhole ? wholeness : 0),
        Number(isWhole && taken.some(other => other.element === element && !other.readings[0].attribute)),
        // Of two records in a row, a field belongs to the one that it follows.
        Math.abs(order.indexOf(element) - place - 0.4),
      ]);
      taken.push(match);
      return { name, match };
    });
  };
  const options = rarest.matches.slice(0, MOST_MATCHES).flatMap(first => {
    const [near, whole] = [anchorsAround(first, 1), anchorsAround(first, 1000)];
    const areSame = near.every(({ match }, at) => match === whole[at].match);
    return (areSame ? [near] : [near, whole]).flatMap(optionsFor);
  });
  const top = Math.max(...options.map(option => option.score));
  const recipes = options
    .filter(option => option.score === top)
    .slice(0, 6)
    .map(recipeFor);
  return best(recipes, ({ errors, cost, recipe }) => [errors, Number(recipe.fields.some(field => field.after)), cost])
    ?.recipe;
}

/** @param {[string, string][]} given */
function fromExamples(given) {
  const examples = given.map(([name, value]) => ({ name, value, matches: matchesOf(value) }));
  const missing = examples.find(({ matches }) => !matches.length);
  if (missing) return { missing: { name: missing.name, value: missing.value, nearest: nearestText(missing.value) } };
  return { recipe: infer(examples), next: nextControl() };
}
