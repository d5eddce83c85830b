// The globals that load on first use.
import { fault } from './errors.js';
import { isService, lazyGlobals } from './facts.js';
import native from './native.js';

/** Enough to see the script's own frame below a façade's. */
const STACK_FRAMES = 32;

const { defineProperty } = Object;

export function installGlobals() {
  for (const [path, names] of lazyGlobals) for (const name of names) installLazy(path, name);
  defineProperty(globalThis, 'global', { value: globalThis, writable: true, configurable: true });
  if (isService) installBlankWindow();
  if (isService) installFixedLocation();
  installLocaleMethods();
  // QuickJS's own would give every guest of a template the same numbers.
  Math.random = () => native.random();
  // That hook would hand a script the functions on the stack, ours among them.
  Reflect.deleteProperty(Error, 'prepareStackTrace');
  Reflect.set(Error, 'stackTraceLimit', STACK_FRAMES);
}

/**
 * @param {string} path
 * @param {string} name
 */
function installLazy(path, name) {
  /** @param {unknown} value */
  const set = value => {
    Reflect.defineProperty(globalThis, name, { value, writable: true, configurable: true });
    return value;
  };
  defineProperty(globalThis, name, { get: () => set(native.require(path)[name]), set, configurable: true });
}

/** QuickJS's own ignore their arguments. */
function installLocaleMethods() {
  /** @type {Record<string, Function> | undefined} */
  let methods;
  /** @type {(type: Function, name: string, key?: string) => void} */
  const install = (type, name, key = name) => {
    type.prototype[name] = function (/** @type {unknown[]} */ ...args) {
      methods ??= native.require('intl/methods.js');
      return methods?.[key].apply(this, args);
    };
  };
  install(Number, 'toLocaleString', 'numberToLocaleString');
  install(Array, 'toLocaleString', 'arrayToLocaleString');
  install(Object.getPrototypeOf(Int8Array), 'toLocaleString', 'arrayToLocaleString');
  install(Date, 'toLocaleString', 'dateToLocaleString');
  install(Date, 'toLocaleDateString');
  install(Date, 'toLocaleTimeString');
  install(String, 'localeCompare');
  install(String, 'toLocaleUpperCase');
  install(String, 'toLocaleLowerCase');
  const value = Number.prototype.toLocaleString;
  defineProperty(BigInt.prototype, 'toLocaleString', { value, writable: true, configurable: true });
}

/** Step services were written for an empty window of no size, and some read its measures. */
function installBlankWindow() {
  const measures = { innerWidth: 0, innerHeight: 0, outerWidth: 0, outerHeight: 0, devicePixelRatio: 1 };
  const offsets = { scrollX: 0, scrollY: 0, pageXOffset: 0, pageYOffset: 0 };
  Object.assign(globalThis, measures, offsets);
  defineProperty(globalThis, 'window', { value: globalThis });
}

/** A step that sets `location` means to move its tab, which this would not do. */
function installFixedLocation() {
  const refuse = () => {
    throw fault('FORBIDDEN_NAVIGATION', 'a step cannot set location; use $click or $openTab to reach another page');
  };
  const blank = { href: 'about:blank', assign: refuse, replace: refuse, reload: refuse, toString: () => blank.href };
  const location = new Proxy(blank, { set: refuse });
  defineProperty(globalThis, 'location', { get: () => location, set: refuse });
}
