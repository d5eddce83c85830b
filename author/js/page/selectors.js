// Selectors for an element. The cost of each says how soon another page, or a new design, is likely to break it.

/** `rank` is 0 for a name, 1 for tags alone and 2 for a position. @typedef {{ css: string, cost: number, rank: number }} Selector */

const NAMING_ATTRIBUTES = /^(itemprop|itemtype|property|slot|part|rel|role|data-(testid|test|field|label|qa|title|column|col|th))$/;
const TELLING_TAGS = /^(a|article|dd|dl|dt|figure|figcaption|h[1-6]|img|li|main|ol|summary|table|tbody|time|tr|ul)$|-/;
const POSITION_COST = 6;
/** A record that leads nowhere has plain text in place of its link. */
const LINK_OR_TEXT = ':is(a, span, b, strong)';

/** Ways to name `element` by itself. @param {Element} element @returns {Selector[]} */
function descriptors(element) {
  const tag = CSS.escape(element.localName);
  const ways = [{ css: tag, cost: TELLING_TAGS.test(tag) ? 2.5 : 4, rank: /^(h[1-6]|time|img|summary)$/.test(tag) ? 0 : 1 }];
  const [classes, start] = [lastingClasses(element), tag === 'div' || tag === 'span' ? '' : tag];
  classes.slice(0, 8).forEach((name, at) => {
    ways.push({ css: `${start}.${CSS.escape(name)}`, cost: (isMadeUp(name) ? 5 : isLayout(name) ? 3.5 : 2) + at / 10, rank: 0 });
  });
  const telling = classes.find(name => !isMadeUp(name) && !isLayout(name));
  if (start && telling) ways.push({ css: `.${CSS.escape(telling)}`, cost: 3.4, rank: 0 });
  if (classes.length > 1) ways.push({ css: start + classes.slice(0, 8).map(name => `.${CSS.escape(name)}`).join(''), cost: 5.5, rank: 0 });
  for (const { name, value } of element.attributes) {
    if (NAMING_ATTRIBUTES.test(name) && /^[^\d]{1,60}$/.test(value)) ways.push({ css: `[${name}=${JSON.stringify(value)}]`, cost: 1.5, rank: 0 });
    else if (/^data-[a-z-]+$/.test(name) && !/^data-(v|astro|reactid)\b/.test(name)) ways.push({ css: `${tag}[${name}]`, cost: 3, rank: 0 });
  }
  return ways;
}

/** @param {Element} element @returns {Selector[]} */
function scopeDescriptors(element) {
  const { id } = element;
  return [...descriptors(element), ...(id && !/\d/.test(id) ? [{ css: `#${CSS.escape(id)}`, cost: 1.5, rank: 0 }] : [])];
}

/** The first of its kind is taken to be first everywhere. @param {Element} element @param {boolean} [fromEnd] */
function byPosition(element, fromEnd) {
  const kin = siblingsOf(element).filter(other => other.localName === element.localName);
  const at = kin.indexOf(element);
  return `${CSS.escape(element.localName)}:${fromEnd && at ? `nth-last-of-type(${kin.length - at})` : `nth-of-type(${at + 1})`}`;
}

/** Selectors that find `element` below `base`. @param {Element} base @param {Element} element @returns {Selector[]} */
function fieldSelectors(base, element) {
  if (base === element) return [{ css: '', cost: 0, rank: 0 }];
  const root = element.getRootNode();
  if (root instanceof ShadowRoot && holds(base, root.host)) {
    const hosts = fieldSelectors(base, root.host).sort((a, b) => a.cost - b.cost).filter(({ css }) => all(base, css).length === 1);
    const inner = selectorsBelow(':host', ancestors(element, root.host), element);
    return hosts.slice(0, 1).flatMap(host => inner.map(way => ({ ...way, css: `${host.css} >>> ${way.css}` })));
  }
  return selectorsBelow(':scope', ancestors(element, base), element);
}

/** @param {string} top @param {Element[]} chain @param {Element} element @returns {Selector[]} */
function selectorsBelow(top, chain, element) {
  const own = descriptors(element);
  const ways = [...own];
  const path = [element, ...chain].reverse();
  for (const [depth, above] of chain.slice(0, 4).entries()) {
    for (const scope of descriptors(above).filter(({ rank }) => rank === 0).sort((a, b) => a.cost - b.cost).slice(0, 3)) {
      const rank = depth ? 1 : 0;
      ways.push(...own.slice(0, 3).map(way => ({ css: `${scope.css} ${way.css}`, cost: scope.cost + way.cost / 2 + 1, rank: Math.min(rank, way.rank) })));
      if (!depth) ways.push({ css: `${scope.css} > ${own[0].css}`, cost: scope.cost + own[0].cost / 2 + 1.5, rank: 0 });
      for (const fromEnd of [false, true]) {
        const steps = path.slice(-depth - 1).map(at => byPosition(at, fromEnd));
        ways.push({ css: [scope.css, ...steps].join(' > '), cost: scope.cost + POSITION_COST + depth, rank: 2 });
      }
    }
  }
  const tags = path.map(at => CSS.escape(at.localName));
  ways.push(...own.map(way => ({ css: [top, ...tags.slice(0, -1), way.css].join(' > '), cost: way.cost + 2 + chain.length, rank: way.rank })));
  for (const fromEnd of [false, true]) {
    ways.push({ css: [top, ...path.map(at => byPosition(at, fromEnd))].join(' > '), cost: 3 + POSITION_COST + chain.length, rank: 2 });
  }
  if (element.localName === 'a' && path.length <= 4) {
    const place = `:nth-child(${siblingsOf(element).indexOf(element) + 1})`;
    ways.push({ css: [top, ...path.slice(0, -1).map(at => byPosition(at)), LINK_OR_TEXT + place].join(' > '), cost: 5 + POSITION_COST + chain.length, rank: 2 });
  }
  // Where a record lacks one of several like elements, this gives nothing, and not its neighbour.
  const kin = siblingsOf(element).filter(other => other.localName === element.localName);
  const placed = kin.some(other => other !== element && signatureOf(other) === signatureOf(element)) ? ways.filter(way => way.rank === 2 && way.css.endsWith(byPosition(element))) : [];
  ways.push(...placed.map(way => ({ ...way, css: `${way.css}:nth-last-of-type(${kin.length - kin.indexOf(element)})`, cost: way.cost + 1 })));
  return [...new Map(ways.map(way => [way.css, way])).values()];
}

/** The selector of this one element. @param {Element} element @returns {string} */
function exactSelector(element) {
  const [root, parent] = [element.getRootNode(), element.parentElement];
  const prefix = root instanceof ShadowRoot ? `${exactSelector(root.host)} >>> ` : '';
  const named = scopeDescriptors(element).sort((a, b) => a.cost - b.cost).find(({ css }) => all(root, css).length === 1);
  if (named) return prefix + named.css;
  return parent ? `${exactSelector(parent)} > ${byPosition(element)}` : `${prefix}:host > ${byPosition(element)}`;
}

/** The same for a locator, which enters shadow roots by itself. @param {Element} element */
const locatorOf = element => exactSelector(element).replaceAll(' >>> :host > ', ' > ').replaceAll(' >>> ', ' ');

/** Selectors that find `record`, and perhaps its like. A record's own class may be a state that others lack. @param {Element} record */
function recordSelectors(record) {
  const root = record.getRootNode();
  const host = root instanceof ShadowRoot ? root.host : undefined;
  const [own, chain] = [descriptors(record), ancestors(record, host)];
  const ways = own.map(way => ({ css: way.css, cost: way.cost + 3 }));
  chain.slice(0, 8).forEach((above, depth) => {
    const between = chain.slice(0, depth).reverse().map(at => `${CSS.escape(at.localName)} > `);
    for (const scope of scopeDescriptors(above)) {
      const cost = scope.cost + (scope.rank ? 2 : 0) + depth / 2;
      ways.push(...own.map((way, at) => ({ css: `${scope.css} > ${between.join('')}${way.css}`, cost: cost + (at ? way.cost : 1) })));
      ways.push(...own.map((way, at) => ({ css: `${scope.css} ${way.css}`, cost: cost + way.cost + (at ? 0.5 : 2) })));
      for (const parent of depth ? descriptors(chain[0]).slice(0, 3) : []) {
        ways.push({ css: `${scope.css} ${parent.css} > ${own[0].css}`, cost: cost + parent.cost + 1 });
      }
    }
  });
  return ways.map(way => ({ ...way, css: (host ? `${exactSelector(host)} >>> ` : '') + way.css })).sort((a, b) => a.cost - b.cost);
}
