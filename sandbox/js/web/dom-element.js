// Elements: their attributes, and the properties of HTML's elements that mirror those.
import { Element, INDEX, NodeList, OWNER, listOf, refuseChange } from './dom-base.js';
import { kept, wordsOf } from './dom-node.js';
import urls from './native-url.js';
import { asText } from './strings.js';

const TEXT_PROPERTIES = ['id', 'title', 'lang', 'dir', 'name', 'alt', 'rel', 'target', 'placeholder', 'srcset'];
const RENAMED_PROPERTIES = { className: 'class', htmlFor: 'for', dateTime: 'datetime' };
const FLAG_PROPERTIES = ['hidden', 'checked', 'disabled', 'required', 'multiple', 'readOnly'];
const URL_PROPERTIES = ['href', 'src', 'action'];
const ROW_SELECTORS = [':scope > thead > tr', ':scope > tr, :scope > tbody > tr', ':scope > tfoot > tr'];
const ROWS = Symbol('rows');

/** @type {Record<string, string>} */
const DEFAULT_TYPES = { input: 'text', button: 'submit' };

/** @extends {NodeList<string>} */
class TokenList extends NodeList {
  static {
    for (const name of ['add', 'remove', 'toggle', 'replace']) {
      Reflect.set(this.prototype, name, refuseChange(`classList.${name}`));
    }
  }

  /** @param {string} token */
  contains(token) {
    return this.includes(token);
  }

  get value() {
    return this.join(' ');
  }

  toString() {
    return this.value;
  }
}

/** @param {Element} element */
const attributesOf = element => element[OWNER].tree.attributes(element[INDEX]);

/**
 * @param {ElementMembers} element
 * @param {string} name
 */
function urlOf(element, name) {
  const written = element.getAttribute(name);
  if (written === null) return '';
  const { baseURI, characterSet } = /** @type {import('./dom-document.js').DocumentMembers} */ (element.ownerDocument);
  return urls.resolve(written, baseURI, characterSet) ?? written;
}

export class ElementMembers extends /** @type {new () => import('./dom-node.js').ParentMembers & Element} */ (Element) {
  static {
    /** @type {(name: string, read: (element: ElementMembers) => unknown) => void} */
    const define = (name, read) => {
      Object.defineProperty(this.prototype, name, {
        get() {
          return read(this);
        },
        configurable: true,
      });
    };
    for (const [name, attribute] of [...TEXT_PROPERTIES.map(it => [it, it]), ...Object.entries(RENAMED_PROPERTIES)]) {
      define(name, element => element.getAttribute(attribute) ?? '');
    }
    for (const name of FLAG_PROPERTIES) define(name, element => element.hasAttribute(name));
    for (const name of URL_PROPERTIES) define(name, element => urlOf(element, name));
  }

  get tagName() {
    return this.nodeName;
  }

  get namespaceURI() {
    return this[OWNER].tree.namespace(this[INDEX])[0] || null;
  }

  get localName() {
    return this[OWNER].tree.namespace(this[INDEX])[1];
  }

  get prefix() {
    const { tagName, localName } = this;
    return tagName.slice(0, Math.max(0, tagName.length - localName.length - 1)) || null;
  }

  /** @param {string} name */
  hasAttribute(name) {
    return this.getAttribute(name) !== null;
  }

  hasAttributes() {
    return attributesOf(this).length > 0;
  }

  getAttributeNames() {
    return attributesOf(this).map(([name]) => name);
  }

  get attributes() {
    const list = NodeList.from(attributesOf(this), ([name, value]) => Object.freeze({ name, value }));
    const getNamedItem = (/** @type {string} */ name) => list.find(attribute => attribute.name === name) ?? null;
    Object.defineProperty(list, 'getNamedItem', { value: getNamedItem });
    for (const value of list) if (!(value.name in list)) Object.defineProperty(list, value.name, { value });
    return Object.freeze(list);
  }

  get dataset() {
    const data = attributesOf(this).filter(([name]) => name.startsWith('data-'));
    const camelCase = (/** @type {string} */ name) => name.replace(/-([a-z])/g, (_, letter) => letter.toUpperCase());
    return Object.freeze(
      Object.fromEntries(data.map(([name, value]) => [camelCase(name.slice('data-'.length)), value])),
    );
  }

  get classList() {
    const list = TokenList.from(new Set(wordsOf(this.getAttribute('class') ?? '')));
    return Object.freeze(Object.assign(list, { [OWNER]: this[OWNER] }));
  }

  get innerHTML() {
    return this[OWNER].tree.markup(this[INDEX], false);
  }

  get outerHTML() {
    return this[OWNER].tree.markup(this[INDEX], true);
  }

  get innerText() {
    return this[OWNER].tree.innerText(this[INDEX]) ?? this.textContent;
  }

  get text() {
    const text = this.textContent ?? '';
    return this.localName === 'option' ? wordsOf(text).join(' ') : text;
  }

  /** @param {string} selector */
  matches(selector) {
    return this[OWNER].tree.closest(this[INDEX], asText(selector), false) !== undefined;
  }

  /**
   * @param {string} selector
   * @returns {ElementMembers | null}
   */
  closest(selector) {
    return this[OWNER].node(this[OWNER].tree.closest(this[INDEX], asText(selector), true), true);
  }

  /** A template's fragment, or the attribute of a `<meta>`. */
  get content() {
    return this[OWNER].node(this[OWNER].tree.content(this[INDEX])) ?? this.getAttribute('content') ?? '';
  }

  get type() {
    return (
      this.getAttribute('type') ?? (Object.hasOwn(DEFAULT_TYPES, this.localName) ? DEFAULT_TYPES[this.localName] : '')
    );
  }

  /** @returns {string} */
  get value() {
    switch (this.localName) {
      case 'textarea':
        return this.text;
      case 'select':
        return this.selectedOptions[0]?.value ?? '';
      case 'option':
        return this.getAttribute('value') ?? this.text;
      default:
        return this.getAttribute('value') ?? (this.type === 'checkbox' || this.type === 'radio' ? 'on' : '');
    }
  }

  get options() {
    return this.querySelectorAll('option');
  }

  /** @returns {ElementMembers[]} */
  get selectedOptions() {
    const marked = this.querySelectorAll('option[selected]');
    if (this.hasAttribute('multiple')) return marked;
    const isListBox = Number(this.getAttribute('size')) > 1;
    const chosen = marked.at(-1) ?? (isListBox ? null : this.querySelector('option:not([disabled])'));
    return listOf(this[OWNER], chosen ? [chosen[INDEX]] : [], true);
  }

  get selectedIndex() {
    return this.options.indexOf(this.selectedOptions[0]);
  }

  get selected() {
    return this.closest('select')?.selectedOptions.includes(this) ?? this.hasAttribute('selected');
  }

  get rows() {
    const rows = () => ROW_SELECTORS.flatMap(selector => this[OWNER].tree.select(this[INDEX], selector));
    return kept(this, ROWS, () => listOf(this[OWNER], rows(), true));
  }

  get tHead() {
    return this.querySelector(':scope > thead');
  }

  get tBodies() {
    return this.querySelectorAll(':scope > tbody');
  }

  get cells() {
    return this.querySelectorAll(':scope > td, :scope > th');
  }

  get colSpan() {
    return Number.parseInt(this.getAttribute('colspan') ?? '', 10) || 1;
  }

  get rowSpan() {
    return Number.parseInt(this.getAttribute('rowspan') ?? '', 10) || 1;
  }
}
