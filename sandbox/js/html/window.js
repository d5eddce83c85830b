// The globals that a script's function sees when it runs in a page of the html engine.
import native from '../core/native.js';
import { needsBrowser } from '../core/supervisor.js';
import { hiddenName } from '../page/evaluate.js';
import { HTML } from './members.js';
import { CSS, Element, HTMLElement, Node, SVGElement, Text, XPathResult, elementType } from './scope.js';

/** Those that are the same here as in a page. */
const SHARED = new Set(
  `Array ArrayBuffer BigInt Boolean DOMParser Date Error Infinity Intl JSON Map Math NaN Number Object Promise RangeError
  Reflect RegExp Set String Symbol SyntaxError TextDecoder TextEncoder TypeError URL URLSearchParams Uint8Array WeakMap
  WeakSet atob btoa decodeURI decodeURIComponent encodeURI encodeURIComponent isFinite isNaN parseFloat parseInt
  structuredClone undefined unescape`.split(/\s+/),
);

const TAGS = { Anchor: 'a', Button: 'button', Form: 'form', Image: 'img', Input: 'input', Select: 'select', TextArea: 'textarea' };
const TYPES = Object.entries(TAGS).map(([name, tag]) => [`HTML${name}Element`, elementType(HTML, tag)]);
const console = Object.fromEntries(['debug', 'error', 'info', 'log', 'warn'].map(level => [level, () => {}]));
const OWN = { __proto__: null, CSS, Element, HTMLElement, Node, SVGElement, Text, XPathResult, console, ...Object.fromEntries(TYPES) };

const LOCATION = ['hash', 'host', 'hostname', 'href', 'origin', 'pathname', 'port', 'protocol', 'search', 'toString', 'toJSON'];

const runStatements = native.evaluate('(function () { return eval(arguments[0]); })', 'page');

/** @type {(name: string, read: (member: string) => unknown) => object} */
const readOnly = (name, read) =>
  new Proxy(
    {},
    {
      has: (_, member) => name === 'window' || LOCATION.includes(String(member)),
      get: (_, member) => (typeof member === 'symbol' || member === 'then' ? undefined : read(member)),
      set: (_, member) => needsBrowser(`setting ${name}.${String(member)}`),
      ownKeys: () => needsBrowser(`the members of ${name}`),
    },
  );

/** @param {import('./document.js').PageDocument} page */
function windowOf(page) {
  const location = readOnly('location', member => {
    const url = new URL(page.shown.url);
    if (!LOCATION.includes(member)) needsBrowser(`location.${member}`);
    return member.startsWith('to') ? () => url.href : Reflect.get(url, member);
  });
  /** @type {(name: string) => unknown} */
  const read = name => {
    if (name === 'document') return page.node(0);
    if (SHARED.has(name) || name.startsWith(hiddenName(''))) return Reflect.get(globalThis, name);
    if (name === 'location') return location;
    if (['globalThis', 'self', 'window'].includes(name)) return window;
    if (name === 'eval') return (/** @type {string} */ code) => runStatements.call(scope, `with (this) { ${code}\n}`);
    return OWN[name] ?? needsBrowser(`window.${name}`);
  };
  // Every name is in scope, so that none is the script's own; but `in` must not take that for an answer.
  const scope = readOnly('window', read);
  const window = new Proxy(scope, { has: (_, name) => read(String(name)) !== undefined });
  return scope;
}

/** @type {WeakMap<object, object>} */
const scopes = new WeakMap();

/**
 * Gives a function for the value of an expression in a page.
 * @param {import('./document.js').PageDocument} page
 * @param {string} source
 * @returns {() => any}
 */
export function compile(page, source) {
  if (page.shown.isEmulated && /Date|Intl|ocale/.test(source)) needsBrowser("a page's --locale or --timezone");
  if (!scopes.has(page)) scopes.set(page, windowOf(page));
  return native.evaluate(`(function () { with (this) return () => (${source.toWellFormed()}\n); })`, 'page').call(scopes.get(page));
}
