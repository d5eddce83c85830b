// The root of a parsed document.
import { Node, OWNER, ParentNode, cssString, wordsOf } from './dom-node.js';
import { asText } from './strings.js';

export class Document extends ParentNode {
  /** @type {string | undefined} */
  #baseURI;

  get contentType() {
    return this[OWNER].contentType;
  }

  get baseURI() {
    this.#baseURI ??= URL.parse(this.querySelector('base[href]')?.getAttribute('href') ?? '')?.href ?? 'about:blank';
    return this.#baseURI;
  }

  get doctype() {
    return this.childNodes.find(node => node.nodeType === Node.DOCUMENT_TYPE_NODE) ?? null;
  }

  get documentElement() {
    return this.firstElementChild;
  }

  get head() {
    return this.#section(['head']);
  }

  get body() {
    return this.#section(['body', 'frameset']);
  }

  /** @param {string[]} names */
  #section(names) {
    return (
      this.documentElement?.children.find((/** @type {import('./dom-element.js').Element} */ child) =>
        names.includes(child.localName),
      ) ?? null
    );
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
   * @returns {import('./dom-element.js').Element | null}
   */
  getElementById(id) {
    return this[OWNER].node(this[OWNER].tree.byId(asText(id)), true);
  }

  /** @param {string} name */
  getElementsByName(name) {
    return this.querySelectorAll(`[name=${cssString(name)}]`);
  }
}
