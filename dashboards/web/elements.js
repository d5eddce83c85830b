// What every page is built from. Text only ever becomes a text node.

/** @typedef {Node | string | number | false | null | undefined | any[]} Child An array holds further children. */

const main = /** @type {HTMLElement} */ (document.querySelector('main'));

/** What the page was written with. @returns {any} */
const pageData = () => JSON.parse(document.getElementById('data')?.textContent ?? 'null');

/** @param {Child[]} children @returns {(Node | string)[]} */
const nodesOf = children =>
  children.flatMap(child =>
    Array.isArray(child) ? nodesOf(child) : child instanceof Node ? child : child || child === 0 ? String(child) : [],
  );

/**
 * @param {string} name A tag, and its classes after dots.
 * @param {Record<string, any> | Child} [first] Attributes and listeners, or the first child.
 * @param {Child[]} children
 * @returns {any}
 */
function h(name, first, ...children) {
  const [tag, ...classes] = name.split('.');
  const element = /^(svg|path)$/.test(tag)
    ? document.createElementNS('http://www.w3.org/2000/svg', tag)
    : document.createElement(tag);
  if (classes.length) element.setAttribute('class', classes.join(' '));
  if (first?.constructor !== Object) children.unshift(/** @type {Child} */ (first));
  else {
    for (const [key, value] of Object.entries(/** @type {object} */ (first))) {
      if (typeof value === 'function') element.addEventListener(key.slice(2), value);
      else if (value !== undefined && value !== false) element.setAttribute(key, value === true ? '' : value);
    }
  }
  element.append(...nodesOf(children));
  return element;
}

/** A click is lost if its element is replaced between the press and the release, so redrawing waits for that. */
const held = { since: 0, fills: /** @type {Map<Element, Child[]>} */ (new Map()) };
const LONGEST_PRESS_MS = 5000;

addEventListener('pointerdown', () => (held.since = Date.now()), true);
addEventListener('keydown', event => event.key === ' ' && !isTyping(event) && (held.since = Date.now()), true);
for (const type of ['pointerup', 'pointercancel', 'keyup', 'change', 'blur']) {
  addEventListener(type, event => (type !== 'blur' || event.target === window) && release(), true);
}

/** @param {Event} event */
const isTyping = ({ target }) => target instanceof Element && target.matches('input, textarea');

function release() {
  held.since = 0;
  setTimeout(() => held.since || held.fills.forEach((children, parent) => fill(parent, children)));
}

/** Replaces what `parent` holds, and keeps the keyboard's place. @param {Element} parent @param {Child[]} children */
function fill(parent, ...children) {
  if (Date.now() - held.since < LONGEST_PRESS_MS && parent.hasChildNodes()) return void held.fills.set(parent, children);
  held.fills.delete(parent);
  const fresh = h('div', children);
  if (fresh.innerHTML === parent.innerHTML) return;
  const controls = () => [.../** @type {NodeListOf<HTMLElement>} */ (parent.querySelectorAll('a, button'))];
  /** @param {HTMLElement} control */
  const identity = control => control.dataset.key ?? control.getAttribute('href') ?? control.textContent;
  const focused = controls().find(control => control === document.activeElement);
  const scrolled = [...parent.querySelectorAll('.scroll, .tree')].map(box => [box.scrollLeft, box.scrollTop]);
  parent.replaceChildren(...fresh.childNodes);
  parent
    .querySelectorAll('.scroll, .tree')
    .forEach((box, at) => scrolled[at] && box.scrollTo(scrolled[at][0], scrolled[at][1]));
  if (focused)
    controls()
      .find(control => identity(control) === identity(focused))
      ?.focus({ preventScroll: true });
}

/** @param {number} number */
const count = number => number.toLocaleString('en');

/** @param {number} number @param {string} thing */
const several = (number, thing) => `${count(number)} ${thing}${number === 1 ? '' : 's'}`;

/** @param {number | null | undefined} ms */
function lasting(ms) {
  if (ms == null) return '–';
  if (ms < 1000) return `${ms < 10 && ms % 1 ? ms.toFixed(1) : Math.round(ms)} ms`;
  if (ms < 60_000) return `${+(ms / 1000).toFixed(ms < 10_000 ? 2 : 0)} s`;
  const minutes = Math.floor(ms / 60_000);
  return minutes < 60
    ? `${minutes} min ${Math.floor(ms / 1000) % 60} s`
    : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** @param {number | string} time */
const dated = time => new Date(time).toLocaleString([], { dateStyle: 'medium', timeStyle: 'short' });

/** From now, with the date as its tooltip. @param {number | null | undefined} time */
function when(time) {
  if (time == null) return '–';
  const seconds = Math.round((time - Date.now()) / 1000);
  const units = /** @type {const} */ ([['day', 86_400], ['hour', 3600], ['minute', 60], ['second', 1]]);
  const [unit, length] = units.find(([, length]) => Math.abs(seconds) >= length) ?? units[3];
  const words = new Intl.RelativeTimeFormat('en', { style: 'short' }).format(Math.round(seconds / length), unit);
  return h('time', { title: new Date(time).toLocaleString() }, seconds ? words : 'now');
}

/** @param {string} status @param {Child} [label] */
const badge = (status, label = status) => h(`span.badge.tone.${status.replace(' ', '-')}`, label);

/** @param {Child} text */
const dim = text => h('span.dim', text);

/** One line, with the rest as its tooltip. @param {string} text @param {string} [classes] */
const clipped = (text, classes = '') => h(`span.clip${classes}`, { title: text }, text);

/** Longer text gives way to the other columns, and shorter text stays whole. */
const SHORT_CELL_CHARS = 32;

/** A value in a table, as wide as there is room for. @param {string} text @param {string} [classes] */
const cellOf = (text, classes = '') => h(`span.cell${text.length > SHORT_CELL_CHARS ? '.long' : ''}${classes}`, { title: text }, text);

/** @param {Child} title @param {Child} aside @param {Child[]} children */
const card = (title, aside, ...children) => h('section.card', h('div.row', h('h2.grow', title), aside), children);

/**
 * On a narrow screen each row becomes a block, in which every cell has its heading beside it.
 * @param {Child[]} headings
 * @param {Child[][]} rows A cell that is a `td` stays as it is.
 * @param {Child} [ifEmpty]
 */
function table(headings, rows, ifEmpty) {
  if (!rows.length) return h('p.dim', ifEmpty);
  const heads = headings.map(heading => h('th', { scope: 'col' }, heading));
  /** @param {Child[]} cells */
  function row(cells) {
    let at = 0;
    const labelled = cells.map(content => {
      const cell = content instanceof HTMLTableCellElement ? content : h('td', content);
      cell.dataset.label ??= (heads[at]?.querySelector('b') ?? heads[at])?.textContent;
      at += cell.colSpan;
      return cell;
    });
    return h('tr', labelled);
  }
  const body = h('tbody', rows.map(row));
  return h('div.scroll', h(heads.length > 2 ? 'table.stacks' : 'table', h('thead', h('tr', heads)), body));
}

/** @param {([string, Child, Child?] | false)[]} entries Each a name, its value and a remark. */
const figures = entries =>
  h(
    'dl.figures',
    entries.map(
      entry => entry && h('div.card', h('dt', entry[0]), h('dd', entry[1], entry[2] && [' ', h('small', entry[2])])),
    ),
  );

/** @param {number} total @param {[string, number][]} parts Each a status and its number. */
const meter = (total, parts) =>
  h(
    'div.meter',
    { role: 'img', 'aria-label': parts.map(([status, part]) => `${part} of ${total} ${status}`).join(', ') },
    parts.map(([status, part]) => h(`i.tone.${status}`, { style: `width:${(100 * part) / (total || 1)}%` })),
  );
