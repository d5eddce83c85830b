// Deep equality, with the matchers that stand for a kind of value, such as `expect.any(Number)`.

/**
 * `loose` ignores undefined fields and classes; `subset` also ignores fields that `expected` lacks.
 * @typedef {'loose' | 'strict' | 'subset'} Mode
 */

/** @param {any} value */
export const isPattern = value => typeof value?.asymmetricMatch === 'function';

/** @param {unknown} value @returns {value is Record<PropertyKey, any>} */
export const isObject = value => typeof value === 'object' && value !== null;

/** @param {object} value */
const tagOf = value => Object.prototype.toString.call(value);

/** @param {any} value @param {Mode} mode */
const keysOf = (value, mode) =>
  Reflect.ownKeys(value).filter(
    key => Object.prototype.propertyIsEnumerable.call(value, key) && (mode !== 'loose' || value[key] !== undefined),
  );

/**
 * @param {any} received
 * @param {any} expected
 * @param {Mode} mode
 * @param {[unknown, unknown][]} path The pairs being compared, for cycles.
 * @returns {boolean}
 */
export function equals(received, expected, mode = 'loose', path = []) {
  if (isPattern(expected)) return expected.asymmetricMatch(received);
  if (isPattern(received)) return received.asymmetricMatch(expected);
  if (Object.is(received, expected)) return true;
  if (!isObject(received) || !isObject(expected)) return false;
  const isPartial = mode === 'subset' && tagOf(expected) === '[object Object]';
  if (!isPartial && tagOf(received) !== tagOf(expected)) return false;
  if (mode === 'strict' && (received.constructor ?? Object) !== (expected.constructor ?? Object)) return false;
  if (expected instanceof Error) return received.name === expected.name && received.message === expected.message;
  if ([Date, Number, String, Boolean].some(type => expected instanceof type))
    return Object.is(received.valueOf(), expected.valueOf());
  if (expected instanceof RegExp || expected instanceof URL) return String(received) === String(expected);
  const enclosing = path.find(([other]) => other === received);
  if (enclosing) return enclosing[1] === expected;

  /** @type {[unknown, unknown][]} */
  const inner = [...path, [received, expected]];
  /** @param {unknown} a @param {unknown} b */
  const same = (a, b) => equals(a, b, mode, inner);
  if (expected instanceof Set || expected instanceof Map)
    return sameMembers(/** @type {any} */ (received), expected, same);
  if (expected instanceof ArrayBuffer)
    return same(new Uint8Array(/** @type {any} */ (received)), new Uint8Array(expected));
  if (Array.isArray(expected) || ArrayBuffer.isView(expected)) {
    const list = /** @type {any} */ (expected);
    if (received.length !== list.length) return false;
    for (let at = 0; at < list.length; at++) {
      if (!same(received[at], list[at]) || (mode === 'strict' && at in received !== at in list)) return false;
    }
    return true;
  }
  if (isPartial) return keysOf(expected, mode).every(key => key in received && same(received[key], expected[key]));
  if (Symbol.iterator in expected && !same([.../** @type {any} */ (received)], [.../** @type {any} */ (expected)]))
    return false;
  const keys = new Set([...keysOf(received, mode), ...keysOf(expected, mode)]);
  return [...keys].every(
    key =>
      (mode !== 'strict' || Object.hasOwn(received, key) === Object.hasOwn(expected, key)) &&
      same(received[key], expected[key]),
  );
}

/**
 * @param {Set<any> & Map<any, any>} received
 * @param {Set<any> | Map<any, any>} expected
 * @param {(a: unknown, b: unknown) => boolean} same
 */
function sameMembers(received, expected, same) {
  if (received.size !== expected.size) return false;
  /**
   * @param {any} a
   * @param {any} b
   * @param {[unknown, unknown]} entry
   */
  const isShared = (a, b, [key]) =>
    b.has(key) && (a instanceof Set || same(received.get(key), /** @type {any} */ (expected).get(key)));
  const spare = [...received.entries()].filter(entry => !isShared(received, expected, entry));
  return [...expected.entries()].every(entry => {
    if (isShared(expected, received, entry)) return true;
    const at = spare.findIndex(other => same(other, entry));
    return at >= 0 && !!spare.splice(at, 1);
  });
}

/**
 * @param {number} received
 * @param {number} expected
 * @param {number} digits
 */
export const isClose = (received, expected, digits = 2) =>
  received === expected || Math.abs(received - expected) < 10 ** -digits / 2;

/** @type {Record<string, (received: any, ...args: any[]) => boolean>} */
export const PATTERNS = {
  any: (received, type) =>
    type === Object
      ? typeof received === 'object'
      : received !== null && received !== undefined && Object(received) instanceof type,
  anything: received => received !== null && received !== undefined,
  arrayContaining: (received, /** @type {unknown[]} */ items) =>
    !items.length || (Array.isArray(received) && items.every(item => received.some(other => equals(other, item)))),
  arrayOf: (received, item) => Array.isArray(received) && received.every(other => equals(other, item)),
  closeTo: (received, expected, digits) => typeof received === 'number' && isClose(received, expected, digits),
  objectContaining: (received, fields) =>
    isObject(received) && Reflect.ownKeys(fields).every(key => key in received && equals(received[key], fields[key])),
  stringContaining: (received, text) => typeof received === 'string' && received.includes(text),
  stringMatching: (received, pattern) => typeof received === 'string' && received.search(pattern) >= 0,
};
