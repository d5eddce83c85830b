// The names that the in-page libraries expect of a browser.
import { fault, needsBrowser } from '../core/supervisor.js';
import { Element, INDEX, Node, OWNER, Text } from '../web/dom-base.js';
import { XPathResult } from '../web/xpath.js';
import { HTML } from './members.js';

export { Element, Node, Text, XPathResult, fault };

/** @type {any} */
export let document;

/**
 * An operation looks at `document` before it first awaits anything.
 * @param {import('./document.js').PageDocument} page
 */
export function workOn(page) {
  document = page.node(0);
}

/**
 * Stands for an interface, after `instanceof`.
 * @param {string} namespace
 * @param {string} [tag]
 */
export const elementType = (namespace, tag) => ({
  [Symbol.hasInstance]: (/** @type {any} */ node) =>
    node instanceof Element && Reflect.get(node, 'namespaceURI') === namespace && (!tag || Reflect.get(node, 'localName') === tag),
});

const SVG = 'http://www.w3.org/2000/svg';
export const HTMLElement = elementType(HTML);
export const HTMLInputElement = elementType(HTML, 'input');
export const HTMLOptionElement = elementType(HTML, 'option');
export const HTMLSelectElement = elementType(HTML, 'select');
export const HTMLTextAreaElement = elementType(HTML, 'textarea');
export const SVGElement = elementType(SVG);
export const SVGAElement = elementType(SVG, 'a');

// There is no shadow root, and so nothing in a slot.
export const ShadowRoot = { [Symbol.hasInstance]: () => false };
export const HTMLSlotElement = ShadowRoot;
/** @param {unknown} scope */
export const rootsOf = scope => [scope];

export function nextChange() {
  throw fault('WAIT_TIMEOUT', '');
}

export class MutationObserver {
  constructor() {
    nextChange();
  }
}

export const CSS = {
  /** @param {string} name */
  escape: name => `${name}`.replace(/^\d|[^\w\u0080-\uffff-]/g, it => `\\${it.charCodeAt(0).toString(16)} `),
};

/** Only a doctype is ever given to it. */
export class XMLSerializer {
  /** @param {any} doctype */
  serializeToString(doctype) {
    return doctype[OWNER].tree.markup(doctype[INDEX], true);
  }
}

/** @param {string} path */
export function isValidXPath(path) {
  try {
    return !!document.evaluate(path, document.head ?? document, null, Reflect.get(XPathResult, 'ORDERED_NODE_SNAPSHOT_TYPE'));
  } catch {
    return needsBrowser(`the XPath ${path}`);
  }
}

class Style {
  #element;
  #pseudoElement;

  /** @param {any} element @param {string} [pseudoElement] */
  constructor(element, pseudoElement) {
    this.#element = element;
    this.#pseudoElement = pseudoElement;
  }

  /** @param {string} name */
  getPropertyValue(name) {
    return this.#element[OWNER].styleOf(this.#element, name.replace('--tabwarden-', ''), this.#pseudoElement);
  }

  static {
    for (const name of ['content', 'display', 'opacity', 'visibility']) {
      Object.defineProperty(this.prototype, name, {
        get() {
          return this.getPropertyValue(name);
        },
      });
    }
  }
}

/** @param {unknown} element @param {string} [pseudoElement] */
export const getComputedStyle = (element, pseudoElement) => new Style(element, pseudoElement);

/** The guest has the tree already. @param {any} element */
export const markupOf = element => ({ node: element[INDEX] });
