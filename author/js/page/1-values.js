// Finding where a page shows a value, and reading such a place in other records.

/**
 * How a value is read from its element: as its text, its own text without its children's, or an attribute; and of that,
 * the first group of `pattern`.
 * @typedef {{ attribute?: string, own?: boolean, pattern?: string }} Reading
 */
/** @typedef {{ element: Element, readings: Reading[], isWhole: boolean }} Match */

const MOST_MATCHES = 40;
const UNSHOWN = 'head, script, style, noscript, template';
const DIGITS = String.raw`\d+(?:[.,]\d+)*`;
const NUMBER = `-?${DIGITS}`;

/** @param {string | null | undefined} text */
const tidy = text => (text ?? '').replace(/\s+/g, ' ').trim();

/** People type plain quotes and dashes, in any case, and do not see every space. @param {string} text */
const folded = text =>
  text
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[\s\u200b\u00ad]/g, '')
    .replace(/[‘’]/g, "'")
    .replace(/[“”]/g, '"')
    .replace(/[‐–—]/g, '-');

/** @param {string} text */
const literally = text => text.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&');

/** @param {Element | null | undefined} element @param {Reading} reading */
function read(element, { attribute, own, pattern }) {
  if (!element) return '';
  const any = /** @type {any} */ (element);
  let text = any.innerText ?? element.textContent;
  if (attribute) text = attribute === 'href' || attribute === 'src' ? any[attribute] : element.getAttribute(attribute);
  else if (own)
    text = [...element.childNodes]
      .map(node => node.nodeType === 3 && node.nodeValue)
      .filter(Boolean)
      .join('');
  text = tidy(typeof text === 'string' ? text : '');
  return pattern ? (new RegExp(pattern).exec(text)?.[1] ?? '') : text;
}

/** Patterns that take `value` out of `text`, the strictest first. @param {string} text @param {string} value */
function patternsFor(text, value) {
  const inWords = new RegExp(String.raw`(?<![\p{L}\d])${literally(value)}(?![\p{L}\d])`, 'iu').exec(text);
  const at = inWords?.index ?? text.toLowerCase().indexOf(value.toLowerCase());
  if (at < 0) return [];
  const [before, after] = [text.slice(0, at), text.slice(at + value.length)];
  const patterns = [];
  if (new RegExp(`^${NUMBER}$`).test(value)) {
    const earlier = before.match(new RegExp(NUMBER, 'g'))?.length ?? 0;
    const whole = String.raw`${DIGITS}(?![.,]?\d)`;
    patterns.push(earlier ? String.raw`^\D*(?:${whole}\D+?){${earlier}}(${NUMBER})` : `(${NUMBER})`);
  }
  if (before.length + after.length < 40) patterns.push(`^${literally(before)}(.+)${literally(after)}$`);
  const [opening, closing] = [/[^\p{L}\d]*$/u.exec(before)?.[0] ?? '', /^[^\p{L}\d]*/u.exec(after)?.[0] ?? ''];
  const skipped = opening ? before.split(opening).length - 1 : 0;
  // A repeated `.*?` would try every way to split a text that does not match.
  const piece = `(?:(?!${literally(opening)}).)*${literally(opening)}`;
  const start = skipped > 1 ? `(?:${piece}){${skipped}}` : piece.repeat(skipped);
  patterns.push(`^${start}(.+?)${closing ? `(?:${literally(closing)}|$)` : '$'}`);
  return patterns.filter(pattern => folded(new RegExp(pattern).exec(text)?.[1] ?? '') === folded(value));
}

/** The innermost elements whose text holds `wanted`. @param {Element} element @param {string} wanted @returns {Element[]} */
function holders(element, wanted) {
  if (element.matches(UNSHOWN) || !folded(element.textContent ?? '').includes(wanted)) return [];
  const inner = [...element.children].flatMap(child => holders(child, wanted));
  return inner.length && !folded(read(element, { own: true })).includes(wanted) ? inner : [element, ...inner];
}

/** The places that show `value`. A part of a longer text comes last. @param {string} value @returns {Match[]} */
function matchesOf(value) {
  const wanted = folded(value);
  /** @type {Match[]} */
  const matches = [];
  for (const element of holders(document.body, wanted).slice(0, 50 * MOST_MATCHES)) {
    const whole = [{}, { own: true }].filter(reading => folded(read(element, reading)) === wanted);
    const readings = whole.length ? whole : patternsFor(read(element, {}), tidy(value)).map(pattern => ({ pattern }));
    if (readings.length) matches.push({ element, readings, isWhole: whole.length > 0 });
  }
  if (!matches.some(match => match.isWhole)) {
    for (const element of document.body.querySelectorAll(`:not(${UNSHOWN})`)) {
      /** @param {Attr} given */
      const gives = ({ name, value }) =>
        [value, read(element, { attribute: name })].some(text => folded(text) === wanted);
      const attribute = [...element.attributes].find(given => given.name !== 'class' && gives(given))?.name;
      if (attribute) matches.push({ element, readings: [{ attribute }], isWhole: true });
    }
  }
  return matches.sort((a, b) => Number(b.isWhole) - Number(a.isWhole));
}

/** The text on the page that is most like `value`, by the pairs of letters that they share. @param {string} value */
function nearestText(value) {
  /** @param {string} text */
  const pairs = text => new Set([...`^${folded(text)}`].map((letter, at, all) => letter + (all[at + 1] ?? '$')));
  const wanted = pairs(value);
  let best = { text: '', likeness: 0 };
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const text = tidy(walker.currentNode.nodeValue).slice(0, 200);
    if (!text || walker.currentNode.parentElement?.closest(UNSHOWN)) continue;
    const own = pairs(text);
    const likeness = [...own].filter(pair => wanted.has(pair)).length / (own.size + wanted.size);
    if (likeness > best.likeness) best = { text, likeness };
  }
  return best.text;
}
