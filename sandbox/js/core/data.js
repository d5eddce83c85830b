// Refuses values that JSON would silently turn into something else.

/**
 * Throws if `value` holds a promise, a Map or a Set, each of which would become `{}`, or is itself no data at all.
 * @param {unknown} value
 * @param {string} what
 */
export function refuseLoss(value, what) {
  if (typeof value === 'function' || typeof value === 'symbol') {
    throw new TypeError(`${what} is a ${typeof value}, which is not JSON data`);
  }
  JSON.stringify(value, (key, inner) => {
    const advice = adviceFor(inner);
    if (advice) throw new TypeError(`${key === '' ? what : `'${key}' in ${what}`} is ${advice}`);
    // Only the walk matters, so no long text is built.
    return typeof inner === 'string' ? '' : inner;
  });
}

/** @param {unknown} value */
function adviceFor(value) {
  if (typeof value !== 'object') return undefined;
  if (value instanceof Promise) return 'a promise; await it, or await Promise.all(…) for an array of them';
  if (value instanceof Map) return 'a Map, which JSON cannot hold; use Object.fromEntries(map)';
  if (value instanceof Set) return 'a Set, which JSON cannot hold; use [...set]';
  return undefined;
}

/**
 * The error for a value on which `JSON.stringify` threw.
 * @param {any} error
 * @param {string} what
 */
export function explain(error, what) {
  if (!(error instanceof Error) || 'code' in error) return error;
  const explained = new TypeError(`${what} cannot be written as JSON: ${error.message}`);
  explained.stack = error.stack;
  return explained;
}
