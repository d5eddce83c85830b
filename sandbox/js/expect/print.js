// Values as they appear in the message of a failed expectation.

import { equals, isObject, isPattern } from './equality.js';

const MOST_CHARACTERS = 4000;
const MOST_ITEMS = 100;
const DEEPEST = 8;

/**
 * @param {any} value
 * @param {unknown[]} path
 * @returns {string}
 */
function format(value, path) {
  if (typeof value === 'string') return JSON.stringify(value.slice(0, MOST_CHARACTERS));
  if (typeof value === 'bigint') return `${value}n`;
  if (typeof value === 'function') return `[Function ${value.name || 'anonymous'}]`;
  if (!isObject(value)) return Object.is(value, -0) ? '-0' : String(value);
  if (path.includes(value)) return '[Circular]';
  if (isPattern(value) || value._isLocator || value instanceof RegExp || value instanceof URL) return String(value);
  if (value instanceof Date) return value.toJSON() ?? 'Invalid Date';
  if (value instanceof Error) return `[${value}]`;
  const type = value.constructor?.name ?? 'Object';
  if (path.length >= DEEPEST || value._isPage || value instanceof Promise) return `[${type}]`;
  /** @param {unknown} item */
  const inner = item => format(item, [...path, value]);
  /**
   * @template T
   * @param {T[]} items
   * @param {(item: T) => string} write
   */
  const list = (items, write) =>
    [...items.slice(0, MOST_ITEMS).map(write), ...(items.length > MOST_ITEMS ? ['…'] : [])].join(', ');
  const prefix = type === 'Object' || type === 'Array' ? '' : `${type} `;
  if (value instanceof Map) return `${prefix}{${list([...value], ([key, item]) => `${inner(key)} => ${inner(item)}`)}}`;
  if (Symbol.iterator in value) return `${prefix}[${list([.../** @type {any} */ (value)], inner)}]`;
  return `${prefix}{${list(
    Object.keys(value).filter(key => key[0] !== '_' || !prefix),
    key => `${JSON.stringify(key)}: ${inner(value[key])}`,
  )}}`;
}

/** @param {unknown} value */
export function print(value) {
  const text = format(value, []);
  return text.length > MOST_CHARACTERS ? `${text.slice(0, MOST_CHARACTERS)}…` : text;
}

/**
 * A line that says where two unequal structures first part, if that is below their top.
 * @param {any} received
 * @param {any} expected
 * @param {import('./equality.js').Mode} mode
 */
export function firstDifference(received, expected, mode) {
  let path = '';
  for (let depth = 0; depth < 32 && isObject(received) && isObject(expected) && !isPattern(expected); depth++) {
    const keys = [
      ...Object.keys(expected),
      ...(mode === 'subset' && !Array.isArray(expected) ? [] : Object.keys(received)),
    ];
    const key = keys.find(candidate => !equals(received[candidate], expected[candidate], mode));
    if (key === undefined) break;
    path += Array.isArray(expected) ? `[${key}]` : `.${key}`;
    [received, expected] = [received[key], expected[key]];
  }
  return path && `First difference at ${path}: expected ${print(expected)}, received ${print(received)}`;
}
