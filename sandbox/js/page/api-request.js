// `page.request`: HTTP from the supervisor, with the session's cookies and no CORS.

import native from '../core/native.js';
import { fault, fromBase64, limits, syscall, toBase64 } from '../core/supervisor.js';
import { TIMEOUT, badInput, checkOptions, defined, unsupported } from './arguments.js';
import { Deadline, hasCode, unlessAborted } from './deadline.js';
import { bytesOf, mediaTypeOf, readBytes, textOf } from './files.js';
import { Message, Request, headerList, lowerCased } from './network.js';
import { publish } from './publish.js';
import { CLOSED } from './tab.js';
import { absoluteUrl } from './urls.js';

/** @typedef {import('./arguments.js').Options} Options */

export class APIResponse extends Message {
  _isApiResponse = true;
  #isDisposed = false;

  /**
   * @param {{ url: string, headers: Record<string, string>, status: number, statusText?: string, base64: string, text?:
   *   string, setCookies?: string[] }} fetched
   */
  constructor(fetched) {
    super(fetched.url, { ...fetched.headers, ...(fetched.setCookies && { 'set-cookie': fetched.setCookies.join('\n') }) });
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

  #content() {
    if (this.#isDisposed) throw badInput('Response has been disposed');
    return this._fetched;
  }

  async body() {
    return fromBase64(this.#content().base64);
  }

  async text() {
    return this.#content().text ?? textOf(fromBase64(this._fetched.base64));
  }

  async json() {
    return JSON.parse(await this.text());
  }

  async dispose() {
    this.#isDisposed = true;
  }
}

/** A plain object, less its `undefined` values. @param {any} fields */
const withoutUndefined = fields => (fields?.constructor === Object ? defined(fields) : fields);

/** @param {any} fields A `FormData`, or its fields, which may be files and streams of files. */
async function formDataOf(fields) {
  if (fields instanceof FormData) return fields;
  const form = new FormData();
  for (const [name, value] of Object.entries(defined(fields))) {
    if (typeof value !== 'object') {
      form.append(name, value);
      continue;
    }
    const file = value.path ? { name: value.path.split('/').pop(), buffer: await readBytes(value.path) } : value;
    const type = file.mimeType ?? mediaTypeOf(String(file.name));
    form.append(name, new File([new Uint8Array(bytesOf(`multipart.${name}.buffer`, file.buffer))], file.name, { type }));
  }
  return form;
}

/** @param {string} text */
function isJson(text) {
  try {
    return JSON.parse(text) !== undefined;
  } catch {
    return false;
  }
}

/** Puts Playwright's words before ours. @param {any} error @param {URL} url @param {Deadline} deadline */
function explained(error, url, deadline) {
  if (hasCode(error, 'SYS_TIMEOUT')) return Object.assign(deadline.error(`a response from ${url}`), { stack: error.stack });
  if (error.reason === 'redirect-loop') error.message = `Max redirect count exceeded\n${error.message}`;
  if (/was refused;/.test(error.message)) error.message = `connect ECONNREFUSED ${url.host}\n${error.message}`;
  if (/DNS did not resolve/.test(error.message)) error.message = `getaddrinfo ENOTFOUND ${url.hostname}\n${error.message}`;
  return error;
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
  if (multipart) return native.require('web/blob.js').multipartOf(multipart);
  if (data === undefined) return [];
  if (typeof data === 'string' || data instanceof Uint8Array) return ['application/octet-stream', data];
  return ['application/json', JSON.stringify(data)];
}

export class APIRequestContext {
  #context;
  /** Options that each request starts from. @type {Options} */
  _defaults = {};

  /** @param {import('./context.js').BrowserContext} context */
  constructor(context) {
    this.#context = context;
  }

  /** @param {string | Request} what @param {Options} [given] */
  async fetch(what, given) {
    const own = checkOptions(given, {
      ...TIMEOUT,
      data: 'any',
      failOnStatusCode: 'boolean',
      form: 'object',
      headers: 'object',
      idempotent: 'boolean',
      ignoreHTTPSErrors: 'boolean',
      method: 'string',
      maxRedirects: 'integer',
      maxRetries: 'integer',
      multipart: 'object',
      params: 'any',
    });
    const [options, context] = [{ ...defined(this._defaults), ...defined(own) }, this.#context];
    if (context.isClosed()) throw fault('NEED_PAGE', CLOSED);
    if (options.maxRedirects < 0) throw badInput("'maxRedirects' must be greater than or equal to '0'");
    const original = what instanceof Request ? what : undefined;
    const url = new URL(absoluteUrl(original?.url() ?? /** @type {string} */ (what), context._baseURL));
    for (const [name, value] of new URLSearchParams(withoutUndefined(options.params))) url.searchParams.append(name, value);
    const headers = { ...context._headers, ...lowerCased(defined(options.headers ?? original?.headers() ?? {})) };
    if (options.multipart) options.multipart = await formDataOf(options.multipart);
    if (typeof options.data === 'string' && headers['content-type'] === 'application/json' && !isJson(options.data))
      options.data = JSON.stringify(options.data);
    const [type, body = original?._body ?? undefined] = bodyOf(options);
    if (type) headers['content-type'] ??= type;
    const method = options.method ?? original?.method() ?? 'GET';
    const init = { method, headers, ...(body instanceof Uint8Array ? { base64: toBase64(body) } : { body }) };
    const response = new APIResponse(await this.#send(url, init, options));
    if (options.failOnStatusCode && response.status() >= 400) {
      const text = await response.text().catch(() => '');
      throw fault('HTTP_ERROR', `${response.status()} ${response.statusText()}\n${url} answered with that status: ${text.slice(0, 1000)}`);
    }
    return response;
  }

  /** @param {URL} url @param {{ headers: Record<string, string> }} init @param {Options} options */
  async #send(url, init, { timeout, signal, idempotent, maxRedirects, maxRetries = 0, ignoreHTTPSErrors }) {
    const context = this.#context;
    const deadline = new Deadline(timeout ?? context._timeouts.action ?? limits.navigation_ms, signal);
    const { username, password, origin, send } = context._options.httpCredentials ?? {};
    const hasCredentials = username !== undefined && (origin ?? url.origin).toLowerCase() === url.origin;
    const authorize = () => (init.headers.authorization = `Basic ${toBase64(bytesOf('httpCredentials', `${username}:${password}`))}`);
    if (hasCredentials && send === 'always' && !init.headers.authorization) authorize();
    for (;;) {
      const params = { url: url.href, as: 'session', contextId: context._id, init, idempotent, maxRedirects, timeoutMs: deadline.left };
      try {
        const fetched = await unlessAborted(signal, abandonOn => syscall('fetch', params, { abandonOn }));
        const isChallenged = hasCredentials && fetched.status === 401 && /^\s*basic/i.test(fetched.headers['www-authenticate']);
        if (!isChallenged || init.headers.authorization) return fetched;
        authorize();
      } catch (/** @type {any} */ error) {
        if (error.reason === 'certificate' && ignoreHTTPSErrors)
          throw unsupported('ignoreHTTPSErrors for one request', 'give it to the context, or pass --insecure');
        if (!/gave no response/.test(error.message) || maxRetries-- <= 0) throw explained(error, url, deadline);
      }
    }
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
publish(APIRequestContext, 'apiRequestContext');
