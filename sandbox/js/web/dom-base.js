// The nodes of a parsed document, with the members that search and read. Each node holds only its owner and its
// number; the data stays in the native tree.
import { strictMethods } from '../core/arguments.js';
import { fault } from '../core/errors.js';
import { asText } from './strings.js';

/** @typedef {import('./dom.js').Owner} Owner */
/** @typedef {import('./dom-element.js').ElementMembers} WholeElement */

export const OWNER = Symbol('owner');
export const INDEX = Symbol('index');

/** @param {string} member */
export const refuseChange = member =>
  /** @this {any} */
  function () {
    this?.[OWNER]?.refuse?.(`a change to the page (${member})`);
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
    refuseChange('setting textContent').call(this);
  }
}

export class CharacterData extends Node {}

export class Text extends CharacterData {}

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

strictMethods(ParentNode);
strictMethods(Element);
