// Selectors for an element. The cost of each says how soon a change to the site is likely to break it.

/** @typedef {{ css: string, cost: number }} Selector */

const NAMING_ATTRIBUTES = [
  'itemprop',
  'itemtype',
  'data-testid',
  'data-test',
  'data-field',
  'data-label',
  'data-qa',
  'role',
];
const TELLING_TAGS = /^(a|article|dd|dl|dt|figure|h[1-6]|img|li|main|ol|table|tbody|time|tr|ul)$/;
const DATA_ROW = 'tr:has(> td)';
const POSITION_COST = 6;

/** What a build tool made up: a long number, or letters and digits in a jumble. @param {string} name */
const isMadeUp = name =>
  /^(css|sc|jsx|svelte|emotion)-|^_|\d{3}|\d[a-z]+\d|[a-z]\d+[a-z]{2}|__[\w-]*(\d|[a-z][A-Z]{2})/i.test(name) &&
  !/__[a-z-]+$/.test(name);

/** What tells a record's state or place, and not its kind. @param {string} name */
const isPassing = name =>
  /(^|[-_])(odd|even|first|last|active|selected|current|hover|focus|open|visible|loaded|alt)($|[-_])|^(is|has|ng)-|^(row|item|r)[-_]?\d+$|[:[/]/i.test(
    name,
  );

/** What only lays out, and changes with any new design. @param {string} name */
const isLayout = name =>
  /^(col|[mp][trblxyse]?|[wh]|d|gap|text|bg|font|flex|grid|items|justify|border|rounded|shadow|align)(-|$)/.test(name);

/** @param {Element} element */
const lastingClasses = element => [...element.classList].filter(name => !isMadeUp(name) && !isPassing(name));

/** Ways to name `element` by itself. @param {Element} element @returns {Selector[]} */
function descriptors(element) {
  const tag = CSS.escape(element.localName);
  const ways = [{ css: tag, cost: TELLING_TAGS.test(tag) ? 2.5 : 4 }];
  if (element.matches(DATA_ROW)) ways.push({ css: DATA_ROW, cost: 3.5 });
  for (const name of lastingClasses(element).slice(0, 6)) {
    ways.push({
      css: `${tag === 'div' || tag === 'span' ? '' : tag}.${CSS.escape(name)}`,
      cost: isLayout(name) ? 3.5 : 2,
    });
  }
  for (const { name, value } of element.attributes) {
    if (NAMING_ATTRIBUTES.includes(name) && !/\d/.test(value)) {
      ways.push({ css: `[${name}=${JSON.stringify(value)}]`, cost: 1 });
    } else if (/^data-[a-z-]+$/.test(name) && !/^data-(v|astro|reactid)\b/.test(name)) {
      ways.push({ css: `${tag}[${name}]`, cost: 2.2 });
    }
  }
  return ways;
}

/** @param {Element} element @returns {Selector[]} */
function scopeDescriptors(element) {
  const { id } = element;
  return [...descriptors(element), ...(id && !isMadeUp(id) ? [{ css: `#${CSS.escape(id)}`, cost: 1.5 }] : [])];
}

/** The ancestors of `element` that are below `top`, the nearest first. @param {Element} element @param {Element} top */
function ancestors(element, top = document.documentElement) {
  const chain = [];
  for (let at = element.parentElement; at && at !== top && top.contains(at); at = at.parentElement) chain.push(at);
  return chain;
}

/** @param {Element} element */
function byPosition(element) {
  const isCell = element.matches('td, th');
  const kin = [...(element.parentElement?.children ?? [])].filter(
    other => isCell || other.localName === element.localName,
  );
  const place = kin.length > 1 ? `:nth-${isCell ? 'child' : 'of-type'}(${kin.indexOf(element) + 1})` : '';
  return CSS.escape(element.localName) + place;
}

/** Selectors for which `base.querySelector` gives `element`. @param {Element} base @param {Element} element */
function fieldSelectors(base, element) {
  if (base === element) return [{ css: '', cost: 0 }];
  const [own, chain] = [descriptors(element), ancestors(element, base)];
  const cell = [element, ...chain].findLast(at => at.matches('td, th') && at.parentElement === base);
  // In a row, a bare tag would also find another column's.
  const ways = own.filter(({ css }) => !cell || css !== element.localName);
  for (const above of chain.slice(0, 5)) {
    const scopes = above === cell ? [{ css: byPosition(cell), cost: 3 }] : descriptors(above).filter(() => !cell);
    for (const scope of scopes)
      ways.push(...own.map(way => ({ css: `${scope.css} ${way.css}`, cost: scope.cost + way.cost / 2 + 1 })));
  }
  if (element === cell) ways.push({ css: `:scope > :nth-child(${/** @type {any} */ (cell).cellIndex + 1})`, cost: 5 });
  ways.push({
    css: element === cell ? byPosition(cell) : `:scope > ${[element, ...chain].reverse().map(byPosition).join(' > ')}`,
    cost: element === cell ? 3 : POSITION_COST + chain.length,
  });
  return ways.filter(({ css }) => base.querySelector(css) === element);
}

/** Selectors that find `record`, and perhaps its like. @param {Element} record @returns {Selector[]} */
function recordSelectors(record) {
  const [own, chain] = [descriptors(record), ancestors(record)];
  const ways = [...own];
  chain.slice(0, 10).forEach((above, depth) => {
    const between = chain.slice(0, depth).reverse();
    for (const scope of scopeDescriptors(above)) {
      const paths = [
        [' ', 0],
        [` > ${between.map(at => `${CSS.escape(at.localName)} > `).join('')}`, 0.2 + depth / 2],
      ];
      if (depth)
        paths.push(
          [` ${CSS.escape(chain[0].localName)} > `, 0.6],
          [` > ${between.map(at => `${byPosition(at)} > `).join('')}`, POSITION_COST + depth],
        );
      for (const [path, cost] of paths) {
        ways.push(
          ...own.map(way => ({ css: `${scope.css}${path}${way.css}`, cost: way.cost + scope.cost / 2 + Number(cost) })),
        );
      }
    }
  });
  const exact = [record, ...chain].reverse().map(byPosition).join(' > ');
  return [...ways, { css: exact, cost: 50 }, { css: exact.replace(/:nth-[\w-]+\(\d+\)$/, ''), cost: 40 }];
}
