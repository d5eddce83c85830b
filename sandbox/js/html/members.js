// What a page's nodes have beyond those of `DOMParser`. There, a member is what a browser would give, or needs one.
import { Document, Element, INDEX, Node, OWNER } from '../web/dom-base.js';
import '../web/dom-members.js';

export const HTML = 'http://www.w3.org/1999/xhtml';

const LABELABLE = 'button,input:not([type=hidden i]),meter,output,progress,select,textarea';
const FREE_TEXT_TYPES = 'button checkbox hidden password radio reset search submit tel text'.split(' ');
const INPUT_TYPES = [
  ...FREE_TEXT_TYPES,
  ...'color date datetime-local email file image month number range time url week'.split(' '),
];

/** The elements that have each property: those where it is known, and after a bar those where it needs a browser. */
const HOLDERS = {
  action: 'form',
  alt: 'area img input',
  cells: 'tr',
  checked: 'input',
  colSpan: 'td th',
  content: 'meta template',
  dateTime: 'del ins time',
  disabled: 'button fieldset input link optgroup option select textarea | style',
  href: 'a area base link',
  htmlFor: 'label | output script',
  multiple: 'input select',
  name: 'a button details embed fieldset form frame iframe img input map meta object output param select slot textarea',
  options: 'datalist select',
  placeholder: 'input textarea',
  readOnly: 'input textarea',
  rel: 'a area form link',
  required: 'input select textarea',
  rowSpan: 'td th',
  rows: 'table tbody tfoot thead | textarea',
  selected: 'option',
  selectedIndex: 'select',
  selectedOptions: 'select',
  src: 'audio embed frame iframe img input script source track video',
  srcset: 'img source',
  tBodies: 'table',
  tHead: 'table',
  target: 'a area base form link',
  text: 'a option script title | body',
  type: 'a button embed input li link object ol script select source style textarea ul | fieldset output',
  value: 'button data input li option param select textarea | meter output progress',
};

/** @param {any} element @param {string} member */
const refuse = (element, member) =>
  element[OWNER].refuse(`${member} of ${element instanceof Document ? 'the document' : `a <${element.nodeName.toLowerCase()}>`}`);

/**
 * Where the answer is not simply that of `DOMParser`.
 * @type {Record<string, (element: any, plain: any) => unknown>}
 */
const CORRECTIONS = {
  action: (element, plain) => (element.getAttribute('action') ? plain : element.ownerDocument.URL),
  type(element, plain) {
    const lower = plain.toLowerCase();
    if (element.localName === 'input') return INPUT_TYPES.includes(lower) ? lower : 'text';
    if (element.localName === 'button') return ['button', 'reset'].includes(lower) ? lower : 'submit';
    if (element.localName === 'select') return element.multiple ? 'select-multiple' : 'select-one';
    return element.localName === 'textarea' ? 'textarea' : plain;
  },
  value(element, plain) {
    if (element.localName === 'li') return Number.parseInt(plain, 10) || 0;
    if (element.localName !== 'input') return plain;
    const { type } = element;
    // A browser cleans up the value of each other type in its own way.
    const isClean = FREE_TEXT_TYPES.includes(type)
      ? type === 'hidden' || !/[\r\n]/.test(plain)
      : { number: /^(-?\d+(\.\d+)?)?$/, email: /^\S*$/, url: /^\S*$/ }[/** @type {'url'} */ (type)]?.test(plain);
    return isClean || (plain === '' && !['color', 'range'].includes(type)) ? plain : refuse(element, 'the value');
  },
};

/** @type {Record<string, (element: any) => unknown>} */
const GETTERS = {
  assignedSlot: () => null,
  shadowRoot: () => null,
  className: element => (element.namespaceURI === HTML ? (element.getAttribute('class') ?? '') : refuse(element, 'className')),
  indeterminate: element => (element.localName === 'input' ? false : undefined),
  isContentEditable: element => !!element.closest('[contenteditable]')?.matches(':not([contenteditable=false i])'),
  open: element => (element.matches('details,dialog') ? element.hasAttribute('open') : undefined),
  size: element => (element.localName === 'select' ? Number(element.getAttribute('size')) || 0 : refuse(element, 'size')),
  innerText(element) {
    if (element.namespaceURI !== HTML) return undefined;
    return element[OWNER].styled.innerText(element[INDEX]) ?? element[OWNER].unsureOf(element, 'innerText');
  },
  list(input) {
    const named = input.ownerDocument.getElementById(input.getAttribute('list') ?? '');
    return named?.localName === 'datalist' ? named : null;
  },
  control(label) {
    const id = label.getAttribute('for');
    const control = id === null ? label.querySelector(LABELABLE) : label.ownerDocument.getElementById(id);
    return control?.matches(LABELABLE) ? control : null;
  },
  contentDocument(frame) {
    const address = frame.hasAttribute('srcdoc') ? null : URL.parse(frame.src);
    const isForeign = address?.protocol.startsWith('http') && address.origin !== new URL(frame.ownerDocument.URL).origin;
    return isForeign ? null : refuse(frame, 'the document');
  },
  checkVisibility: element => (/** @type {unknown} */ options) => {
    const owner = element[OWNER];
    if (options) refuse(element, 'the options of checkVisibility');
    const isRendered = owner.styled.isRendered(element[INDEX]) ?? owner.unsureOf(element, 'visibility');
    return isRendered && owner.styleOf(element, 'display') !== 'contents' && !element.matches('select:not([multiple],[size]) *');
  },
};

for (const part of ['hash', 'host', 'hostname', 'origin', 'pathname', 'port', 'protocol', 'search']) {
  GETTERS[part] = link => (link.matches('a,area') ? (Reflect.get(URL.parse(link.href) ?? {}, part) ?? '') : undefined);
}

for (const [name, holders] of Object.entries(HOLDERS)) {
  const [known, unknown = []] = holders.split(' | ').map(tags => tags.split(' '));
  const plain = /** @type {() => unknown} */ (Object.getOwnPropertyDescriptor(Element.prototype, name)?.get);
  GETTERS[name] = element => {
    const [namespace, tag] = element[OWNER].tree.namespace(element[INDEX]);
    if (unknown.includes(tag) || (namespace !== HTML && element.hasAttribute(name))) refuse(element, name);
    if (!known.includes(tag)) return undefined;
    return CORRECTIONS[name] ? CORRECTIONS[name](element, plain.call(element)) : plain.call(element);
  };
}

/** @type {(type: Function, getters: Record<string, (node: any) => unknown>) => void} */
function addForPages({ prototype }, getters) {
  for (const [name, read] of Object.entries(getters)) {
    const plain = Object.getOwnPropertyDescriptor(prototype, name);
    Object.defineProperty(prototype, name, {
      get() {
        return this[OWNER]?.refuse ? read(this) : plain?.get?.call(this);
      },
      set(value) {
        if (this[OWNER]?.refuse) refuse(this, `setting ${name}`);
        plain?.set?.call(this, value);
      },
    });
  }
}

addForPages(Element, GETTERS);
addForPages(Document, { readyState: () => 'complete', documentURI: document => document.URL, shadowRoot: () => undefined });
addForPages(Node, {
  assignedSlot: () => null,
  baseURI: node => node.ownerDocument.baseURI,
  getRootNode: node => () => node[OWNER].node(0),
  isConnected: () => true,
});

/** @param {string | symbol} name @param {any} node */
const isMissing = (name, node) => typeof name === 'string' && name !== 'then' && !(name in {}) && node[OWNER]?.refuse;

// Declared, so that giving them to a node does not reach the trap.
Object.defineProperties(Node.prototype, { [OWNER]: { writable: true }, [INDEX]: { writable: true } });
/** @type {ProxyHandler<object>} */
const trap = {
  get: (plain, name, node) => (isMissing(name, node) ? refuse(node, String(name)) : Reflect.get(plain, name, node)),
  set: (plain, name, value, node) =>
    isMissing(name, node) ? refuse(node, `setting ${String(name)}`) : Reflect.set(plain, name, value, node),
};
Object.setPrototypeOf(Node.prototype, new Proxy({}, trap));
