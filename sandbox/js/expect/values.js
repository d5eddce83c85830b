// Matchers for plain values.

import { badInput, check } from '../page/arguments.js';
import { settings } from '../page/settings.js';
import { equals, isClose, isObject, isPattern } from './equality.js';
import { firstDifference, print } from './print.js';

/**
 * What a matcher found. The texts are made only for a failure.
 * @typedef {object} Verdict
 * @property {boolean} pass
 * @property {() => string} [expected]
 * @property {() => string} [received] The value itself, if left out.
 * @property {() => string} [detail]
 * @property {'pattern' | 'substring'} [kind] What is expected of a text, unless it is the whole of it.
 * @property {number} [timeout]
 * @property {string} [nearest] What the page has in its place.
 * @property {boolean} [isMissing] The locator has no element.
 * @property {string | (() => string)} [message] The whole text, from a script's own matcher.
 */

/**
 * @param {boolean} pass
 * @param {unknown} expected
 * @param {string} [relation]
 * @returns {Verdict}
 */
const verdict = (pass, expected, relation = '') => ({ pass, expected: () => relation + print(expected) });

/** @param {import('./equality.js').Mode} mode @returns {(received: unknown, expected: unknown) => Verdict} */
const deeply = mode => (received, expected) => ({
  ...verdict(equals(received, expected, mode), expected),
  detail: () => firstDifference(received, expected, mode),
});

/**
 * @param {string} sign
 * @param {(a: number, b: number) => boolean} compare
 * @returns {(received: any, expected: any) => Verdict}
 */
const ordered = (sign, compare) => (received, expected) => {
  for (const [name, value] of Object.entries({ received, expected })) {
    if (typeof value !== 'number' && typeof value !== 'bigint')
      throw badInput(`the ${name} value must be a number, but is ${print(value)}; convert it with Number()`);
  }
  return verdict(compare(received, expected), expected, `${sign} `);
};

/** @param {any} received */
function itemsOf(received) {
  if (received?.[Symbol.iterator]) return [...received];
  throw badInput(`the received value must be a string or a collection, but is ${print(received)}`);
}

/**
 * @param {any} error
 * @param {any} expected
 * @returns {Verdict}
 */
export function isExpectedError(error, expected) {
  const message = String(error?.message ?? error);
  const pass =
    expected === undefined ||
    (typeof expected === 'string'
      ? message.includes(expected)
      : expected instanceof RegExp
        ? message.search(expected) >= 0
        : typeof expected === 'function'
          ? error instanceof expected
          : isPattern(expected)
            ? expected.asymmetricMatch(error)
            : message === expected.message);
  return {
    pass,
    expected: () => (expected === undefined ? 'an error' : print(expected)),
    received: () => print(error),
  };
}

/** In a spec, what we lack must not pass for the failure that a test expects. @param {any} error */
export function passOnLack(error) {
  if (settings.isSpec && error?.code === 'UNSUPPORTED') throw error;
}

/**
 * @param {Function} received
 * @param {unknown} expected
 * @returns {Verdict}
 */
function toThrow(received, expected) {
  check('the received value', received, 'function');
  try {
    received();
  } catch (error) {
    passOnLack(error);
    return isExpectedError(error, expected);
  }
  return { ...isExpectedError(undefined, expected), pass: false, received: () => 'a function that did not throw' };
}

/** @type {Record<string, (received: any, ...args: any[]) => Verdict>} */
export const VALUE_MATCHERS = {
  toBe: (received, expected) => ({
    ...verdict(Object.is(received, expected), expected),
    detail: () =>
      isObject(received) && equals(received, expected) ? 'They are equal, but not the same object: use toEqual.' : '',
  }),
  toEqual: deeply('loose'),
  toStrictEqual: deeply('strict'),
  toMatchObject(received, expected) {
    if (!isObject(received) || !isObject(expected))
      throw badInput(`both values must be objects, but are ${print(received)} and ${print(expected)}`);
    return deeply('subset')(received, expected);
  },
  toBeDefined: received => ({ pass: received !== undefined }),
  toBeUndefined: received => ({ pass: received === undefined }),
  toBeNull: received => ({ pass: received === null }),
  toBeNaN: received => ({ pass: Number.isNaN(received) }),
  toBeTruthy: received => ({ pass: !!received }),
  toBeFalsy: received => ({ pass: !received }),
  toBeGreaterThan: ordered('>', (a, b) => a > b),
  toBeGreaterThanOrEqual: ordered('>=', (a, b) => a >= b),
  toBeLessThan: ordered('<', (a, b) => a < b),
  toBeLessThanOrEqual: ordered('<=', (a, b) => a <= b),
  toBeCloseTo: (received, expected, digits) => ordered('about', (a, b) => isClose(a, b, digits))(received, expected),
  toBeInstanceOf: (received, type) =>
    verdict(received instanceof check('expected', type, 'function'), type, 'an instance of '),
  toContain(received, expected) {
    const pass =
      typeof received === 'string'
        ? received.includes(check('expected', expected, 'string'))
        : itemsOf(received).indexOf(expected) >= 0;
    return typeof received === 'string' ? { ...verdict(pass, expected), kind: 'substring' } : verdict(pass, expected, 'to contain ');
  },
  toContainEqual: (received, expected) =>
    verdict(
      itemsOf(received).some(item => equals(item, expected)),
      expected,
      'to contain ',
    ),
  toHaveLength(received, expected) {
    if (typeof received?.length !== 'number')
      throw badInput(`the received value must have a length, but is ${print(received)}`);
    return {
      ...verdict(received.length === check('expected', expected, 'integer'), expected, 'length '),
      received: () => `length ${received.length}: ${print(received)}`,
    };
  },
  toHaveProperty(received, path, ...expected) {
    if (received === null || received === undefined) throw badInput(`the received value must not be ${received}`);
    /** @type {any[]} */
    const keys = Array.isArray(path) ? path : (check('keyPath', path, 'string').match(/[^.[\]]+/g) ?? ['']);
    const owner = keys.slice(0, -1).reduce((value, key) => value?.[key], received);
    const exists = owner !== null && owner !== undefined && keys.at(-1) in Object(owner);
    const pass = exists && (!expected.length || equals(owner[keys.at(-1)], expected[0]));
    return { pass, expected: () => `property ${print(path)}${expected.length ? ` of ${print(expected[0])}` : ''}` };
  },
  toMatch(received, expected) {
    check('the received value', received, 'string');
    const pass =
      check('expected', expected, 'text') instanceof RegExp
        ? received.search(expected) >= 0
        : received.includes(expected);
    return { ...verdict(pass, expected), kind: expected instanceof RegExp ? 'pattern' : 'substring' };
  },
  toThrow,
  toThrowError: toThrow,
};
