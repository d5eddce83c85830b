// The root of a parsed document.
import native from '../core/native.js';
import { OWNER } from './dom-base.js';
import { CONSTANTS, ParentMembers, cssString, kept, wordsOf } from './dom-node.js';
import { asText } from './strings.js';

const BASE_URI = Symbol('baseURI');

/**
 * @param {DocumentMembers} root
 * @param {string[]} names
 */
const section = (root, names) => root.documentElement?.children.find(child => names.includes(child.localName)) ?? null;

export class DocumentMembers extends ParentMembers {
  get contentType() {
    return this[OWNER].contentType;
  }

  /** @returns {string} */
  get baseURI() {
    const written = () => this.querySelector('base[href]')?.getAttribute('href') ?? '';
    return kept(this, BASE_URI, () => URL.parse(written(), this.URL)?.href ?? this.URL);
  }

  get URL() {
    return this[OWNER].source.url;
  }

  get characterSet() {
    return this[OWNER].source.charset;
  }

  /**
   * @param {string} expression
   * @param {unknown} context
   * @param {unknown} [resolver]
   * @param {number} [type]
   * @param {unknown} [reused] the standard lets an implementation make a new result instead
   */
  evaluate(expression, context, resolver, type, reused) {
    return new (native.require('web/xpath.js').XPathEvaluator)().evaluate(expression, context, resolver, type, reused);
  }

  get doctype() {
    return this.childNodes.find(node => node.nodeType === CONSTANTS.DOCUMENT_TYPE_NODE) ?? null;
  }

  get documentElement() {
    return this.firstElementChild;
  }

  get head() {
    return section(this, ['head']);
  }

  get body() {
    return section(this, ['body', 'frameset']);
  }

  get title() {
    // An icon's <title> is not the page's.
    const title = this.querySelector('title:not(html svg *)');
    return wordsOf(title?.textContent ?? '').join(' ');
  }

  get links() {
    return this.querySelectorAll('a[href], area[href]');
  }

  get images() {
    return this.querySelectorAll('img');
  }

  get forms() {
    return this.querySelectorAll('form');
  }

  get scripts() {
    return this.querySelectorAll('script');
  }

  /**
   * @param {string} id
   * @returns {import('./dom-element.js').ElementMembers | null}
   */
  getElementById(id) {
    return this[OWNER].node(this[OWNER].tree.byId(asText(id)), true);
  }

  /** @param {string} name */
  getElementsByName(name) {
    return this.querySelectorAll(`[name=${cssString(name)}]`);
  }
}
