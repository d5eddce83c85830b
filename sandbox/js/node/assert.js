// Node's `assert`.
import { isDeepEqual } from './equality.js';
import { inspect } from './inspect.js';
import { badType } from './shared.js';

/** @typedef {import('./shared.js').Methods} Methods */

class AssertionError extends Error {
  /** @param {{ message?: string, actual?: unknown, expected?: unknown, operator?: string }} details */
  constructor({ message, ...details }) {
    super(message);
    Object.assign(this, { name: 'AssertionError', code: 'ERR_ASSERTION' }, details);
  }
}

/** @param {any} own The caller's message or error. @param {string} usual @param {object} [details] @returns {never} */
function fail(own, usual, details) {
  throw own instanceof Error ? own : new AssertionError({ message: own ?? usual, ...details });
}

/** @param {unknown} value */
const shown = value => inspect(value, { depth: 6 });

/** @param {string} operator @param {string} wanted @param {(one: any, other: any) => boolean} holds @returns {Methods[string]} */
const comparison = (operator, wanted, holds) => (actual, expected, message) => {
  if (holds(actual, expected)) return;
  fail(message, `Expected ${wanted}:\n\nactual:   ${shown(actual)}\nexpected: ${shown(expected)}`, { actual, expected, operator });
};

/** @param {string} name @param {string} how @param {(one: any, other: any) => boolean} holds @returns {Methods} */
function withOpposite(name, how, holds) {
  const opposite = `not${name[0].toUpperCase()}${name.slice(1)}`;
  return {
    [name]: comparison(name, `values to be ${how}`, holds),
    [opposite]: comparison(opposite, `values not to be ${how}`, (one, other) => !holds(one, other)),
  };
}

/** @param {unknown} text @param {RegExp} pattern */
function matches(text, pattern) {
  if (!(pattern instanceof RegExp)) throw badType('regexp', 'a RegExp', pattern);
  return typeof text === 'string' && pattern.test(text);
}

/** @param {any} error @param {any} wanted */
function isWanted(error, wanted) {
  if (wanted === undefined || typeof wanted === 'string') return true;
  if (wanted instanceof RegExp) return wanted.test(String(error));
  if (typeof wanted === 'function') {
    if (wanted.prototype && error instanceof wanted) return true;
    return !(wanted === Error || wanted.prototype instanceof Error) && wanted(error) === true;
  }
  return [...Object.keys(wanted), ...(wanted instanceof Error ? ['name', 'message'] : [])].every(key =>
    wanted[key] instanceof RegExp && typeof error?.[key] === 'string' ? wanted[key].test(error[key]) : isDeepEqual(error?.[key], wanted[key], true),
  );
}

/** @param {unknown[]} errors What was thrown, if anything. @param {string} what @param {any} wanted @param {unknown} message */
function expectError(errors, what, wanted, message) {
  if (!errors.length) fail(typeof wanted === 'string' ? wanted : message, `Missing expected ${what}.`);
  if (!isWanted(errors[0], wanted)) fail(message, `The ${what} ${shown(errors[0])} does not match ${shown(wanted)}`, { actual: errors[0] });
}

/** @param {unknown[]} errors @param {string} what @param {any} wanted */
function expectNoError(errors, what, wanted) {
  if (!errors.length) return;
  if (!isWanted(errors[0], wanted)) throw errors[0];
  fail(undefined, `Got unwanted ${what}: ${shown(errors[0])}`, { actual: errors[0] });
}

/** @param {Function} work */
function errorsOf(work) {
  if (typeof work !== 'function') throw badType('fn', 'a function', work);
  try {
    work();
    return [];
  } catch (error) {
    return [error];
  }
}

/** @param {any} work @returns {Promise<unknown[]>} */
async function rejectionsOf(work) {
  const promise = typeof work === 'function' ? work() : work;
  if (typeof promise?.then !== 'function') throw badType('promiseFn', 'a promise, or a function that gives one', promise);
  return promise.then(() => [], (/** @type {unknown} */ error) => [error]);
}

/** @type {Methods[string]} */
const ok = (value, message) => void (value || fail(message, 'The expression evaluated to a falsy value', { actual: value, expected: true }));

/** @type {Methods} */
const members = {
  ok,
  // eslint-disable-next-line eqeqeq -- That is what the loose comparison means.
  ...withOpposite('equal', 'loosely equal', (one, other) => one == other || Object.is(one, other)),
  ...withOpposite('strictEqual', 'strictly equal', Object.is),
  ...withOpposite('deepEqual', 'loosely deep-equal', (one, other) => isDeepEqual(one, other, false)),
  ...withOpposite('deepStrictEqual', 'strictly deep-equal', (one, other) => isDeepEqual(one, other, true)),
  match: comparison('match', 'the input to match the regular expression', matches),
  doesNotMatch: comparison('doesNotMatch', 'a string that does not match', (text, pattern) => !matches(text, pattern) && typeof text === 'string'),
  fail: message => fail(message, 'Failed'),
  ifError: error => void (error == null || fail(undefined, `ifError got unwanted exception: ${error?.message ?? shown(error)}`)),
  throws: (work, wanted, message) => expectError(errorsOf(work), 'exception', wanted, message),
  doesNotThrow: (work, wanted) => expectNoError(errorsOf(work), 'exception', wanted),
  rejects: async (work, wanted, message) => expectError(await rejectionsOf(work), 'rejection', wanted, message),
  doesNotReject: async (work, wanted) => expectNoError(await rejectionsOf(work), 'rejection', wanted),
};

export const strict = Object.assign(ok.bind(undefined), members, {
  AssertionError,
  equal: members.strictEqual,
  notEqual: members.notStrictEqual,
  deepEqual: members.deepStrictEqual,
  notDeepEqual: members.notDeepStrictEqual,
});

export default Object.assign(ok.bind(undefined), members, { AssertionError, strict: Object.assign(strict, { strict }) });
