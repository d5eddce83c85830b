// The nodes of a parsed document, with the members that search and read. Each node holds only its owner and its
// number; the data stays in the native tree.
import { strictMethods } from '../core/arguments.js';
import { fault } from '../core/errors.js';
import native from '../core/native.js';
import { asText } from './strings.js';

/** @typedef {import('./dom.js').Owner} Owner */
/** @typedef {import('./dom-element.js').ElementMembers} WholeElement */

export const OWNER = Symbol('owner');
export const INDEX = Symbol('index');

/** @param {string} member */
export const refuseChange = member => () => {
  const advice = 'leave out what you do not want with a selector or a filter, or change the real page in page.evaluate';
  throw fault('UNSUPPORTED', `${member} is not available: a DOMParser document is read-only; ${advice}`);
};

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
  /**
   * @param {Owner} owner
   * @param {number} index
   */
  constructor(owner, index) {
    this[OWNER] = owner;
    this[INDEX] = index;
  }

  get textContent() {
    return this[OWNER].tree.text(this[INDEX]) ?? null;
  }

  set textContent(_text) {
    refuseChange('setting textContent')();
  }
}

export class CharacterData extends Node {}

export class ParentNode extends Node {
  /**
   * @param {string} selector
   * @returns {WholeElement | null}
   */
  querySelector(selector) {
    const owner = this[OWNER];
    return owner.node(owner.tree.first(this[INDEX], asText(selector)), true);
  }

  /**
   * @param {string} selector
   * @returns {NodeList<WholeElement>}
   */
  querySelectorAll(selector) {
    const owner = this[OWNER];
    return listOf(owner, owner.tree.select(this[INDEX], asText(selector)), true);
  }
}

export class Document extends ParentNode {}

export class Element extends ParentNode {
  /** @param {string} name */
  getAttribute(name) {
    return this[OWNER].tree.attribute(this[INDEX], asText(name)) ?? null;
  }
}

/**
 * The other members take as long to make as a small page does to parse, so the first lookup that misses adds them.
 * That also takes this trap out of the chain.
 * @param {object} prototype
 */
function trapMisses(prototype) {
  const whole = () => (native.require('web/dom-members.js'), prototype);
  /** @type {ProxyHandler<object>} */
  const handler = {
    // Awaiting a node asks for `then`.
    get: (_, name, node) => (name === 'then' ? undefined : Reflect.get(whole(), name, node)),
    set: (_, name, value, node) => Reflect.set(whole(), name, value, node),
    has: (_, name) => name in whole(),
  };
  Object.setPrototypeOf(prototype, new Proxy(Object.create(ParentNode.prototype), handler));
}

strictMethods(ParentNode);
strictMethods(Element);

const { textContent } = Object.getOwnPropertyDescriptors(Node.prototype);
const { querySelector, querySelectorAll } = Object.getOwnPropertyDescriptors(ParentNode.prototype);
const field = { writable: true };

// No other kind of node can be reached without a miss.
for (const { prototype } of [Document, Element]) {
  Object.defineProperties(prototype, { textContent, querySelector, querySelectorAll, [OWNER]: field, [INDEX]: field });
  trapMisses(prototype);
}
