// `TextEncoder` and `TextDecoder`, with every encoding of the web.
import native from './native-text.js';
import { asText } from './strings.js';

export class TextEncoder {
  get encoding() {
    return 'utf-8';
  }

  encode(text = '') {
    return native.encode(asText(text));
  }

  /**
   * @param {string} text
   * @param {Uint8Array} destination
   */
  encodeInto(text, destination) {
    // No character takes fewer bytes than code units. One more unit keeps a last pair whole.
    const bytes = this.encode(`${text}`.slice(0, destination.length + 1));
    let written = Math.min(bytes.length, destination.length);
    while ((bytes[written] & 0xc0) === 0x80) written--;
    const fitting = bytes.subarray(0, written);
    destination.set(fitting);
    return { read: new TextDecoder('utf-8', { ignoreBOM: true }).decode(fitting).length, written };
  }
}

/** @param {unknown} source */
function bytesOf(source) {
  if (ArrayBuffer.isView(source)) return new Uint8Array(source.buffer, source.byteOffset, source.byteLength);
  if (source instanceof ArrayBuffer || source instanceof SharedArrayBuffer) return new Uint8Array(source);
  throw new TypeError('TextDecoder takes a Uint8Array or an ArrayBuffer; for an array, use new Uint8Array(array)');
}

export class TextDecoder {
  #decode;

  constructor(label = 'utf-8', { fatal = false, ignoreBOM = false } = {}) {
    const encoding = native.encodingName(asText(label));
    if (!encoding) throw new RangeError(`'${label}' is not the name of an encoding`);
    this.encoding = encoding;
    this.fatal = Boolean(fatal);
    this.ignoreBOM = Boolean(ignoreBOM);
    this.#decode = native.decoder(encoding, this.fatal, this.ignoreBOM);
  }

  /** @param {unknown} [source] */
  decode(source = new Uint8Array(), { stream = false } = {}) {
    const text = this.#decode(bytesOf(source), !stream);
    if (text === undefined) throw new TypeError(`the bytes are not valid ${this.encoding}`);
    return text;
  }
}
