// The nodes of a parsed document. Each holds only its owner and its number; the data stays in the native tree.
import { fault } from '../core/errors.js';
import { asText } from './strings.js';

/** @typedef {import('./dom.js').Owner} Owner */
/** @typedef {import('./dom-element.js').Element} Element */

export const OWNER = Symbol('owner');
export const INDEX = Symbol('index');

const MUTATORS =
  'after append appendChild before cloneNode createDocumentFragment createElement createTextNode ' +
  'insertAdjacentElement insertAdjacentHTML insertAdjacentText insertBefore prepend remove removeAttribute ' +
  'removeChild replaceChild replaceChildren replaceWith setAttribute toggleAttribute write';

/** @param {string} member */
export const refuseChange = member => () => {
  const advice = 'leave out what you do not want with a selector or a filter, or change the real page in page.evaluate';
  throw fault('UNSUPPORTED', `${member} is not available: a DOMParser document is read-only; ${advice}`);
};

/**
 * Makes every change an error. In non-strict code, an assignment with no setter would be silently ignored.
 * @param {(typeof Node)[]} classes
 */
export function forbidChanges(classes) {
  // Every job that parses runs this, and these two methods make no descriptor objects.
  for (const { prototype } of /** @type {any[]} */ (classes)) {
    for (const name of Object.getOwnPropertyNames(prototype)) {
      if (prototype.__lookupGetter__(name)) prototype.__defineSetter__(name, refuseChange(`setting ${name}`));
    }
  }
  for (const name of MUTATORS.split(' ')) Reflect.set(Node.prototype, name, refuseChange(name));
}

/**
 * A real array, so that `map` and `filter` work as well.
 * @template T
 * @extends {Array<T>}
 */
export class NodeList extends Array {
  static get [Symbol.species]() {
    return Array;
  }

  /** @param {number} index */
  item(index) {
    return this[index] ?? null;
  }
}

/**
 * @param {Owner} owner
 * @param {number[]} indexes
 * @param {boolean} areElements
 * @returns {NodeList<any>}
 */
export function listOf(owner, indexes, areElements) {
  const nodes = indexes.map(index => owner.node(index, areElements));
  return Object.setPrototypeOf(nodes, NodeList.prototype);
}

export class Node {
  static ELEMENT_NODE = 1;
  static TEXT_NODE = 3;
  static CDATA_SECTION_NODE = 4;
  static PROCESSING_INSTRUCTION_NODE = 7;
  static COMMENT_NODE = 8;
  static DOCUMENT_NODE = 9;
  static DOCUMENT_TYPE_NODE = 10;
  static DOCUMENT_FRAGMENT_NODE = 11;
  static DOCUMENT_POSITION_DISCONNECTED = 1;
  static DOCUMENT_POSITION_PRECEDING = 2;
  static DOCUMENT_POSITION_FOLLOWING = 4;
  static DOCUMENT_POSITION_CONTAINS = 8;
  static DOCUMENT_POSITION_CONTAINED_BY = 16;

  static {
    Object.assign(this.prototype, this);
  }

  /**
   * Kept, so that a loop over `childNodes[n]` is not quadratic.
   * @type {Readonly<NodeList<Node>> | undefined}
   */
  #childNodes;

  /**
   * @param {Owner} owner
   * @param {number} index
   */
  constructor(owner, index) {
    this[OWNER] = owner;
    this[INDEX] = index;
  }

  get nodeType() {
    return this[OWNER].tree.type(this[INDEX]);
  }

  get nodeName() {
    return this[OWNER].tree.name(this[INDEX]);
  }

  /** @returns {string | null} */
  get nodeValue() {
    return this instanceof CharacterData ? this.textContent : null;
  }

  get textContent() {
    return this[OWNER].tree.text(this[INDEX]) ?? null;
  }

  /** @returns {import('./dom-document.js').Document | null} */
  get ownerDocument() {
    return this[INDEX] === 0 ? null : this[OWNER].node(0);
  }

  /** @returns {ParentNode | null} */
  get parentNode() {
    return this[OWNER].node(this[OWNER].tree.parent(this[INDEX]));
  }

  /** @returns {ParentNode | null} */
  get parentElement() {
    const parent = this.parentNode;
    return parent?.nodeType === Node.ELEMENT_NODE ? parent : null;
  }

  get childNodes() {
    const owner = this[OWNER];
    return (this.#childNodes ??= Object.freeze(listOf(owner, owner.tree.children(this[INDEX], false), false)));
  }

  /** @returns {Node | null} */
  get firstChild() {
    return this.hasChildNodes() ? this[OWNER].node(this[INDEX] + 1) : null;
  }

  get lastChild() {
    return this.childNodes.at(-1) ?? null;
  }

  get previousSibling() {
    return sibling(this, false, false);
  }

  get nextSibling() {
    return sibling(this, true, false);
  }

  get previousElementSibling() {
    return sibling(this, false, true);
  }

  get nextElementSibling() {
    return sibling(this, true, true);
  }

  hasChildNodes() {
    return this[OWNER].tree.end(this[INDEX]) > this[INDEX] + 1;
  }

  /** @param {Node | null} other */
  contains(other) {
    if (other?.[OWNER] !== this[OWNER]) return false;
    return other[INDEX] >= this[INDEX] && other[INDEX] < this[OWNER].tree.end(this[INDEX]);
  }

  /** @param {Node} other */
  compareDocumentPosition(other) {
    if (other === this) return 0;
    if (other[OWNER] !== this[OWNER]) return Node.DOCUMENT_POSITION_DISCONNECTED;
    return other[INDEX] < this[INDEX]
      ? Node.DOCUMENT_POSITION_PRECEDING | (other.contains(this) ? Node.DOCUMENT_POSITION_CONTAINS : 0)
      : Node.DOCUMENT_POSITION_FOLLOWING | (this.contains(other) ? Node.DOCUMENT_POSITION_CONTAINED_BY : 0);
  }

  /** @param {Node | null} other */
  isSameNode(other) {
    return this === other;
  }

  toJSON() {
    throw new TypeError(`a node (${this.nodeName}) is not JSON data; use its textContent, outerHTML or an attribute`);
  }

  get [Symbol.toStringTag]() {
    return this.constructor.name;
  }
}

/**
 * @param {Node} node
 * @param {boolean} forward
 * @param {boolean} elementsOnly
 * @returns {Node | null}
 */
function sibling(node, forward, elementsOnly) {
  return node[OWNER].node(node[OWNER].tree.sibling(node[INDEX], forward, elementsOnly), elementsOnly);
}

export class CharacterData extends Node {
  get data() {
    return this.textContent ?? '';
  }

  get wholeText() {
    return this.data;
  }

  get length() {
    return this.data.length;
  }
}

/** @param {string} text */
export const wordsOf = text => text.split(/[ \t\n\f\r]+/).filter(Boolean);

/** @param {unknown} text */
export const cssString = text =>
  `"${asText(text).replace(/["\\\n\f\r]/g, it => `\\${it.charCodeAt(0).toString(16)} `)}"`;

export class ParentNode extends Node {
  /** @type {Readonly<NodeList<Element>> | undefined} */
  #children;

  get children() {
    const owner = this[OWNER];
    return (this.#children ??= Object.freeze(listOf(owner, owner.tree.children(this[INDEX], true), true)));
  }

  get childElementCount() {
    return this.children.length;
  }

  get firstElementChild() {
    return this.children.item(0);
  }

  get lastElementChild() {
    return this.children.at(-1) ?? null;
  }

  /**
   * @param {string} selector
   * @returns {Element | null}
   */
  querySelector(selector) {
    const owner = this[OWNER];
    return owner.node(owner.tree.first(this[INDEX], asText(selector)), true);
  }

  /**
   * @param {string} selector
   * @returns {NodeList<Element>}
   */
  querySelectorAll(selector) {
    const owner = this[OWNER];
    return listOf(owner, owner.tree.select(this[INDEX], asText(selector)), true);
  }

  /** @param {string} name */
  getElementsByTagName(name) {
    return listOf(this[OWNER], this[OWNER].tree.byTag(this[INDEX], asText(name), false), true);
  }

  /**
   * @param {string | null} namespace
   * @param {string} localName
   */
  getElementsByTagNameNS(namespace, localName) {
    const { tree } = this[OWNER];
    const named = tree.byTag(this[INDEX], asText(localName), true);
    const found = named.filter(index => namespace === '*' || tree.namespace(index)[0] === (namespace ?? ''));
    return listOf(this[OWNER], found, true);
  }

  /** @param {string} names */
  getElementsByClassName(names) {
    const tests = wordsOf(asText(names)).map(name => `[class~=${cssString(name)}]`);
    return this.querySelectorAll(tests.join('') || ':not(*)');
  }
}
