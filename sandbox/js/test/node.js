// The few globals of Node's that specs count on.

import { bytesOf, joined } from '../page/files.js';

class Buffer extends Uint8Array {
  /** @param {any} data @param {any} [encoding] @returns {any} */
  static from(data, encoding) {
    if (typeof data !== 'string') return new Buffer(data);
    const decoders = /** @type {any} */ (Uint8Array);
    return new Buffer(
      encoding === 'base64'
        ? decoders.fromBase64(data)
        : encoding === 'hex'
          ? decoders.fromHex(data)
          : bytesOf('data', data),
    );
  }

  /** @param {Uint8Array[]} chunks */
  static concat = chunks => new Buffer(joined(chunks));

  /** @param {unknown} value */
  static isBuffer = value => value instanceof Uint8Array;

  /** @param {string} [encoding] @returns {string} */
  toString(encoding) {
    const bytes = /** @type {any} */ (this);
    return encoding === 'base64'
      ? bytes.toBase64()
      : encoding === 'hex'
        ? bytes.toHex()
        : new TextDecoder(encoding).decode(this);
  }
}

/** @param {Record<string, string>} env */
export function installNodeGlobals(env) {
  Object.assign(globalThis, { Buffer, __dirname: '.', process: { env, platform: 'linux', argv: [], cwd: () => '.' } });
}
