// Writes the script for a recipe. Whatever came from the page goes in as a string or a pattern.

const MOST_PAGES = 200;

/** @param {string} text */
const quoted = text => `'${JSON.stringify(text).slice(1, -1).replaceAll('\\"', '"').replaceAll("'", "\\'")}'`;

/** @param {string} name */
const isPlain = name => /^[a-z$][\w$]*$/i.test(name);

/** @param {any} field */
function valueOf({ css, after, attribute, own, pattern }) {
  let element = after ? `following(record, ${quoted(after)})` : 'record';
  if (css) element += `${after ? '?' : ''}.querySelector(${quoted(css)})`;
  const dot = element === 'record' ? '.' : '?.';
  let value = `${own ? 'ownText' : 'text'}(${element})`;
  if (attribute === 'href' || attribute === 'src') value = `tidy(${element}${dot}${attribute})`;
  else if (attribute) value = `tidy(${element}${dot}getAttribute(${quoted(attribute)}))`;
  return pattern ? `${value}.match(${new RegExp(pattern)})?.[1] ?? ''` : value;
}

/** @param {any} recipe */
function readerOf({ record, start, fields, required, onlyVisible }) {
  /** @param {(field: any) => unknown} test @param {string[]} lines */
  const ifAny = (test, ...lines) => (fields.some(test) ? lines : []);
  const has = (/** @type {string} */ name) => (isPlain(name) ? `row.${name}` : `row[${quoted(name)}]`);
  return [
    `const records = page.locator(${quoted(record)});`,
    'const read = () => records.evaluateAll(found => {',
    String.raw`  const tidy = value => (value ?? '').replace(/\s+/g, ' ').trim();`,
    ...ifAny(
      field => !field.own && !field.attribute,
      '  const text = element => tidy(element?.innerText ?? element?.textContent);',
    ),
    ...ifAny(
      field => field.own,
      "  const ownText = element => tidy([...(element?.childNodes ?? [])].map(node => (node.nodeType === 3 ? node.data : '')).join(''));",
    ),
    ...ifAny(
      field => field.after,
      '  const following = (element, selector) => {',
      `    while ((element = element.nextElementSibling) && !element.matches(${quoted(start)})) {`,
      '      if (element.matches(selector)) return element;',
      '    }',
      '  };',
    ),
    `  return found${onlyVisible ? '.filter(record => record.checkVisibility())' : ''}.map(record => ({`,
    ...fields.map(
      (/** @type {any} */ field) =>
        `    ${isPlain(field.name) ? field.name : `[${quoted(field.name)}]`}: ${valueOf(field)},`,
    ),
    `  }))${required.length ? `.filter(row => ${required.map(has).join(' && ')})` : ''};`,
    '});',
    '',
  ];
}

/** @param {any} next @param {string} waiting */
function pagerOf({ css, text, url }, waiting) {
  const exactly =
    text && new RegExp(String.raw`^\s*${text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&').replaceAll(' ', '\\s*')}\s*$`, 'i');
  const turning = url
    ? [
        "  const url = await next.evaluateAll(links => links[0]?.href?.split('#')[0]);",
        '  if (!url || seen.has(url)) return rows;',
        '  seen.add(url);',
        '  const response = await page.goto(url);',
        '  if (response && !response.ok()) throw new Error(`${url} answered ${response.status()}`);',
      ]
    : [
        "  if (!(await next.evaluateAll(([control]) => control?.checkVisibility() && !control.closest(':disabled, .disabled, [aria-disabled=true]')))) return rows;",
        '  await next.click();',
        '  await expect.poll(read, { timeout: 15_000 }).not.toEqual(shown);',
      ];
  return [
    `const next = page.locator(${quoted(css)}${exactly ? `, { hasText: ${exactly} }` : ''}).first();`,
    `const rows = []${url ? ', seen = new Set([page.url()])' : ''};`,
    `for (let pages = 0; pages < ${MOST_PAGES}; pages++) {`,
    `  ${waiting}`,
    ...(url ? ['  rows.push(...(await read()));'] : ['  const shown = await read();', '  rows.push(...shown);']),
    ...turning,
    '}',
    `throw new Error('the list has over ${MOST_PAGES} pages; raise that number in this script');`,
  ];
}

/** @param {any} recipe @param {any} next */
export function scriptFor(recipe, next) {
  const waiting = recipe.onlyVisible
    ? 'await records.filter({ visible: true }).first().waitFor();'
    : "await records.first().waitFor({ state: 'attached' });";
  return [...readerOf(recipe), ...(next ? pagerOf(next, waiting) : [waiting, 'return read();']), ''].join('\n');
}
