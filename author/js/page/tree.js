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

/** @param {Element} element */
const shownText = element => tidy(textOf(element, SEEN));

/** @param {Element} element */
const ownText = element => tidy(textOf(element, { own: true }));

/** What a build tool made up: a long number, or letters and digits in a jumble. @param {string} name */
const isMadeUp = name =>
  /^(css|sc|jsx|svelte|emotion|astro)-|^_|\d{3}|\d[a-z]+\d|[a-z]\d+[a-z]{2}|_[\w-]*(\d|[a-z][A-Z]{2})[\w-]*$/.test(name) &&
  !/__[a-z-]+$/.test(name);

/** What tells a record's state or place, and not its kind. @param {string} name */
const isPassing = name =>
  /(^|[-_])(odd|even|first|last|active|selected|current|hover|focus|open|visible|hidden|loaded|alt)($|[-_])|^(is|has|ng|type|status|tag|category)-|^(row|item|post|r|a)[-_]?\d+$/i.test(name);

/** What only lays out, and changes with any new design. @param {string} name */
const isLayout = name =>
  /^(col|[mp][trblxyse]?|[wh]|d|gap|text|bg|font|flex|grid|items|justify|border|rounded|shadow|align|block|inline|relative|absolute|float|pull|space|leading|truncate)(-|$)|[:[/]/.test(name);

/** @param {Element} element */
const lastingClasses = element => [...element.classList].filter(name => !isPassing(name));

/** @param {Element} element */
const signatureOf = element => [element.localName, ...lastingClasses(element).sort()].join('.');

/** @param {Element} one @param {Element} other */
function areAlike(one, other) {
  if (one.localName !== other.localName) return false;
  const [ours, theirs] = [lastingClasses(one), lastingClasses(other)];
  return ours.length + theirs.length === 0 || ours.some(name => theirs.includes(name));
}

/** The tags of its children, but for a list that it holds. @param {Element} element */
const buildOf = element => String([...element.children].filter(child => !child.matches('ul, ol')).map(child => child.localName));

/** Alike by their names, whatever their layout. @param {Element} one @param {Element} other */
function areKin(one, other) {
  const [ours, theirs] = [one, other].map(element => lastingClasses(element).filter(name => !isLayout(name)));
  return one.localName === other.localName && (ours.length + theirs.length === 0 || ours.some(name => theirs.includes(name)));
}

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
