// `TextEncoder` and `TextDecoder`, with every encoding of the web.
import { checkArity, knownOptions, strictMethods } from '../core/arguments.js';
import native from './native-text.js';
import { asText } from './strings.js';

export class TextEncoder {
  /** @param {unknown[]} args */
  constructor(...args) {
    checkArity(args, /^utf-?8$/i.test(`${args[0]}`) ? 1 : 0, 'new TextEncoder', 'it writes UTF-8 alone');
  }

  get encoding() {
    return 'utf-8';
  }

  /** @param {unknown} [text] */
  encode(text) {
    return native.encode(text === undefined ? '' : asText(text));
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

  /** @param {unknown[]} args */
  constructor(...args) {
    const [label = 'utf-8', options] = checkArity(args, 2, 'new TextDecoder');
    const { fatal, ignoreBOM } = knownOptions('new TextDecoder: options', options, ['fatal', 'ignoreBOM']);
    const encoding = native.encodingName(asText(label));
    if (!encoding) throw new RangeError(`'${label}' is not the name of an encoding`);
    this.encoding = encoding;
    this.fatal = Boolean(fatal);
    this.ignoreBOM = Boolean(ignoreBOM);
    this.#decode = native.decoder(encoding, this.fatal, this.ignoreBOM);
  }

  /** @param {unknown} [source] @param {unknown} [options] */
  decode(source, options) {
    const { stream } = knownOptions('decode: options', options, ['stream']);
    const text = this.#decode(source === undefined ? new Uint8Array() : bytesOf(source), !stream);
    if (text === undefined) throw new TypeError(`the bytes are not valid ${this.encoding}`);
    return text;
  }
}

strictMethods(TextEncoder);
strictMethods(TextDecoder);
