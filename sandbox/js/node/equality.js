// Deep equality, as Node's `assert` has it.

/** @param {unknown} value */
const tagOf = value => Object.prototype.toString.call(value);

/** @param {any} value @param {boolean} isStrict */
const keysOf = (value, isStrict) =>
  isStrict ? Reflect.ownKeys(value).filter(key => Object.prototype.propertyIsEnumerable.call(value, key)) : Object.keys(value);

/** What an object holds outside its properties, in order. @param {any} value @returns {unknown[]} */
function contentOf(value) {
  if (value instanceof RegExp || tagOf(value) === '[object URL]') return [String(value)];
  if (value instanceof Error) return [value.name, value.message, value.cause];
  if (value instanceof ArrayBuffer) return [new Uint8Array(value)];
  if (value instanceof DataView) return [new Uint8Array(value.buffer, value.byteOffset, value.byteLength)];
  if (Array.isArray(value)) return [value.length];
  return [Date, Number, String, Boolean, BigInt].some(type => value instanceof type) ? [value.valueOf()] : [];
}

/**
 * @param {any} one
 * @param {any} other
 * @param {boolean} isStrict
 * @param {[unknown, unknown][]} [above] The pairs that are being compared already.
 * @returns {boolean}
 */
export function isDeepEqual(one, other, isStrict, above = []) {
  if (Object.is(one, other)) return true;
  const objects = [one, other].filter(value => typeof value === 'object' && value !== null).length;
  // eslint-disable-next-line eqeqeq -- That is what the loose comparison means.
  if (objects < 2) return !isStrict && objects === 0 && one == other;
  if (tagOf(one) !== tagOf(other) || (isStrict && Object.getPrototypeOf(one) !== Object.getPrototypeOf(other))) return false;
  if (above.some(([first, second]) => first === one && second === other)) return true;
  /** @type {[unknown, unknown][]} */
  const path = [...above, [one, other]];
  const same = (/** @type {unknown} */ first, /** @type {unknown} */ second) => isDeepEqual(first, second, isStrict, path);
  if (one instanceof Map || one instanceof Set) {
    if (one.size !== other.size) return false;
    const unmatched = [...other];
    for (const item of one) {
      const at = unmatched.findIndex(candidate => same(item, candidate));
      if (at < 0) return false;
      unmatched.splice(at, 1);
    }
  }
  const [keys, content] = [keysOf(one, isStrict), contentOf(other)];
  return (
    contentOf(one).every((part, at) => same(part, content[at])) &&
    keys.length === keysOf(other, isStrict).length &&
    keys.every(key => Object.hasOwn(other, key) && same(one[key], other[key]))
  );
}
