// The web's `crypto`: random values, hashes and HMAC.
import { bufferOf } from '../node/buffer.js';
import { allLacking, notHere } from '../node/lacking.js';
import native from '../node/native.js';

/** @type {WeakMap<object, Uint8Array>} */
const secrets = new WeakMap();

/** @template {ArrayBufferView} View @param {View} view */
export function getRandomValues(view) {
  new Uint8Array(view.buffer, view.byteOffset, view.byteLength).set(native.randomBytes(view.byteLength));
  return view;
}

export function randomUUID() {
  const bytes = bufferOf(native.randomBytes(16));
  bytes[6] = (bytes[6] & 0x0f) | 0x40;
  bytes[8] = (bytes[8] & 0x3f) | 0x80;
  return bytes.toString('hex').replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

/** @param {any} algorithm */
const nameOf = algorithm => String(algorithm?.name ?? algorithm).toUpperCase();

/** @param {unknown} algorithm */
function hashOf(algorithm) {
  if (!/^SHA-(1|256|384|512)$/.test(nameOf(algorithm))) throw notHere(`the hash ${nameOf(algorithm)}`);
  return nameOf(algorithm).replace('SHA-', 'sha');
}

/** @param {unknown} algorithm @param {any} key @param {unknown} data */
function sign(algorithm, key, data) {
  const secret = secrets.get(key);
  if (nameOf(algorithm) !== 'HMAC' || !secret) throw notHere(`signing with ${nameOf(algorithm)}`);
  return bufferOf(native.hmac(hashOf(key.algorithm.hash), secret, bufferOf(data)));
}

/** @type {import('../node/shared.js').Methods} */
const subtle = {
  ...allLacking('crypto.subtle', 'decrypt deriveBits deriveKey encrypt exportKey generateKey unwrapKey wrapKey'),
  digest: async (algorithm, data) => native.digest(hashOf(algorithm), bufferOf(data))?.buffer,
  async importKey(format, secret, algorithm, extractable, usages) {
    if (format !== 'raw' || nameOf(algorithm) !== 'HMAC') throw notHere(`a ${format} key for ${nameOf(algorithm)}`);
    const key = { type: 'secret', algorithm: { name: 'HMAC', hash: { name: nameOf(algorithm.hash) } }, extractable, usages };
    secrets.set(key, new Uint8Array(bufferOf(secret)));
    return key;
  },
  sign: async (algorithm, key, data) => sign(algorithm, key, data).buffer,
  verify: async (algorithm, key, signature, data) => sign(algorithm, key, data).equals(bufferOf(signature)),
};

export const crypto = { getRandomValues, randomUUID, subtle };
