// Node's `crypto`: hashes, HMAC and random values.
import { crypto as webcrypto, getRandomValues, randomUUID } from '../web/crypto.js';
import { Buffer, bufferOf } from './buffer.js';
import { allLacking, notHere } from './lacking.js';
import native from './native.js';
import { nodeError, withCallback } from './shared.js';

/** @typedef {import('./shared.js').Methods} Methods */

const HASHES = ['md5', 'sha1', 'sha256', 'sha384', 'sha512'];

/** @param {unknown} algorithm @param {string[]} known */
function hashName(algorithm, known) {
  const name = String(algorithm).toLowerCase().replace(/^rsa|-/g, '');
  if (!known.includes(name)) throw notHere(`the hash ${algorithm}, in this use,`);
  return name;
}

/** @param {Uint8Array | undefined} bytes @param {string} [encoding] */
const encoded = (bytes, encoding) => (encoding && encoding !== 'buffer' ? bufferOf(bytes).toString(encoding) : bufferOf(bytes));

class Hash {
  #finish;
  #parts;

  /** @param {(data: Uint8Array) => Uint8Array | undefined} finish @param {Uint8Array[]} parts */
  constructor(finish, parts = []) {
    this.#finish = finish;
    this.#parts = parts;
  }

  /** @param {unknown} data @param {string} [encoding] */
  update(data, encoding) {
    this.#parts.push(new Uint8Array(bufferOf(data, encoding)));
    return this;
  }

  copy() {
    return new Hash(this.#finish, [...this.#parts]);
  }

  /** @param {string} [encoding] */
  digest(encoding) {
    return encoded(this.#finish(Buffer.concat(this.#parts)), encoding);
  }
}

/** @param {Methods[string]} work @returns {Methods[string]} */
const orWithCallback =
  work =>
  (...args) =>
    (typeof args.at(-1) === 'function' ? withCallback(work) : work)(...args);

/** @param {number[]} bounds */
function randomInt(...bounds) {
  const [low, high] = bounds.length > 1 ? bounds : [0, bounds[0]];
  const range = high - low;
  if (!Number.isSafeInteger(low) || !Number.isSafeInteger(high) || range < 1 || range > 2 ** 48) {
    throw nodeError(RangeError, 'ERR_OUT_OF_RANGE', 'randomInt takes whole numbers, with max above min by 2 ** 48 at most');
  }
  for (;;) {
    const drawn = bufferOf(native.randomBytes(6)).readUIntBE(0, 6);
    // The last, partial run of values would favour the low ones.
    if (drawn < 2 ** 48 - (2 ** 48 % range)) return low + (drawn % range);
  }
}

/** @type {Methods} */
const members = {
  createHash(algorithm) {
    const name = hashName(algorithm, HASHES);
    return new Hash(data => native.digest(name, data));
  },
  createHmac(algorithm, secret) {
    const [name, key] = [hashName(algorithm, HASHES.slice(1)), new Uint8Array(bufferOf(secret))];
    return new Hash(data => native.hmac(name, key, data));
  },
  hash: (algorithm, data, encoding = 'hex') => members.createHash(algorithm).update(data).digest(encoding),
  getHashes: () => [...HASHES],
  pbkdf2Sync: (secret, salt, rounds, length, algorithm) =>
    encoded(native.pbkdf2(hashName(algorithm, HASHES.slice(1)), bufferOf(secret), bufferOf(salt), rounds, length)),
  randomBytes: orWithCallback(size => encoded(native.randomBytes(size))),
  randomFillSync(target, start = 0, size = target.byteLength - start) {
    bufferOf(target).set(native.randomBytes(size), start);
    return target;
  },
  randomInt: orWithCallback(randomInt),
  randomUUID,
  getRandomValues,
  timingSafeEqual(one, other) {
    const [first, second] = [bufferOf(one), bufferOf(other)];
    if (first.length !== second.length) throw nodeError(RangeError, 'ERR_CRYPTO_TIMING_SAFE_EQUAL_LENGTH', 'Input buffers must have the same byte length');
    return first.reduce((/** @type {number} */ bits, /** @type {number} */ byte, /** @type {number} */ at) => bits | (byte ^ second[at]), 0) === 0;
  },
};

export default {
  ...allLacking(
    'crypto',
    `KeyObject createCipheriv createDecipheriv createECDH createPrivateKey createPublicKey createSecretKey createSign createVerify
    generateKeyPair generateKeyPairSync hkdf hkdfSync privateDecrypt publicEncrypt scrypt scryptSync sign verify`,
  ),
  ...members,
  pbkdf2: withCallback(members.pbkdf2Sync),
  randomFill: withCallback(members.randomFillSync),
  subtle: webcrypto.subtle,
  webcrypto,
};
