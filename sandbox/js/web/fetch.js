// `fetch`, over `sys.fetch`: from the supervisor, past the guard, and with no cookies.
import { atCallSite, fault, fromBase64, syscall, toBase64 } from '../core/supervisor.js';
import { bufferOf } from '../node/buffer.js';
import { Blob, FormData, multipartOf } from './blob.js';
import { Entries } from './entries.js';
import { AbortSignal } from './events.js';
import { URL, URLSearchParams } from './url.js';

export class Headers extends Entries {
  /** @param {any} [given] */
  constructor(given = []) {
    super();
    for (const [name, value] of given[Symbol.iterator] ? given : Object.entries(given)) this.append(name, value);
  }

  /** @param {unknown} name */
  _key(name) {
    return String(name).toLowerCase();
  }

  /** @param {string} name */
  get(name) {
    return this.has(name) ? this.getAll(name).join(', ') : null;
  }

  getSetCookie() {
    return this.getAll('set-cookie');
  }

  entries() {
    const names = [...new Set(this._entries.map(([name]) => name))].sort();
    /** @param {string} name @returns {[string, any][]} */
    const entriesOf = name => (name === 'set-cookie' ? this.getAll(name) : [this.get(name)]).map(value => [name, value]);
    return names.flatMap(entriesOf).values();
  }
}

/** A body's usual type, and its bytes. @param {any} body @returns {[string, Uint8Array]} */
function contentOf(body) {
  if (body instanceof FormData) return multipartOf(body);
  if (body instanceof Blob) return [body.type, body._bytes];
  if (body instanceof URLSearchParams) return ['application/x-www-form-urlencoded;charset=UTF-8', bufferOf(String(body))];
  if (ArrayBuffer.isView(body) || body instanceof ArrayBuffer) return ['', bufferOf(body)];
  if (body instanceof Chunks) return ['', body._read()];
  if (String(body) === '[object Object]') throw fault('BAD_INPUT', 'a body would be sent as "[object Object]"; use JSON.stringify');
  return ['text/plain;charset=UTF-8', bufferOf(String(body))];
}

/** Enough of a stream to read a body, which comes in one piece. */
class Chunks {
  /** @param {() => Uint8Array} read */
  constructor(read) {
    this._read = read;
  }

  async *[Symbol.asyncIterator]() {
    yield this._read();
  }

  getReader() {
    const chunks = this[Symbol.asyncIterator]();
    return { read: () => chunks.next(), cancel: () => chunks.return(), releaseLock() {} };
  }

  async cancel() {}
}

class Body {
  bodyUsed = false;
  /** @type {(() => Uint8Array) | undefined} */
  _read;
  /** @type {(() => string) | undefined} */
  _readText;

  /** @param {unknown} body @param {unknown} headers */
  constructor(body, headers) {
    this.headers = new Headers(headers ?? []);
    if (body === undefined || body === null) return;
    const [type, bytes] = contentOf(body);
    this._read = () => bytes;
    if (type && !this.headers.has('content-type')) this.headers.set('content-type', type);
  }

  #use() {
    if (this.bodyUsed) throw new TypeError('Body is unusable: Body has already been read');
    this.bodyUsed = !!this._read;
  }

  get body() {
    return this._read ? new Chunks(this._read) : null;
  }

  async bytes() {
    this.#use();
    return new Uint8Array(this._read?.() ?? []);
  }

  async arrayBuffer() {
    return (await this.bytes()).buffer;
  }

  async blob() {
    return new Blob([await this.bytes()], { type: this.headers.get('content-type') ?? '' });
  }

  async text() {
    this.#use();
    return this._readText?.() ?? new TextDecoder().decode(this._read?.());
  }

  async json() {
    return JSON.parse(await this.text());
  }

  clone() {
    const copy = Object.assign(new /** @type {any} */ (this.constructor)(this instanceof Request ? this : undefined), this);
    return Object.assign(copy, { headers: new Headers(this.headers) });
  }

  get [Symbol.toStringTag]() {
    return this.constructor.name;
  }
}

export class Request extends Body {
  /** @param {any} what @param {any} [given] */
  constructor(what, given) {
    const [base, init] = [what instanceof Request ? what : undefined, given ?? {}];
    super(init.body ?? base?.body, init.headers ?? base?.headers);
    /** @type {string} */
    this.url = base?.url ?? new URL(String(what)).href;
    /** @type {string} */
    this.method = String(init.method ?? base?.method ?? 'GET').toUpperCase();
    /** @type {string} */
    this.redirect = init.redirect ?? base?.redirect ?? 'follow';
    /** @type {AbortSignal} */
    this.signal = init.signal ?? base?.signal ?? new AbortSignal();
  }
}

export class Response extends Body {
  url = '';
  redirected = false;
  type = 'basic';

  /** @param {unknown} [body] @param {{ status?: number, statusText?: string, headers?: unknown }} [init] */
  constructor(body, init) {
    super(body, init?.headers);
    /** The supervisor notes whether a script reads an error status, so it is read only when asked for. */
    this._head = { status: init?.status ?? 200 };
    this.statusText = init?.statusText ?? '';
  }

  get status() {
    return this._head.status;
  }

  get ok() {
    return this.status >= 200 && this.status < 300;
  }

  /** @param {unknown} data @param {any} [init] */
  static json(data, init) {
    return new Response(new Blob([JSON.stringify(data)], { type: 'application/json' }), init);
  }
}

/** @param {Request} request */
async function send({ url, method, headers, redirect, signal, _read: read }) {
  signal.throwIfAborted();
  const init = { method, headers: Object.fromEntries(headers), base64: read && toBase64(read()) };
  const abandonOn = new Promise(resolve => signal.addEventListener('abort', resolve, { once: true }));
  const params = { url, init, maxRedirects: redirect === 'follow' ? undefined : 0 };
  const fetched = await syscall('fetch', params, { abandonOn }).catch(error => {
    throw signal.aborted ? signal.reason : Object.setPrototypeOf(error, TypeError.prototype);
  });
  if (redirect === 'error' && fetched.headers.location && fetched.status >= 300) throw new TypeError(`${url} redirects`);
  const cookies = (fetched.setCookies ?? []).map((/** @type {string} */ cookie) => ['set-cookie', cookie]);
  return Object.assign(new Response(null, { statusText: fetched.statusText, headers: [...Object.entries(fetched.headers), ...cookies] }), {
    url: fetched.url,
    redirected: fetched.url.split('#')[0] !== url.split('#')[0],
    _head: fetched,
    _read: () => fromBase64(fetched.base64),
    _readText: () => fetched.text,
  });
}

/** @param {unknown} what @param {unknown} [init] */
export const fetch = (what, init) => atCallSite(() => send(new Request(what, init)));
