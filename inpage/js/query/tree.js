// The document as locators see it: open shadow roots are part of it.

/** @typedef {Document | Element} Scope */
/** @typedef {{ text: string, exact?: boolean } | { source: string, flags: string }} TextPattern */

/** @param {Node} node @returns {Element | null} */
function parentOf(node) {
  const parent = node.parentNode;
  return parent instanceof ShadowRoot ? parent.host : parent instanceof Element ? parent : null;
}

/**
 * The parent in the rendered tree, where a slot holds what is assigned to it.
 * @param {Element} element
 */
const renderedParentOf = element => element.assignedSlot ?? parentOf(element);

/** @param {Element | null} element @param {string} selector */
function closestDeep(element, selector) {
  while (element && !element.matches(selector)) element = parentOf(element);
  return element;
}

/** @param {ParentNode[]} roots @param {string} selector */
const selectIn = (roots, selector) => roots.flatMap(root => [...root.querySelectorAll(selector)]);

/**
 * Without repeats, and with a host's own children before those of its shadow root.
 * @param {Element[]} elements
 */
function inDocumentOrder(elements) {
  const wanted = new Set(elements);
  if (wanted.size < 2) return [...wanted];
  const onPath = new Set();
  for (const element of wanted) {
    for (let at = /** @type {Element | null} */ (element); at && !onPath.has(at); at = parentOf(at)) onPath.add(at);
  }
  /** @type {Element[]} */
  const ordered = [];
  /** @param {Element} element */
  const visit = element => {
    if (wanted.has(element)) ordered.push(element);
    for (const child of childElementsOf(element)) if (onPath.has(child)) visit(child);
  };
  for (const element of onPath) if (!parentOf(element)) visit(element);
  return ordered;
}

/** @param {Scope} scope */
function childElementsOf(scope) {
  const children = [];
  for (const parent of [scope, /** @type {Element} */ (scope).shadowRoot]) {
    for (let child = parent?.firstElementChild; child; child = child.nextElementSibling) children.push(child);
  }
  return children;
}

/**
 * The nodes that are drawn inside an element.
 * @param {Element} element
 * @returns {Node[]}
 */
function renderedChildrenOf(element) {
  const assigned = element instanceof HTMLSlotElement ? element.assignedNodes() : [];
  if (assigned.length) return assigned;
  const own = [...element.childNodes].filter(child => !(/** @type {Element} */ (child).assignedSlot));
  return element.shadowRoot ? [...own, ...element.shadowRoot.childNodes] : own;
}

/**
 * The elements whose ids an attribute lists.
 * @param {Element} element
 * @param {string} attribute
 */
function referencedBy(element, attribute) {
  const ids = element.getAttribute(attribute);
  if (!ids) return [];
  const root = /** @type {Document} */ (element.getRootNode());
  return [...new Set(ids.split(/\s+/))].flatMap(id => root.getElementById?.(id) ?? []);
}

/**
 * Remembers a function's answers for one look at the page.
 * @type {Map<Function, Map<unknown, unknown>>}
 */
const remembered = new Map();

/**
 * @template K, V
 * @param {(key: K) => V} compute
 * @returns {(key: K) => V}
 */
function perLook(compute) {
  return key => {
    let answers = remembered.get(compute);
    if (!answers) remembered.set(compute, (answers = new Map()));
    if (!answers.has(key)) answers.set(key, compute(key));
    return /** @type {V} */ (answers.get(key));
  };
}

/** @param {string} text */
const squeeze = text =>
  text
    .replace(/[\u200b\u00ad]/g, '')
    .trim()
    .replace(/\s+/g, ' ');

/** @param {Element} element */
const holdsNoText = element =>
  ['script', 'noscript', 'style'].includes(element.localName) || !!document.head?.contains(element);

/** @param {Node} node @returns {node is HTMLInputElement} */
const isButtonInput = node => node instanceof HTMLInputElement && ['submit', 'button', 'reset'].includes(node.type);

/**
 * The text that text locators search.
 * @type {(node: Element | ShadowRoot) => string}
 */
const textOf = perLook(node => {
  if (node instanceof Element && holdsNoText(node)) return '';
  if (isButtonInput(node)) return node.value;
  let text = '';
  for (let child = node.firstChild; child; child = child.nextSibling) {
    if (child instanceof Text) text += child.data;
    else if (child instanceof Element) text += textOf(child);
  }
  return node instanceof Element && node.shadowRoot ? text + textOf(node.shadowRoot) : text;
});

/**
 * The runs of text between an element's children.
 * @param {Element} element
 */
function ownTextsOf(element) {
  if (isButtonInput(element)) return [element.value];
  const runs = [''];
  for (const child of element.childNodes) {
    if (child instanceof Text) runs[runs.length - 1] += child.data;
    else if (child instanceof Element) runs.push('');
  }
  return element.firstChild ? runs.filter(Boolean) : runs;
}

/**
 * @param {TextPattern} pattern
 * @param {(text: string) => string} tidy
 * @returns {(text: string) => boolean}
 */
function textTest(pattern, tidy = squeeze) {
  if ('source' in pattern) {
    const expression = new RegExp(pattern.source, pattern.flags);
    return text => text.search(expression) >= 0;
  }
  const wanted = tidy(pattern.text);
  const lower = wanted.toLowerCase();
  return pattern.exact ? text => tidy(text) === wanted : text => tidy(text).toLowerCase().includes(lower);
}

/** @param {Element} element */
const isRendered = element =>
  element.isConnected && element.checkVisibility() && getComputedStyle(element).visibility === 'visible';

/** @param {Node} node @returns {boolean} */
function isVisible(node) {
  if (!(node instanceof Element)) return node instanceof Text && hasArea(node);
  if (getComputedStyle(node).display === 'contents') return [...node.childNodes].some(isVisible);
  return isRendered(node) && hasArea(node);
}

/**
 * An element as a short piece of HTML, for messages.
 * @param {Element} element
 */
function preview(element) {
  /** @param {string} text @param {number} length */
  const cut = (text, length) => (text.length > length ? `${text.slice(0, length).toWellFormed()}…` : text);
  const attributes = [...element.attributes]
    .filter(({ name }) => name !== 'style')
    .sort((a, b) => Number(b.name === 'id') - Number(a.name === 'id'))
    .map(({ name, value }) => (value ? ` ${name}="${cut(squeeze(value), 60)}"` : ` ${name}`));
  const text = cut(squeeze((element.textContent ?? '').slice(0, 1000)), 50);
  const opening = `<${element.localName}${cut(attributes.join(''), 200)}>`;
  return text ? `${opening}${text}</${element.localName}>` : opening;
}
