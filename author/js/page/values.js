// Finding where a page shows a value. It must be whole: a text, a line, a number, or a part that something sets off.

/** `tier` is 0 for a whole text, 1 for an attribute and 2 for a part. @typedef {{ element: Element, readings: Field[], tier: number }} Match */

const MOST_MATCHES = 3000;
const UNSHOWN = 'head, script, style, noscript, template, svg';
const DIGITS = String.raw`\d+(?:[.,'’]\d+|\s\d{3}(?!\d))*`;
const NUMBER = String.raw`(?:(?<![\p{L}\d])[-−])?${DIGITS}`;
/** What may stand between two values in one text. */
const SEPARATOR = /(?:\s[-–—/]\s|\s?[,;:|·•()[\]"“”«»]+\s?)+/u.source;

/** @param {string} value */
const hasDigit = value => /\d/.test(value);

/** Or a price, or a date in digits. @param {string} value */
const isNumber = value => hasDigit(value) && !/\p{L}/u.test(value);

/** @param {string} text */
const literally = text => text.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&');

/** A rank or a count beside a value differs from record to record. @param {string} text */
const withAnyNumbers = text => literally(text).replace(/\d+/g, '\\d+');

/** The word that `text` starts with, without the ending that a plural changes. @param {string} text */
const stemOf = text => /^\s?\p{L}{2,}?(?=(ies|e?s|en?|y)?(?!\p{L}))|^\s?\p{L}/u.exec(text)?.[0];

/** Patterns that take `value` out of `text`. @param {string} text @param {string} value */
function patternsFor(text, value) {
  const alone = new RegExp(String.raw`(?<![\p{L}\d]|\d[.,])${literally(value)}(?![\p{L}\d]|[.,]\d)`, 'giu');
  const patterns = [];
  if (text.length > 1000) return [];
  if (new RegExp(`^${NUMBER}$`, 'u').test(value)) {
    const numbers = [...text.matchAll(new RegExp(NUMBER, 'gu'))];
    for (const [earlier, { 0: number, index }] of numbers.entries()) {
      if (number !== value) continue;
      const skipped = earlier ? String.raw`(?:\D*?${DIGITS}(?![.,'’]?\d)){${earlier}}` : '';
      // Without its letter, 1.2k would pass for 1.2.
      const whole = /^\p{L}/u.test(text.slice(index + number.length)) ? NUMBER : String.raw`${NUMBER}(?:[kKmMB](?!\p{L}))?`;
      patterns.push(String.raw`^${skipped}\D*?(${whole})`);
      if (earlier === numbers.length - 1) patterns.push(String.raw`(${whole})\D*$`);
      const unit = stemOf(text.slice(index + number.length));
      if (unit) patterns.push(`(${whole})${literally(unit)}`);
    }
  } else {
    for (const { 0: found, index } of text.matchAll(alone)) {
      const [before, after] = [text.slice(0, index), text.slice(index + found.length)];
      const [opening, closing] = [new RegExp(`${SEPARATOR}$`, 'u').exec(before)?.[0], new RegExp(`^${SEPARATOR}`, 'u').exec(after)?.[0]];
      // A repeated `.*?` would try every way to split a text that does not match.
      const counted = opening && `^(?:(?:(?!${literally(opening)}).)*${literally(opening)}){${before.split(opening).length - 1}}`;
      const [word, next] = [/(?:^|\s)(\p{Ll}+ )$/u.exec(before)?.[1], /^ \p{Ll}+(?= |$)/u.exec(after)?.[0]];
      const starts = before ? [before.length < 40 && `^${withAnyNumbers(before)}`, counted, word && `(?:^| )${word}`] : ['^'];
      // Where a line lacks one of its middle parts, the last would take that place.
      const close = closing && (closing === opening ? literally(closing) : closing === after ? `(?:${literally(closing)})?$` : `(?:${literally(closing)}|$)`);
      const ends = after ? [after.length < 40 && `${withAnyNumbers(after)}$`, close, next && `${next}(?: |$)`] : ['$'];
      for (const start of starts.filter(Boolean)) patterns.push(...ends.filter(Boolean).map(end => `${start}(.+?)${end}`));
      if (opening && !after) patterns.push(`^.*${literally(opening)}(.+)$`);
    }
  }
  return patterns.filter(pattern => folded(new RegExp(pattern, 'u').exec(text)?.[1] ?? '') === folded(value));
}

/** The ways in which one of `element`'s `texts` gives `value`. @param {Element} element @param {string} value @param {Field[]} texts @returns {Match | undefined} */
function matchIn(element, value, texts = [{}, { own: true }]) {
  const read = (/** @type {Field} */ reading) => valuesOf(element, { ...SEEN, ...reading });
  const gives = (/** @type {Field} */ reading) => read(reading).map(folded).join('\0') === folded(value);
  const [text] = texts;
  const lines = read({ ...text, line: 'any' });
  const at = lines.length > 1 ? lines.findIndex(line => folded(line) === folded(value)) : -1;
  const whole = [...texts, ...(at < 0 ? [] : [{ ...text, line: at }]), ...(at > 0 ? [{ ...text, line: at - lines.length }] : [])].filter(gives);
  if (whole.length) return { element, readings: whole, tier: 0 };
  if (!text.beside && gives({ marks: true })) return { element, readings: [{ marks: true }], tier: 0 };
  /** @type {Field[]} */
  const sources = [...texts.filter(({ own }) => !own || element.children.length), ...(lines.length > 1 ? [{ ...text, line: /** @type {const} */ ('any') }] : [])];
  const readings = sources.flatMap(reading => read(reading).flatMap(own => patternsFor(own, tidy(value))).map(pattern => ({ ...reading, pattern }))).filter(gives);
  return readings.length ? { element, readings, tier: 2 } : undefined;
}

/** Where each line is a record, bare text belongs to the element that it stands beside. @param {Element} holder @param {string} value @returns {Match[]} */
function matchesInLines(holder, value) {
  const children = [...holder.children];
  const marked = children.filter(child => child.localName !== 'br');
  const lines = holder.closest('pre') ? marked.length : children.length - marked.length;
  const isListing = lines > 2 && [...Map.groupBy(marked, signatureOf).values()].some(like => like.length >= Math.min(lines - 1, marked.length / 3) && like.length > 2);
  const sides = /** @type {const} */ (['after', 'before']);
  const found = (isListing ? marked : []).flatMap(child => sides.map(beside => (folded(tidy(textBeside(child, beside))).includes(folded(value)) ? matchIn(child, value, [{ beside }]) : undefined)));
  return found.filter(match => match !== undefined);
}

/** @param {Element} element @param {string} value @returns {Match | undefined} */
function attributeMatchIn(element, value) {
  const readings = [...element.attributes].flatMap(({ name: attribute, value: given }) => {
    if (/^(class|style)$/.test(attribute) || !given.trim()) return [];
    if (folded(given) === folded(value)) return [{ attribute, ...(/(href|src)$/.test(attribute) && /^https?:/.test(given) && { isAddress: true }) }];
    return /(href|src)$/.test(attribute) && URL.parse(given, element.baseURI)?.href === value ? [{ attribute, isAddress: true }] : [];
  });
  const lazy = { attribute: 'src', isAddress: true, isLazy: true };
  const isLazy = element.localName === 'img' && readings.some(reading => 'isAddress' in reading) && valuesOf(element, lazy)[0] === value;
  return readings.length ? { element, readings: isLazy ? [lazy] : readings, tier: 1 } : undefined;
}

/** The innermost places that show `value`, those that are struck out apart. @param {string} value @param {Element[]} elements */
function matchesOf(value, elements) {
  const wanted = folded(value);
  /** @type {Set<Element | null>} */
  const withText = new Set([document.body]);
  /** @type {Match[]} */
  const matches = [];
  for (const element of elements.filter(element => !element.closest(UNSHOWN))) {
    matches.push(...[attributeMatchIn(element, value)].filter(match => match !== undefined));
    const isTop = element.parentNode instanceof ShadowRoot;
    if (!isTop && !withText.has(element.parentElement)) continue;
    // What is shown lacks what is hidden within it, and has what a slot takes from elsewhere.
    if (folded(element.textContent ?? '').includes(wanted) || folded(shownText(element)).includes(wanted)) withText.add(element);
  }
  for (const element of [...withText].filter(element => element !== null).slice(0, 10 * MOST_MATCHES)) {
    const isInnermost = ![...element.children].some(child => withText.has(child)) || folded(ownText(element)).includes(wanted);
    if (isInnermost) matches.push(...[matchIn(element, value)].filter(match => match !== undefined), ...matchesInLines(element, value));
  }
  const isOut = (/** @type {Match} */ { element }) => [element, ...ancestors(element).slice(0, 3)].some(at => isStruck(at, SEEN));
  const sorted = matches.sort((a, b) => a.tier - b.tier).slice(0, MOST_MATCHES);
  return { matches: sorted.filter(match => !isOut(match)), isStruck: sorted.some(isOut) };
}

/** The text that is most like `value` but is not it, by the pairs of letters that they share. @param {string} value @param {Element[]} elements */
function nearestText(value, elements) {
  /** @param {string} text */
  const pairs = text => new Set([...`^${folded(text)}`].map((letter, at, all) => letter + (all[at + 1] ?? '$')));
  const wanted = pairs(value);
  let nearest = { text: '', likeness: 0 };
  for (const element of elements.filter(element => !element.closest(UNSHOWN))) {
    const text = ownText(element).slice(0, 200);
    const own = pairs(text);
    const likeness = text ? [...own].filter(pair => wanted.has(pair)).length / (own.size + wanted.size) : 0;
    if (likeness > nearest.likeness && folded(text) !== folded(value)) nearest = { text, likeness };
  }
  return nearest.text;
}

/** The case that styles give `element`, if `value` is typed in it. @param {Element} element @param {string} value @returns {Field} */
function caseOf(element, value) {
  const { textTransform } = getComputedStyle(element);
  if (!/\p{L}/u.test(value)) return {};
  if (textTransform === 'uppercase' && value === value.toUpperCase()) return { letters: 'upper' };
  return textTransform === 'lowercase' && value === value.toLowerCase() ? { letters: 'lower' } : {};
}

/** A price may be written in pieces, of which none is a value. @param {Element} element */
const wholeOf = element =>
  [element, ...ancestors(element).slice(0, 3)].findLast(at => !at.matches('tr, td, th') && /^\p{Sc}?\d[\d.,]* ?\p{Sc}?$/u.test(shownText(at)) && shownText(at) !== shownText(element)) ?? element;
