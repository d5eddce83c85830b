// Node's `string_decoder`.
import { Buffer, bufferOf, encodingName } from './buffer.js';
import { inherit, nodeError } from './shared.js';

/** How many bytes at the end belong to a character that is not yet whole. @param {Uint8Array} bytes @param {string} encoding */
function unfinished(bytes, encoding) {
  if (encoding.startsWith('base64')) return bytes.length % 3;
  if (encoding === 'utf16le') {
    const odd = bytes.length % 2;
    return odd + ((bytes[bytes.length - odd - 1] & 0xfc) === 0xd8 ? 2 : 0);
  }
  for (let back = 1; encoding === 'utf8' && back <= Math.min(3, bytes.length); back++) {
    const ones = Math.clz32(~bytes[bytes.length - back] << 24);
    if (ones !== 1) return ones > back ? back : 0;
  }
  return 0;
}

/** @this {any} @param {string} [encoding] */
function StringDecoder(encoding) {
  Object.assign(this, { encoding: encodingName(encoding), _held: Buffer.alloc(0) });
  if (!this.encoding) throw nodeError(TypeError, 'ERR_UNKNOWN_ENCODING', `Unknown encoding: ${encoding}`);
}

export default {
  StringDecoder: inherit(StringDecoder, null, {
    write(chunk) {
      if (typeof chunk === 'string') return chunk;
      const bytes = Buffer.concat([this._held, bufferOf(chunk)]);
      const end = bytes.length - unfinished(bytes, this.encoding);
      this._held = bytes.subarray(end);
      return bytes.toString(this.encoding, 0, end);
    },
    end(chunk) {
      const text = (chunk ? this.write(chunk) : '') + this._held.toString(this.encoding);
      this._held = Buffer.alloc(0);
      return text;
    },
  }),
};
