// The members of every node, and of every parent, that `dom-base.js` leaves out.
import { CharacterData, INDEX, Node, OWNER, ParentNode, listOf } from './dom-base.js';
import { asText } from './strings.js';

/** @typedef {import('./dom-element.js').ElementMembers} Element */
/**
 * @template T
 * @typedef {import('./dom-base.js').NodeList<T>} NodeList
 */

/** Lists are kept, so that a loop over `childNodes[n]` is not quadratic. */
const CHILD_NODES = Symbol('childNodes');
const CHILDREN = Symbol('children');

/**
 * @template T
 * @param {any} node
 * @param {symbol} key
 * @param {() => T} make
 * @returns {Readonly<T>}
 */
export const kept = (node, key, make) => (node[key] ??= Object.freeze(make()));

export const CONSTANTS = {
  ELEMENT_NODE: 1,
  TEXT_NODE: 3,
  CDATA_SECTION_NODE: 4,
  PROCESSING_INSTRUCTION_NODE: 7,
  COMMENT_NODE: 8,
  DOCUMENT_NODE: 9,
  DOCUMENT_TYPE_NODE: 10,
  DOCUMENT_FRAGMENT_NODE: 11,
  DOCUMENT_POSITION_DISCONNECTED: 1,
  DOCUMENT_POSITION_PRECEDING: 2,
  DOCUMENT_POSITION_FOLLOWING: 4,
  DOCUMENT_POSITION_CONTAINS: 8,
  DOCUMENT_POSITION_CONTAINED_BY: 16,
};

export class NodeMembers extends Node {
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

  /** @returns {import('./dom-document.js').DocumentMembers | null} */
  get ownerDocument() {
    return this[INDEX] === 0 ? null : this[OWNER].node(0);
  }

  /** @returns {ParentMembers | null} */
  get parentNode() {
    return this[OWNER].node(this[OWNER].tree.parent(this[INDEX]));
  }

  /** @returns {ParentMembers | null} */
  get parentElement() {
    const parent = this.parentNode;
    return parent?.nodeType === CONSTANTS.ELEMENT_NODE ? parent : null;
  }

  get childNodes() {
    const owner = this[OWNER];
    return kept(this, CHILD_NODES, () => listOf(owner, owner.tree.children(this[INDEX], false), false));
  }

  /** @returns {NodeMembers | null} */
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

  /** @param {NodeMembers | null} other */
  contains(other) {
    if (other?.[OWNER] !== this[OWNER]) return false;
    return other[INDEX] >= this[INDEX] && other[INDEX] < this[OWNER].tree.end(this[INDEX]);
  }

  /** @param {NodeMembers} other */
  compareDocumentPosition(other) {
    if (other === this) return 0;
    if (other[OWNER] !== this[OWNER]) return CONSTANTS.DOCUMENT_POSITION_DISCONNECTED;
    return other[INDEX] < this[INDEX]
      ? CONSTANTS.DOCUMENT_POSITION_PRECEDING | (other.contains(this) ? CONSTANTS.DOCUMENT_POSITION_CONTAINS : 0)
      : CONSTANTS.DOCUMENT_POSITION_FOLLOWING | (this.contains(other) ? CONSTANTS.DOCUMENT_POSITION_CONTAINED_BY : 0);
  }

  /** @param {NodeMembers | null} other */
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
 * @returns {NodeMembers | null}
 */
function sibling(node, forward, elementsOnly) {
  return node[OWNER].node(node[OWNER].tree.sibling(node[INDEX], forward, elementsOnly), elementsOnly);
}

export class CharacterDataMembers extends NodeMembers {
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

export class ParentMembers extends /** @type {new () => NodeMembers & ParentNode} */ (ParentNode) {
  /** @returns {Readonly<NodeList<Element>>} */
  get children() {
    const owner = this[OWNER];
    return kept(this, CHILDREN, () => listOf(owner, owner.tree.children(this[INDEX], true), true));
  }

  get childElementCount() {
    return this.children.length;
  }

  get firstElementChild() {
    return this.children.item(0);
  }

  /** @returns {Element | null} */
  get lastElementChild() {
    return this.children.at(-1) ?? null;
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
