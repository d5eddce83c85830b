/**
 * Where a value stands in a record, and how it is read. This file is also a part of every saved script.
 * @typedef {object} Field
 * @property {string} [css] Below the record, its cell or its sibling. ` >>> ` enters a shadow root.
 * @property {number} [column] Of a table, from 0, with spans counted.
 * @property {string} [heading] That column's, which finds it in a table that has another order.
 * @property {string} [after] A later sibling of the record, as a `dd` follows its `dt`.
 * @property {number} [step] Which of those, from 0.
 * @property {string} [above] The nearest such element before the record, as a heading is.
 * @property {string} [label] The text of the element before it.
 * @property {string} [prefix] How the bare text before it ends.
 * @property {string} [opening] The text of its first child, which labels the rest.
 * @property {string} [unit] How the word after it starts.
 * @property {string} [attribute]
 * @property {boolean} [isLazy] A picture that is not loaded yet has its address in another attribute.
 * @property {boolean} [marks] Footnote marks and "Read more" links count as its text.
 * @property {'upper' | 'lower'} [letters] The case that the page's styles give it.
 * @property {boolean} [isAddress] The attribute is made absolute.
 * @property {boolean} [own] Its text, without that of its children.
 * @property {'before' | 'after'} [beside] The bare text on that side of it, in its line.
 * @property {number | 'any'} [line] One of the lines that `<br>` makes, or of the columns in a `<pre>`.
 * @property {string} [pattern] The value is its first group.
 * @property {string} [hidden] What the page's styles hide.
 * @property {string} [struck] What they strike out.
 * @property {boolean} [apart] Each child stands apart, as a word.
 * @property {boolean} [styled] The browser is asked about those three.
 * @property {boolean} [orHidden] Where nothing is shown, what is collapsed counts.
 * @property {boolean} [deep] Its text may be in shadow roots.
 */
/**
 * @typedef {object} List
 * @property {string} record
 * @property {Record<string, Field>} fields
 * @property {string} [start] Tells a record from its siblings and from what it holds.
 * @property {boolean} [nests] Records hold records.
 * @property {string} [headings] Those of the tables that count.
 * @property {string[]} [required] What lacks one of these is no record.
 */

/** @param {List} list @returns {Record<string, string>[]} */
function rowsOf(list) {
  const rows = recordsOf(list).map((record, at) => {
    const values = Object.entries(list.fields).map(([name, field]) => {
      const found = [...new Set(hitsOf(record, list, field).map(hit => hit.value))];
      if (found.length > 1) throw new Error(`record ${at + 1} has several values for ${name}: ${found.join(' | ')}`);
      return [name, found[0] ?? ''];
    });
    return Object.fromEntries(values);
  });
  const own = Object.keys(list.fields).filter(name => !list.fields[name].above);
  return rows.filter(row => own.some(name => row[name]) && (list.required ?? []).every(name => row[name]));
}

/** @param {Pick<List, 'record' | 'headings'>} list */
function recordsOf({ record, headings }) {
  return all(document, record).filter(found => headings === undefined || headingsOf(found) === headings);
}

/** @param {any} base @param {string | undefined} css @returns {Element[]} */
function all(base, css) {
  const [own, ...inner] = (css ?? '').split(' >>> ');
  const found = own ? [...base.querySelectorAll(own)] : [base];
  return inner.length ? found.flatMap(host => (host.shadowRoot ? all(host.shadowRoot, inner.join(' >>> ')) : [])) : found;
}

/** @param {Element} record @param {Partial<List>} list @param {Field} field */
function hitsOf(record, list, field) {
  const hits = basesOf(record, list, field).flatMap(base =>
    all(base, field.css).flatMap(element => {
      const path = /** @type {Element[]} */ ([]);
      for (let at = /** @type {any} */ (element); at && at !== record; at = at.parentElement ?? at.parentNode?.host) {
        path.push(at);
        if (at === base) break;
      }
      const before = element.previousElementSibling;
      if (field.label && (!before || tidy(textOf(before, {})) !== field.label)) return [];
      if ((field.prefix && !wordsBeside(element, 'previousSibling').endsWith(field.prefix)) || (field.unit && !wordsBeside(element, 'nextSibling').startsWith(field.unit))) return [];
      if (field.opening && tidy(element.firstElementChild?.textContent) !== field.opening) return [];
      if (path.some(at => isStruck(at, field) || (list.nests && list.start && at.matches(list.start)))) return [];
      return valuesOf(element, field).map(value => ({ element, value, isShown: !path.some(at => isHidden(at, field)) }));
    }),
  );
  return field.orHidden && !hits.some(hit => hit.isShown) ? hits : hits.filter(hit => hit.isShown);
}

/** @param {Element} record @param {Partial<List>} list @param {Field} field @returns {Element[]} */
function basesOf(record, { start = '' }, { column, heading, after, step, above }) {
  if (column !== undefined) {
    const titles = heading ? headingsOf(record).split('|') : [];
    const cell = cellsOf(record)[heading && titles.includes(heading) ? titles.indexOf(heading) : column];
    return cell ? [cell] : [];
  }
  const found = [];
  if (after) {
    for (let at = record.nextElementSibling; at && !at.matches(start); at = at.nextElementSibling) found.push(at);
    return found.filter(sibling => sibling.matches(after)).filter((_, at) => step === undefined || at === step);
  }
  for (let at = /** @type {Element | null} */ (record); above && at; at = at.parentElement) {
    for (let other = at.previousElementSibling; other; other = other.previousElementSibling) {
      const heading = other.matches(above) ? other : all(other, above).at(-1);
      if (heading) return [heading];
    }
  }
  return above ? [] : [record];
}

/** @param {Element} element @param {Field} field */
function valuesOf(element, field) {
  const { attribute, isLazy, isAddress, beside, line, pattern, letters } = field;
  const names = [...(isLazy ? ['data-src', 'data-lazy-src', 'data-original'] : []), attribute ?? ''];
  const text = attribute ? (names.map(name => element.getAttribute(name)).find(Boolean) ?? '') : beside ? textBeside(element, beside) : textOf(element, field);
  const lines = (line === undefined ? [text] : text.split('\0')).map(tidy).filter(Boolean);
  const chosen = typeof line === 'number' ? [lines.at(line) ?? ''] : lines;
  const values = chosen.map(value => (pattern ? (new RegExp(pattern, 'u').exec(value)?.[1] ?? '') : value));
  const cased = values.filter(Boolean).map(value => (letters === 'upper' ? value.toUpperCase() : letters ? value.toLowerCase() : value));
  return cased.map(value => (isAddress ? new URL(value, element.baseURI).href : value));
}

/** With a NUL for each `<br>`. @param {any} element @param {Field} field @returns {string} */
function textOf(element, field) {
  const nodes = (field.deep && (element.shadowRoot?.childNodes ?? element.assignedNodes?.({ flatten: true }))) || element.childNodes;
  const parts = [...nodes].map(node => {
    // Without the children, the commas between them are no text either.
    if (field.own && node.previousSibling?.nodeType === 1 && node.nextSibling?.nodeType === 1 && /^\s*[,|·•/]\s*$/.test(node.nodeValue ?? '')) return ' ';
    if (node.nodeType !== 1) return node.nodeType === 3 ? node.nodeValue : '';
    if (node.localName === 'br') return '\0';
    if (field.own || isStruck(node, field) || isHidden(node, field) || (!field.marks && isMark(node))) return '';
    // Raised digits after a number are its cents, or else no part of it.
    if (node.localName === 'sup' && /^\d+$/.test(node.textContent) && /\d$/.test(node.previousSibling?.textContent ?? '')) {
      return (node.textContent.length === 2 && /[$€£¥₹]/.test(element.textContent) ? '.' : ' ') + node.textContent;
    }
    const isBlock = field.styled
      ? once(lookOf, node).isBlock
      : field.apart || /^(address|article|blockquote|d[dlt]|div|h[1-6r]|li|[ou]l|p|pre|section|t[dhr])$/.test(node.localName);
    return isBlock ? ` ${textOf(node, field)} ` : textOf(node, field);
  });
  return parts.join('');
}

/** @param {Element} element */
function isMark(element) {
  if (element.localName === 'sup') return /^\[.{1,20}\]$/.test(tidy(element.textContent));
  return element.localName === 'a' && /^\P{L}*((read )?more|continue reading)\P{L}*$/iu.test(tidy(element.textContent));
}

/** @param {Element} element @param {'previousSibling' | 'nextSibling'} side */
function wordsBeside(element, side) {
  let node = element[side];
  while (node && (node.nodeType === 8 || !tidy(node.textContent))) node = node[side];
  return tidy(node?.textContent);
}

/** With a NUL between columns. @param {Element} element @param {'before' | 'after'} side */
function textBeside(element, side) {
  const node = side === 'after' ? element.nextSibling : element.previousSibling;
  const text = node?.nodeType === 3 ? (node.nodeValue ?? '') : '';
  return element.closest('pre') ? (text.split('\n').at(side === 'after' ? 0 : -1) ?? '').replace(/\s{2,}|\t/g, '\0') : text;
}

/** @param {Element} element @param {Field} field */
function isStruck(element, { struck, styled }) {
  if (element.matches(`s, del, strike, [style*=line-through]${struck ? `, ${struck}` : ''}`)) return true;
  return Boolean(styled) && once(lookOf, element).isStruck;
}

/** @param {Element} element @param {Field} field */
function isHidden(element, { hidden, styled }) {
  if (element.matches(`script, style, noscript, template, svg, [hidden]${hidden ? `, ${hidden}` : ''}`)) return true;
  return Boolean(styled) && once(lookOf, element).isHidden;
}

/** @param {Element} element */
function lookOf(element) {
  const { display, visibility, position, clip, clipPath, width, textDecorationLine } = getComputedStyle(element);
  const isForScreenReaders = position === 'absolute' && (clip !== 'auto' || clipPath === 'inset(50%)' || width === '1px');
  const isInvisible = visibility === 'hidden' && getComputedStyle(element.parentElement ?? element).visibility !== 'hidden';
  // Letters that are drawn as a picture: an icon's name, or initials in place of a photograph.
  const isPicture = element.matches('[class*=material-icons], [class*=material-symbols]') || (element.matches('[class*=avatar i]') && /^\p{Lu}{1,2}$/u.test(tidy(element.textContent)));
  const isBlock = !/^(inline|contents|ruby)/.test(display);
  return { isBlock, isStruck: textDecorationLine.includes('line-through'), isHidden: display === 'none' || isForScreenReaders || isInvisible || isPicture };
}

/** A row's cells by column. One that spans rows is in each of them. @param {Element} row @returns {(Element | null)[]} */
function cellsOf(row) {
  return (row.parentElement && once(gridOf, row.parentElement).get(row)) ?? [];
}

/** @param {Element} section */
function gridOf(section) {
  /** @type {{ cell: Element | null, left: number }[]} */
  const open = [];
  return new Map([...section.children].map(row => {
    let column = 0;
    for (const cell of [...row.children].filter(child => /^t[dh]$/.test(child.localName))) {
      // Some tables keep the cells that a span covers, and hide them.
      const isCovered = open[column]?.left > 0 && cell.matches('[hidden], [style*="display: none"], [style*="display:none"]');
      if (isCovered) {
        column++;
        continue;
      }
      while (open[column]?.left > 0) column++;
      const [wide, high] = ['colspan', 'rowspan'].map(name => Math.min(Number(cell.getAttribute(name)) || 1, 1000));
      for (let part = 0; part < wide; part++) open[column++] = { cell: part ? null : cell, left: high };
    }
    return [row, open.map(span => (span.left-- > 0 ? span.cell : null))];
  }));
}

/** The page does not change while it is read. @template T @param {(element: Element) => T} compute @param {Element} element @returns {T} */
function once(compute, element) {
  const memory = (/** @type {any} */ (once).memory ??= new Map());
  const known = memory.get(compute) ?? memory.set(compute, new Map()).get(compute);
  return known.has(element) ? known.get(element) : known.set(element, compute(element)).get(element);
}

/** @param {Element} row */
function headingsOf(row) {
  const table = row.closest('table');
  return table ? once(titlesOf, table) : '';
}

/** @param {Element} table */
function titlesOf(table) {
  const head = table.querySelector(':scope > thead > tr, :scope > * > tr:first-child');
  const isHead = head && (head.parentElement?.localName === 'thead' || ![...head.children].some(cell => cell.localName === 'td'));
  return isHead ? [...head.children].map(cell => tidy(textOf(cell, {}))).join('|') : '';
}

/** @param {string | null | undefined} text */
function tidy(text) {
  return (text ?? '').replaceAll('\0', ' ').replace(/[\u200b\u00ad]/g, '').replace(/\s+/g, ' ').trim();
}
