// Node's `buffer`.
import text from '../web/native-text.js';
import { badType, nodeError } from './shared.js';

/** @typedef {import('./shared.js').Methods} Methods */

/** QuickJS has `fromHex`, `toBase64` and their like. @type {any} */
const Bytes = Uint8Array;
const PIECE = 8192;

/** @param {ArrayLike<number> & { subarray(start: number, end: number): any }} units */
function charactersOf(units) {
  let all = '';
  for (let at = 0; at < units.length; at += PIECE) all += String.fromCharCode(...units.subarray(at, at + PIECE));
  return all;
}

/** @param {string} string @param {any} Units */
const unitsOf = (string, Units) => new Uint8Array(new Units(string.length).map((/** @type {number} */ _, /** @type {number} */ at) => string.charCodeAt(at)).buffer);

/** Node reads either alphabet, and skips what belongs to neither. @param {string} string */
function fromBase64(string) {
  const digits = string.replace(/=[^]*|[^\w+/-]/g, '').replaceAll('-', '+').replaceAll('_', '/');
  return Bytes.fromBase64(digits.length % 4 === 1 ? digits.slice(0, -1) : digits);
}

const decodeUtf8 = text.decoder('utf-8', false, true);

/** @type {Record<string, { encode(string: string): Uint8Array, decode(bytes: any): string }>} */
const CODECS = {
  utf8: { encode: string => text.encode(string.toWellFormed()), decode: bytes => decodeUtf8(bytes, true) ?? '' },
  hex: { encode: string => Bytes.fromHex(string.slice(0, string.search(/[^\da-f]|$/i) & ~1)), decode: bytes => bytes.toHex() },
  base64: { encode: fromBase64, decode: bytes => bytes.toBase64() },
  base64url: { encode: fromBase64, decode: bytes => bytes.toBase64({ alphabet: 'base64url', omitPadding: true }) },
  latin1: { encode: string => unitsOf(string, Uint8Array), decode: charactersOf },
  ascii: { encode: string => unitsOf(string, Uint8Array), decode: bytes => charactersOf(bytes.map((/** @type {number} */ byte) => byte & 127)) },
  utf16le: {
    encode: string => unitsOf(string, Uint16Array),
    decode: bytes => charactersOf(new Uint16Array(new Uint8Array(bytes).buffer, 0, bytes.length >> 1)),
  },
};

/** @param {unknown} encoding */
export function encodingName(encoding) {
  const name = String(encoding || 'utf8').toLowerCase().replace('-', '').replace('binary', 'latin1').replace('ucs2', 'utf16le');
  return Object.hasOwn(CODECS, name) ? name : undefined;
}

/** @param {unknown} encoding */
function codecOf(encoding) {
  const name = encodingName(encoding);
  if (!name) throw nodeError(TypeError, 'ERR_UNKNOWN_ENCODING', `Unknown encoding: ${encoding}`);
  return CODECS[name];
}

/** @param {Uint8Array} bytes @returns {any} */
const adopt = bytes => Object.setPrototypeOf(bytes, Buffer.prototype);

/** Old packages call it with or without `new`, and typed arrays do so to make their parts. @type {any} */
export const Buffer = function Buffer(/** @type {any[]} */ ...args) {
  return typeof args[0] === 'number' ? adopt(new Uint8Array(args[0])) : statics.from(...args);
};
Object.setPrototypeOf(Object.setPrototypeOf(Buffer, Uint8Array).prototype, Uint8Array.prototype);

/** @param {Uint8Array} one @param {Uint8Array} other */
function compare(one, other) {
  const shared = Math.min(one.length, other.length);
  for (let at = 0; at < shared; at++) if (one[at] !== other[at]) return one[at] < other[at] ? -1 : 1;
  return Math.sign(one.length - other.length);
}

/** @type {Methods} */
const statics = {
  from(value, encodingOrStart, length) {
    if (typeof value === 'string') return adopt(codecOf(encodingOrStart).encode(value));
    if (value instanceof ArrayBuffer || value instanceof SharedArrayBuffer) return adopt(new Uint8Array(value, encodingOrStart, length));
    if (value instanceof String) return statics.from(String(value), encodingOrStart);
    const numbers = value?.type === 'Buffer' ? value.data : value;
    if (typeof numbers?.length !== 'number') throw badType('first', 'a string, a Buffer, an ArrayBuffer or an array', value);
    return adopt(new Uint8Array(numbers));
  },
  alloc(size, fill, encoding) {
    if (typeof size !== 'number') throw badType('size', 'a number', size);
    return fill ? Buffer(size).fill(fill, encoding) : Buffer(size);
  },
  allocUnsafe: size => statics.alloc(size),
  allocUnsafeSlow: size => statics.alloc(size),
  byteLength: (value, encoding) => (typeof value === 'string' ? codecOf(encoding).encode(value) : value).byteLength,
  compare,
  concat(/** @type {Uint8Array[]} */ parts, length = parts.reduce((sum, part) => sum + part.length, 0)) {
    const whole = Buffer(length);
    let at = 0;
    for (const part of parts) {
      if (!(part instanceof Uint8Array)) throw badType('list', 'an array of Buffers', part);
      at += methods.copy.call(part, whole, at);
    }
    return whole;
  },
  isBuffer: value => value instanceof Buffer,
  isEncoding: name => typeof name === 'string' && !!name && !!encodingName(name),
};

/** @param {Uint8Array} bytes @param {any} wanted @param {any} from @param {any} encoding @param {1 | -1} step */
function search(bytes, wanted, from, encoding, step) {
  if (typeof from === 'string') [from, encoding] = [undefined, from];
  const part = typeof wanted === 'number' ? [wanted & 255] : [...Buffer.from(wanted, encoding)];
  const last = bytes.length - part.length;
  const start = from < 0 ? from + bytes.length : (from ?? (step > 0 ? 0 : last));
  for (let at = step > 0 ? Math.max(start, 0) : Math.min(start, last); at >= 0 && at <= last; at += step) {
    if (part.every((byte, offset) => bytes[at + offset] === byte)) return at;
  }
  return -1;
}

/** @param {number} size @returns {Methods[string]} */
const swapper = size =>
  /** @this {Uint8Array} */
  function () {
    if (this.length % size) throw nodeError(RangeError, 'ERR_INVALID_BUFFER_SIZE', `Buffer size must be a multiple of ${size * 8}-bits`);
    for (let at = 0; at < this.length; at += size) this.subarray(at, at + size).reverse();
    return this;
  };

/** @type {Methods} */
const methods = {
  /** @param {string} [encoding] @param {number} [start] @param {number} [end] */
  toString(encoding, start, end) {
    return codecOf(encoding).decode(start || end !== undefined ? this.subarray(Math.max(start ?? 0, 0), end) : this);
  },
  toJSON() {
    return { type: 'Buffer', data: [...this] };
  },
  slice(start, end) {
    return this.subarray(start, end);
  },
  equals(other) {
    if (!(other instanceof Uint8Array)) throw badType('otherBuffer', 'a Buffer or a Uint8Array', other);
    return this.length === other.length && compare(this, other) === 0;
  },
  compare(other, otherStart, otherEnd, start, end) {
    return compare(this.subarray(start, end), other.subarray(otherStart, otherEnd));
  },
  copy(target, at = 0, start = 0, end = Infinity) {
    const part = this.subarray(start, Math.max(start, Math.min(end, start + target.length - at)));
    if (part.length) target.set(part, at);
    return part.length;
  },
  write(string, ...rest) {
    const encoding = typeof rest.at(-1) === 'string' ? rest.pop() : undefined;
    const [at = 0, length] = rest;
    return Buffer.from(string, encoding).copy(this, at, 0, length);
  },
  fill(value, ...rest) {
    const encoding = typeof rest.at(-1) === 'string' ? rest.pop() : undefined;
    const [start = 0, end = this.length] = rest;
    const pattern = typeof value === 'string' || value instanceof Uint8Array ? Buffer.from(value, encoding) : [value];
    for (let at = start; at < end; at++) this[at] = pattern[(at - start) % pattern.length];
    return this;
  },
  indexOf(wanted, from, encoding) {
    return search(this, wanted, from, encoding, 1);
  },
  lastIndexOf(wanted, from, encoding) {
    return search(this, wanted, from, encoding, -1);
  },
  includes(wanted, from, encoding) {
    return search(this, wanted, from, encoding, 1) >= 0;
  },
  swap16: swapper(2),
  swap32: swapper(4),
  swap64: swapper(8),
};

/** @param {Uint8Array} bytes @param {number} at @param {number} size @returns {any} */
function viewOf(bytes, at, size) {
  if (at >= 0 && at + size <= bytes.length) return new DataView(bytes.buffer, bytes.byteOffset + at, size);
  throw nodeError(RangeError, 'ERR_OUT_OF_RANGE', `The value of "offset" is out of range. Received ${at}`);
}

/** @param {string} name @param {Methods} pair */
function addNumber(name, { read, write }) {
  for (const spelling of [name, name.replace('Uint', 'UInt')]) Object.assign(methods, { [`read${spelling}`]: read, [`write${spelling}`]: write });
}

for (const order of ['LE', 'BE']) {
  for (const type of 'Int8 Uint8 Int16 Uint16 Int32 Uint32 BigInt64 BigUint64 Float32 Float64'.split(' ')) {
    const size = Number(/\d+/.exec(type)) / 8;
    addNumber(type.replace('Float32', 'Float').replace('Float64', 'Double') + (size > 1 ? order : ''), {
      read(at = 0) {
        return viewOf(this, at, size)[`get${type}`](0, order === 'LE');
      },
      write(value, at = 0) {
        viewOf(this, at, size)[`set${type}`](0, value, order === 'LE');
        return at + size;
      },
    });
  }
  /** The place of the byte that is worth 256 to this power. @type {(power: number, size: number) => number} */
  const place = (power, size) => (order === 'LE' ? power : size - 1 - power);
  for (const type of /** @type {const} */ (['Int', 'Uint'])) {
    addNumber(type + order, {
      read(at, size) {
        let value = 0n;
        for (let power = size; power-- > 0; ) value = value * 256n + BigInt(viewOf(this, at, size).getUint8(place(power, size)));
        return Number(BigInt[`as${type}N`](size * 8, value));
      },
      write(value, at, size) {
        for (let power = 0; power < size; power++) viewOf(this, at, size).setUint8(place(power, size), Math.floor(value / 256 ** power));
        return at + size;
      },
    });
  }
}

Object.assign(Buffer, statics, { poolSize: PIECE });
for (const [name, value] of Object.entries(methods)) {
  Object.defineProperty(Buffer.prototype, name, { value, writable: true, configurable: true });
}

/** The bytes of a string or of any view, not copied. @param {any} data @param {unknown} [encoding] @returns {any} */
export function bufferOf(data, encoding) {
  if (ArrayBuffer.isView(data)) return Buffer.from(data.buffer, data.byteOffset, data.byteLength);
  if (typeof data === 'string' || data instanceof ArrayBuffer) return Buffer.from(data, typeof data === 'string' ? encoding : 0);
  throw badType('data', 'a string, a Buffer or a typed array', data);
}

const MAX_LENGTH = 2 ** 31 - 1;

export default {
  Buffer,
  SlowBuffer: Buffer,
  atob,
  btoa,
  kMaxLength: MAX_LENGTH,
  constants: { MAX_LENGTH, MAX_STRING_LENGTH: 2 ** 30 - 1 },
  get Blob() {
    return Blob;
  },
  get File() {
    return File;
  },
};
