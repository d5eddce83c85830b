// `page.request`: HTTP from the supervisor, with the session's cookies and no CORS.

import { fault, fromBase64, limits, syscall, toBase64 } from '../core/supervisor.js';
import { TIMEOUT, badInput, checkOptions, defined } from './arguments.js';
import { Deadline, asTimeout, hasCode } from './deadline.js';
import { uniqueName } from './evaluate.js';
import { bytesOf, joined, mediaTypeOf, textOf } from './files.js';
import { Message, Request, headerList, lowerCased } from './network.js';
import { publish } from './publish.js';
import { absoluteUrl } from './urls.js';

/** @typedef {import('./arguments.js').Options} Options */

export class APIResponse extends Message {
  _isApiResponse = true;

  /**
   * @param {{ url: string, headers: Record<string, string>, status: number, statusText?: string, base64: string, text?:
   *   string }} fetched
   */
  constructor(fetched) {
    super(fetched.url, fetched.headers);
    this._fetched = fetched;
  }

  status() {
    return this._fetched.status;
  }

  statusText() {
    return this._fetched.statusText ?? '';
  }

  ok() {
    return this.status() >= 200 && this.status() < 300;
  }

  headersArray() {
    return headerList(this._headers);
  }

  async body() {
    return fromBase64(this._fetched.base64);
  }

  async text() {
    return this._fetched.text ?? textOf(fromBase64(this._fetched.base64));
  }

  async json() {
    return JSON.parse(await this.text());
  }

  /** The body is ordinary memory, and goes when nothing refers to it. */
  async dispose() {}
}

/** A plain object, less its `undefined` values. @param {any} fields */
const withoutUndefined = fields => (fields?.constructor === Object ? defined(fields) : fields);

/** @param {Options} fields @returns {[string, Uint8Array]} */
function multipartOf(fields) {
  const boundary = `----${uniqueName()}${uniqueName()}`;
  /** @param {string} text */
  const quoted = text => `"${text.replace(/["\r\n]/g, encodeURIComponent)}"`;
  const parts = Object.entries(fields).flatMap(([name, value]) => {
    const head = `--${boundary}\r\nContent-Disposition: form-data; name=${quoted(name)}`;
    if (typeof value !== 'object') return [`${head}\r\n\r\n${value}\r\n`];
    const type = String(value.mimeType ?? mediaTypeOf(value.name)).replace(/[\r\n]/g, '');
    return [
      `${head}; filename=${quoted(value.name)}\r\nContent-Type: ${type}\r\n\r\n`,
      bytesOf(`multipart.${name}.buffer`, value.buffer),
      '\r\n',
    ];
  });
  const chunks = [...parts, `--${boundary}--\r\n`].map(part => bytesOf('multipart', part));
  return [`multipart/form-data; boundary=${boundary}`, joined(chunks)];
}

/**
 * A body with its media type.
 * @param {Options} options
 * @returns {[string, string | Uint8Array] | []}
 */
export function bodyOf({ data, form, multipart }) {
  if ([data, form, multipart].filter(given => given !== undefined).length > 1)
    throw badInput('give only one of options.data, options.form and options.multipart');
  if (form) return ['application/x-www-form-urlencoded', String(new URLSearchParams(withoutUndefined(form)))];
  if (multipart) return multipartOf(withoutUndefined(multipart));
  if (data === undefined) return [];
  if (typeof data === 'string' || data instanceof Uint8Array) return ['application/octet-stream', data];
  return ['application/json', JSON.stringify(data)];
}

export class APIRequestContext {
  #context;
  /** @type {string | undefined} */
  _baseURL;

  /** @param {import('./context.js').BrowserContext} context */
  constructor(context) {
    this.#context = context;
  }

  /** @param {string | Request} what @param {Options} [given] */
  async fetch(what, given) {
    const options = checkOptions(given, {
      ...TIMEOUT,
      data: 'any',
      failOnStatusCode: 'boolean',
      form: 'object',
      headers: 'strings',
      idempotent: 'boolean',
      method: 'string',
      maxRetries: [0],
      multipart: 'object',
      params: 'any',
    });
    const original = what instanceof Request ? what : undefined;
    const url = new URL(absoluteUrl(original?.url() ?? /** @type {string} */ (what), this._baseURL));
    for (const [name, value] of new URLSearchParams(withoutUndefined(options.params))) url.searchParams.append(name, value);
    const [type, body = original?._body ?? undefined] = bodyOf(options);
    const headers = {
      ...(type && { 'content-type': type }),
      ...this.#context._headers,
      ...lowerCased(options.headers ?? original?.headers() ?? {}),
    };
    const method = options.method ?? original?.method() ?? 'GET';
    const init = { method, headers, ...(body instanceof Uint8Array ? { base64: toBase64(body) } : { body }) };
    const timeoutMs = new Deadline(options.timeout ?? limits.navigation_ms).left;
    const fetched = await syscall('fetch', {
      url: url.href,
      as: 'session',
      contextId: this.#context._id,
      init,
      idempotent: options.idempotent,
      timeoutMs,
    }).catch(error => {
      throw hasCode(error, 'SYS_TIMEOUT') ? asTimeout(error) : error;
    });
    if (options.failOnStatusCode && fetched.status >= 400)
      throw fault('HTTP_ERROR', `${url} answered with status ${fetched.status}`);
    return new APIResponse(fetched);
  }

  /** @param {Options} [options] */
  async storageState(options) {
    return this.#context.storageState(options);
  }

  /** It holds nothing of its own: the cookies are the session's. */
  async dispose() {}
}

for (const name of ['get', 'head', 'post', 'put', 'patch', 'delete']) {
  /**
   * @this {APIRequestContext}
   * @param {string} url
   * @param {Options} [options]
   */
  const method = async function (url, options) {
    return this.fetch(url, { ...options, method: name.toUpperCase() });
  };
  Object.assign(APIRequestContext.prototype, { [name]: method });
}

publish(APIResponse, 'apiResponse');
publish(APIRequestContext, 'request');
