// `DOMParser`: documents that can be searched and read, but not changed.
import { checkArity, strictMethods } from '../core/arguments.js';
import { recentFetches } from '../core/calls.js';
import { firstUrl } from '../core/supervisor.js';
import { CharacterData, Document, Element, INDEX, Node, OWNER, ParentNode, Text } from './dom-base.js';
import './dom-members.js';
import native from './native-dom.js';
import { asText } from './strings.js';

export { Node };

const XML_TYPES = ['text/xml', 'application/xml', 'application/xhtml+xml', 'image/svg+xml'];

/** @type {Record<number, typeof Node>} */
const CLASSES = { 1: Element, 3: Text, 7: CharacterData, 8: CharacterData, 9: Document, 11: ParentNode };

/** One document's tree, and the one object that stands for each of its nodes. */
export class Owner {
  /** @type {Map<number, Node>} */
  #nodes = new Map();
  /**
   * Set for a page of the html engine, where what the tree lacks needs a browser.
   * @type {((what: string) => never) | undefined}
   */
  refuse;

  /**
   * @param {import('./native-dom.js').Tree} tree
   * @param {string} contentType
   * @param {{ url: string, charset: string }} source
   */
  constructor(tree, contentType, source) {
    this.source = source;
    this.tree = tree;
    this.contentType = contentType;
  }

  /**
   * @param {number | undefined} index
   * @param {boolean} [isElement] spares asking
   * @returns {any}
   */
  node(index, isElement) {
    if (index === undefined) return null;
    let node = this.#nodes.get(index);
    if (!node) {
      // A chain of constructors would take several times as long.
      node = /** @type {Node} */ (
        Object.create((isElement ? Element : (CLASSES[this.tree.type(index)] ?? Node)).prototype)
      );
      node[OWNER] = this;
      node[INDEX] = index;
      this.#nodes.set(index, node);
    }
    return node;
  }
}

/**
 * Where a text came from: the latest fetch that gave it, or else the job's own page.
 * @param {string} text
 */
function sourceOf(text) {
  const { url, charset } =
    recentFetches.find(fetched => fetched.text === text) ??
    recentFetches.find(fetched => fetched.text.includes(text)) ??
    { url: typeof firstUrl === 'string' ? firstUrl : 'about:blank', charset: 'UTF-8' };
  return { url, charset };
}

/**
 * As a browser that runs scripts parses a page.
 * @param {string} html
 * @param {{ url: string, charset: string }} [source]
 */
export function parsePage(html, source = sourceOf(html)) {
  return new Owner(native.parse(asText(html), false, true), 'text/html', source).node(0);
}

export class DOMParser {
  /** @param {unknown[]} args */
  constructor(...args) {
    checkArity(args, 0, 'new DOMParser');
  }

  /**
   * @param {unknown} source
   * @param {string} type
   * @returns {import('./dom-document.js').DocumentMembers}
   */
  parseFromString(source, type) {
    if (type !== 'text/html' && !XML_TYPES.includes(type)) {
      throw new TypeError(`parseFromString needs a type: 'text/html', or one of '${XML_TYPES.join("', '")}'`);
    }
    // The web would parse "undefined" or "[object Object]", and every search would quietly find nothing.
    if (typeof source !== 'string') {
      throw new TypeError('parseFromString takes a string, such as (await sys.fetch({ url })).text');
    }
    return new Owner(native.parse(asText(source), type !== 'text/html', false), type, sourceOf(source)).node(0);
  }
}

strictMethods(DOMParser);
