// Node's `util`.
import { TextDecoder, TextEncoder } from '../web/text.js';
import { isDeepEqual } from './equality.js';
import { inspect } from './inspect.js';
import { allLacking } from './lacking.js';
import { badType, withCallback } from './shared.js';
import types from './util-types.js';

const PROMISIFIED = Symbol.for('nodejs.util.promisify.custom');

/** @param {unknown} value */
const asText = value => (typeof value === 'string' ? value : inspect(value));

/** @type {import('./shared.js').Methods} */
const CONVERSIONS = {
  s: asText,
  d: value => inspect(typeof value === 'bigint' ? value : Number(value)),
  i: value => inspect(typeof value === 'bigint' ? value : parseInt(value)),
  f: value => inspect(parseFloat(value)),
  j: value => JSON.stringify(value),
  o: inspect,
  O: inspect,
  c: () => '',
};

/** @param {unknown[]} values */
function format(...values) {
  if (typeof values[0] !== 'string' || values.length === 1) return values.map(asText).join(' ');
  const head = String(values.shift()).replace(/%([sdifjoOc%])/g, (whole, letter) =>
    letter === '%' ? letter : values.length ? CONVERSIONS[letter](values.shift()) : whole,
  );
  return [head, ...values.map(asText)].join(' ');
}

/** @param {any} work */
function promisify(work) {
  if (typeof work !== 'function') throw badType('original', 'a function', work);
  /** @this {unknown} @param {unknown[]} args */
  function promised(...args) {
    return new Promise((resolve, reject) => {
      work.call(this, ...args, (/** @type {unknown} */ error, /** @type {unknown} */ value) => (error ? reject(error) : resolve(value)));
    });
  }
  return work[PROMISIFIED] ?? promised;
}
promisify.custom = PROMISIFIED;

export default {
  ...allLacking('util', 'parseArgs'),
  TextDecoder,
  TextEncoder,
  callbackify: withCallback,
  format,
  inspect,
  isArray: Array.isArray,
  promisify,
  types,
  debuglog: () => Object.assign(() => {}, { enabled: false }),
  deprecate: (/** @type {Function} */ work) => work,
  formatWithOptions: (/** @type {unknown} */ _, /** @type {unknown[]} */ ...values) => format(...values),
  /** @param {any} type @param {Function} base */
  inherits(type, base) {
    type.super_ = base;
    Object.setPrototypeOf(type.prototype, base.prototype);
  },
  isDeepStrictEqual: (/** @type {unknown} */ one, /** @type {unknown} */ other) => isDeepEqual(one, other, true),
  // eslint-disable-next-line no-control-regex -- Those are what it removes.
  stripVTControlCharacters: (/** @type {string} */ text) => text.replace(/\u001b\[[\d;?]*[ -/]*[@-~]/g, ''),
  styleText: (/** @type {unknown} */ _, /** @type {string} */ text) => text,
};
