// Node's `util/types`.

const TAGGED = `ArrayBuffer AsyncFunction BigInt64Array BigUint64Array DataView Date Float32Array Float64Array
  GeneratorFunction Int8Array Int16Array Int32Array Map Promise RegExp Set SharedArrayBuffer Uint8Array
  Uint8ClampedArray Uint16Array Uint32Array WeakMap WeakSet`.split(/\s+/);

/** @param {string[]} tags @returns {(value: unknown) => boolean} */
const hasTag =
  (...tags) =>
  value =>
    Object(value) === value && tags.includes(Object.prototype.toString.call(value).slice(8, -1));

export default {
  ...Object.fromEntries(TAGGED.map(tag => [`is${tag}`, hasTag(tag)])),
  isNativeError: hasTag('Error'),
  isAnyArrayBuffer: hasTag('ArrayBuffer', 'SharedArrayBuffer'),
  isBoxedPrimitive: hasTag('BigInt', 'Boolean', 'Number', 'String', 'Symbol'),
  isArrayBufferView: ArrayBuffer.isView,
  isTypedArray: (/** @type {unknown} */ value) => ArrayBuffer.isView(value) && !(value instanceof DataView),
};
