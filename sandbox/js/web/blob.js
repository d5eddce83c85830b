// `Blob`, `File` and `FormData`.
import { Buffer, bufferOf } from '../node/buffer.js';
import { Entries } from './entries.js';

export class Blob {
  /** @param {Iterable<any>} [parts] @param {{ type?: string }} [options] */
  constructor(parts = [], options) {
    /** @param {any} part */
    const bytesOf = part => part?._bytes ?? bufferOf(ArrayBuffer.isView(part) || part instanceof ArrayBuffer ? part : String(part));
    this._bytes = Buffer.concat([...parts].map(bytesOf));
    this.size = this._bytes.length;
    this.type = String(options?.type ?? '').toLowerCase();
  }

  async text() {
    return this._bytes.toString();
  }

  async bytes() {
    return new Uint8Array(this._bytes);
  }

  async arrayBuffer() {
    return (await this.bytes()).buffer;
  }

  /** @param {number} [start] @param {number} [end] @param {string} [type] */
  slice(start, end, type) {
    return new Blob([this._bytes.subarray(start, end)], { type });
  }

  get [Symbol.toStringTag]() {
    return this.constructor.name;
  }
}

export class File extends Blob {
  /** @param {Iterable<unknown>} parts @param {string} name @param {{ type?: string, lastModified?: number }} [options] */
  constructor(parts, name, options) {
    super(parts, options);
    this.name = String(name);
    this.lastModified = options?.lastModified ?? Date.now();
  }
}

export class FormData extends Entries {
  /** @param {any[]} given */
  _value(...[value, name]) {
    return value instanceof Blob ? new File([value], name ?? (value instanceof File ? value.name : 'blob'), value) : String(value);
  }
}

/** A form as the body of a request: its type, and its bytes. @param {FormData} form @returns {[string, Uint8Array]} */
export function multipartOf(form) {
  const boundary = `----${Math.random().toString(36).slice(2)}${Math.random().toString(36).slice(2)}`;
  /** @param {string} text */
  const quoted = text => `"${text.replace(/["\r\n]/g, encodeURIComponent)}"`;
  const parts = [...form].flatMap(([name, value]) => {
    const type = value.type?.replace(/[\r\n]/g, '') || 'application/octet-stream';
    const file = value instanceof File ? `; filename=${quoted(value.name)}\r\nContent-Type: ${type}` : '';
    return [`--${boundary}\r\nContent-Disposition: form-data; name=${quoted(name)}${file}\r\n\r\n`, value, '\r\n'];
  });
  return [`multipart/form-data; boundary=${boundary}`, new Blob([...parts, `--${boundary}--\r\n`])._bytes];
}
