// Stands for a part of Node that is not here. It can be imported and passed around, and throws when it is used.
import { fault } from '../core/errors.js';

/** @param {string} name */
export const notHere = name =>
  fault('UNSUPPORTED', `${name} is not supported in the sandbox; docs/scripts.md lists what it has of Node`);

/** What loaders and printers look for on any module. */
const PROBED = ['then', '__esModule', 'toJSON', 'asymmetricMatch'];

/** @param {string} name @returns {any} */
export function lacking(name) {
  function refuse() {
    throw notHere(name);
  }
  return new Proxy(refuse, {
    get(target, key, receiver) {
      if (key === Symbol.toPrimitive) return refuse;
      if (key === 'default') return receiver;
      if (typeof key === 'symbol' || key in target || PROBED.includes(key)) return Reflect.get(target, key);
      return lacking(`${name}.${key}`);
    },
  });
}

/** Members for a module of which we have only a part. @param {string} module @param {string} names */
export const allLacking = (module, names) =>
  Object.fromEntries(names.split(/\s+/).map(name => [name, lacking(`${module}.${name}`)]));
