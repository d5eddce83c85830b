// `structuredClone`.
import { knownOptions, strict } from '../core/arguments.js';

const ERROR_TYPES = [EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError];

/** @param {string} what */
const refusal = what => new /** @type {any} */ (globalThis).DOMException(`${what} cannot be cloned`, 'DataCloneError');

/**
 * @template T
 * @param {T} value
 * @param {{transfer?: ArrayBuffer[]}} [options]
 * @returns {T}
 */
function deepCopy(value, options) {
  const { transfer = [] } = knownOptions('structuredClone: options', options, ['transfer']);
  /** @type {Map<object, any>} */
  const copies = new Map();

  /**
   * @param {any} original
   * @returns {any}
   */
  const copyOf = original => {
    if (typeof original === 'function' || typeof original === 'symbol') throw refusal(`a ${typeof original}`);
    if (typeof original !== 'object' || original === null) return original;
    if (!copies.has(original)) copies.set(original, shellOf(original, copyOf));
    return copies.get(original);
  };

  const clone = copyOf(value);
  // A Map's iterator also visits what is added meanwhile, so depth needs no recursion.
  for (const [original, copy] of copies) fill(copy, original, copyOf);
  for (const buffer of transfer) buffer.transfer();
  return clone;
}

export const structuredClone = strict('structuredClone', deepCopy);

/**
 * A copy of all but the values that `original` contains.
 * @param {any} original
 * @param {(value: any) => any} copyOf
 */
function shellOf(original, copyOf) {
  if (Array.isArray(original)) return new Array(original.length);
  if (original instanceof Error) {
    const type = ERROR_TYPES.find(type => type.name === original.name) ?? Error;
    return Object.defineProperty(new type(original.message), 'stack', { value: original.stack, writable: true });
  }
  const tag = Object.prototype.toString.call(original).slice('[object '.length, -1);
  if (ArrayBuffer.isView(original)) {
    const length = original instanceof DataView ? original.byteLength : /** @type {any} */ (original).length;
    return new (Reflect.get(globalThis, tag))(copyOf(original.buffer), original.byteOffset, length);
  }
  switch (tag) {
    case 'Object':
      return {};
    case 'Map':
      return new Map();
    case 'Set':
      return new Set();
    case 'Date':
      return new Date(original.getTime());
    case 'RegExp':
      return new RegExp(original.source, original.flags);
    case 'ArrayBuffer':
      return original.slice(0);
    case 'Boolean':
    case 'Number':
    case 'String':
    case 'BigInt':
      return Object(original.valueOf());
    default:
      throw refusal(`an object of type ${tag}`);
  }
}

/**
 * @param {any} copy
 * @param {any} original
 * @param {(value: any) => any} copyOf
 */
function fill(copy, original, copyOf) {
  if (copy instanceof Map) {
    for (const [key, value] of original) copy.set(copyOf(key), copyOf(value));
  } else if (copy instanceof Set) {
    for (const value of original) copy.add(copyOf(value));
  } else if (copy instanceof Error) {
    if ('cause' in original) copy.cause = copyOf(original.cause);
  } else if (Array.isArray(copy) || Object.getPrototypeOf(copy) === Object.prototype) {
    for (const key of Object.keys(original)) {
      // Assignment would take a key named __proto__ for the prototype.
      const value = copyOf(original[key]);
      Object.defineProperty(copy, key, { value, writable: true, enumerable: true, configurable: true });
    }
  }
}
