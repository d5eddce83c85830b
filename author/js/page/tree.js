// The page as one tree, open shadow roots included, and what makes two of its elements alike.

const LANDMARKS = 'nav, aside, header, footer, dialog, [role=navigation], [role=complementary], [role=menu]';

/** As a person sees it. @type {Field} */
const SEEN = { styled: true, deep: true };

/** @param {any} element @returns {Element | null} */
const parentOf = element => element.parentElement ?? element.parentNode?.host ?? null;

/** @param {Element} element */
const childrenOf = element => [...(element.shadowRoot?.children ?? []), ...element.children];

/** @param {Element} element @returns {Element[]} */
const siblingsOf = element => [...(element.parentNode?.children ?? [])];

/** @param {Element} top @param {Element[]} [found] */
function descendants(top, found = []) {
  for (const child of childrenOf(top)) descendants(child, (found.push(child), found));
  return found;
}

/** Those below `top`, the nearest first. @param {Element} element @param {Element | null} [top] */
function ancestors(element, top = document.documentElement) {
  const chain = [];
  for (let at = parentOf(element); at && at !== top && element !== top; at = parentOf(at)) chain.push(at);
  return chain;
}

/** @param {Element} outer @param {Element} inner */
const holds = (outer, inner) => outer.contains(inner) || ancestors(inner, null).includes(outer);

/** @param {Element[]} elements */
const commonAncestor = ([first, ...others]) =>
  [first, ...ancestors(first)].find(at => others.every(other => holds(at, other))) ?? document.body;

/** @template T @param {(element: Element) => T} compute @returns {(element: Element) => T} */
const remembered = compute => element => once(compute, element);

/** For a caller that lets the page change. */
const forget = () => /** @type {any} */ (once).memory?.clear();

const shownText = remembered(element => tidy(textOf(element, SEEN)));
const ownText = remembered(element => tidy(textOf(element, { own: true })));

/** What a build tool made up: a long number, or letters and digits in a jumble. @param {string} name */
const isMadeUp = name =>
  /^(css|sc|jsx|svelte|emotion|astro)-|^_|\d{3}|\d[a-z]+\d|[a-z]\d+[a-z]{2}|_[\w-]*(\d|[a-z][A-Z]{2})[\w-]*$/.test(name) &&
  !/__[a-z-]+$/.test(name);

/** What tells a record's state or place, and not its kind. `current-price` and `tag-list` are names. @param {string} name */
const isPassing = name =>
  !/[-_](list|name|title|label|price|date|time|count|value|author|text|badge)s?$/i.test(name) &&
  /(^|[-_])(odd|even|first|last|active|selected|current|hover|focus|open|visible|hidden|loaded|alt)($|[-_])|^(is|has|ng|type|status|tag|category)-|^(row|item|post|r|a)[-_]?\d+$/i.test(name);

/** What only lays out, and changes with any new design. @param {string} name */
const isLayout = name =>
  /^(col|[mp][trblxyse]?|[wh]|d|gap|text|bg|font|flex|grid|items|justify|border|rounded|shadow|align|block|inline|relative|absolute|float|pull|space|leading|truncate)(-|$)|[:[/]/.test(name);

const lastingClasses = remembered(element => [...element.classList].filter(name => !isPassing(name)));
const tellingClasses = remembered(element => lastingClasses(element).filter(name => !isLayout(name)));
const signatureOf = remembered(element => [element.localName, ...lastingClasses(element).toSorted()].join('.'));

/** @param {Element} one @param {Element} other @param {(element: Element) => string[]} [classesOf] */
function areAlike(one, other, classesOf = lastingClasses) {
  if (one.localName !== other.localName) return false;
  const [ours, theirs] = [classesOf(one), classesOf(other)];
  return ours.length + theirs.length === 0 || ours.some(name => theirs.includes(name));
}

/** The tags of its children, but for a list that it holds. */
const buildOf = remembered(element => String([...element.children].filter(child => !child.matches('ul, ol')).map(child => child.localName)));

/** Those inside an article or a section belong to it. @param {Element} element */
function landmarkOf(element) {
  const landmark = ancestors(element).find(at => at.matches(LANDMARKS));
  const isOfPart = landmark?.matches('header, footer') && landmark.parentElement?.closest('article, section, main');
  return isOfPart ? undefined : landmark;
}

/** @template T @param {T[]} items @param {(item: T) => number[]} rank The lowest wins, by the first number that differs. */
function best(items, rank) {
  const ranked = items.map(item => ({ item, rank: rank(item) }));
  return ranked.sort((a, b) => a.rank.map((number, at) => number - b.rank[at]).find(Boolean) ?? 0)[0]?.item;
}

/** @template T @param {T[]} items @param {number} most */
const sampleOf = (items, most) => items.filter((_, at) => at % Math.ceil(items.length / most) === 0);
