// Routes: a script's say over each request. What it lets through still passes the network guard.

import { syscall, toBase64 } from '../core/supervisor.js';
import { bodyOf } from './api-request.js';
import { TIMEOUT, badInput, check, checkExclusive, checkOptions, defined } from './arguments.js';
import { callbackFailed } from './emitter.js';
import { bytesOf, mediaTypeOf, readBase64 } from './files.js';
import { lowerCased } from './network.js';
import { publish } from './publish.js';
import { absoluteUrl, urlTest } from './urls.js';

/** @typedef {import('./arguments.js').Options} Options */
/** @typedef {import('./network.js').Request} Request */
/** @typedef {import('./urls.js').UrlPattern} UrlPattern */
/** @typedef {(route: Route, request: Request) => unknown} Handler */
/**
 * @typedef {{ url: UrlPattern, test: (url: string) => boolean, handler: Handler, times: number, running:
 *   Set<Promise<unknown>>, isQuiet?: boolean }} Entry
 */

const ABORT_REASONS =
  `Aborted AccessDenied AddressUnreachable BlockedByClient BlockedByResponse ConnectionAborted ConnectionClosed
  ConnectionFailed ConnectionRefused ConnectionReset Failed InternetDisconnected NameNotResolved TimedOut`.split(/\s+/);

/** @type {Record<string, import('./arguments.js').Kind>} */
const OVERRIDES = { url: 'string', method: 'string', headers: 'object', postData: 'any' };

/** The routes of a page, or of the context. The newest comes first. */
export class Routes {
  /** @type {Entry[]} */
  entries = [];
  #context;

  /** @param {import('./context.js').BrowserContext} context */
  constructor(context) {
    this.#context = context;
  }

  /**
   * @param {UrlPattern} url
   * @param {Handler} handler
   * @param {Options} [options]
   */
  add(url, handler, options) {
    const { times = Infinity } = checkOptions(options, { times: 'count' });
    this.entries.unshift({
      url,
      test: urlTest(url, this.#context._baseURL),
      handler: check('handler', handler, 'function'),
      times,
      running: new Set(),
    });
  }

  /** @param {UrlPattern} url @param {Handler} [handler] */
  remove(url, handler) {
    /** @param {Entry} entry */
    const hasUrl = entry => entry.url === url || (url instanceof RegExp && String(entry.url) === String(url));
    this.entries = this.entries.filter(entry => !hasUrl(entry) || (handler && entry.handler !== handler));
  }

  /** @param {Options} [options] */
  async clear(options) {
    const { behavior } = checkOptions(options, { behavior: ['wait', 'ignoreErrors', 'default'] });
    const removed = this.entries.splice(0);
    for (const entry of removed) entry.isQuiet = behavior === 'ignoreErrors';
    if (behavior === 'wait') await Promise.all(removed.flatMap(entry => [...entry.running]));
  }
}

/**
 * Allows a CORS preflight, which a route's handler does not expect and a mocked server cannot answer.
 * @param {Request} request
 */
function preflightAnswer(request) {
  const asked = request.method() === 'OPTIONS' ? request.headers() : {};
  if (!asked['access-control-request-method']) return undefined;
  const headers = {
    'access-control-allow-origin': asked.origin ?? '*',
    'access-control-allow-methods': asked['access-control-request-method'],
    'access-control-allow-headers': asked['access-control-request-headers'] ?? '',
    'access-control-allow-credentials': 'true',
  };
  return { fulfill: { status: 204, headers, base64: '' } };
}

/**
 * Offers a held request to each route that matches, until one answers.
 * @param {import('./page.js').Page} page
 * @param {Routes[]} lists
 * @param {any} event
 */
export async function handleRoute(page, lists, event) {
  const request = page._network.heldRequest(event);
  // The page may have given the request up, or be gone. Then no answer is needed.
  /** @param {object} answer */
  const send = answer =>
    syscall('page.route', { tabId: event.tabId, routeId: event.routeId, answer }).catch(error => {
      if (['BAD_INPUT', 'NET_DENIED', 'TOO_LARGE'].includes(error.code)) throw error;
    });
  const overrides = {};
  const candidates = request._isRouted ? [] : lists.flatMap(list => list.entries.map(entry => ({ list, entry })));
  request._isRouted = true;
  const permission = preflightAnswer(request);
  if (permission && candidates.some(({ entry }) => entry.test(request.url()))) return void (await send(permission));
  for (const { list, entry } of candidates) {
    const route = new Route(request, overrides, send);
    /** @param {unknown} error */
    const failed = error => {
      if (!entry.isQuiet) callbackFailed(error);
      if (!route._isHandled) return route.abort();
    };
    const offer = async () => {
      if (!list.entries.includes(entry) || !entry.test(request.url())) return route.fallback();
      if (--entry.times === 0) list.entries.splice(list.entries.indexOf(entry), 1);
      return entry.handler(route, request);
    };
    const running = offer()
      .catch(failed)
      .finally(() => entry.running.delete(running));
    entry.running.add(running);
    if (await route._outcome.promise) return;
  }
  await send({ continue: overrides }).catch(callbackFailed);
}

export class Route {
  #request;
  #overrides;
  #send;
  _isHandled = false;
  /**
   * Whether it was answered, and not passed on.
   * @type {PromiseWithResolvers<boolean>}
   */
  _outcome = Promise.withResolvers();

  /**
   * @param {Request} request
   * @param {Options} overrides
   * @param {(answer: object) => Promise<unknown>} send
   */
  constructor(request, overrides, send) {
    this.#request = request;
    this.#overrides = overrides;
    this.#send = send;
  }

  /** @param {object} [answer] */
  async #finish(answer) {
    if (this._isHandled)
      throw badInput('Route is already handled! Call only one of abort, continue, fallback and fulfill');
    this._isHandled = true;
    this._outcome.resolve(!!answer);
    if (!answer) return;
    await this.#send(answer).catch(async error => {
      await this.#send({ abort: { reason: 'Failed' } }).catch(() => {});
      throw error;
    });
  }

  /** @param {Options} [options] */
  #override(options) {
    const { url, method, headers, postData } = checkOptions(options, OVERRIDES);
    const [request, overrides] = [this.#request, this.#overrides];
    if (url) request._url = overrides.url = absoluteUrl(url);
    if (method) request._method = overrides.method = method;
    if (headers)
      request._headers = overrides.headers = lowerCased(
        Object.fromEntries(Object.entries(headers).filter(([, value]) => value !== undefined)),
      );
    if (postData === undefined) return;
    request._body = bodyOf({ data: postData })[1] ?? '';
    overrides.base64 = toBase64(bytesOf('options.postData', request._body));
  }

  request() {
    return this.#request;
  }

  /** @param {string} [errorCode] */
  async abort(errorCode) {
    const names = ABORT_REASONS.map(reason => reason.toLowerCase());
    const reason = ABORT_REASONS[names.indexOf(check('errorCode', errorCode ?? 'failed', names))];
    await this.#finish({ abort: { reason } });
  }

  /** @param {Options} [options] */
  async continue(options) {
    this.#override(options);
    await this.#finish({ continue: this.#overrides });
  }

  /** @param {Options} [options] */
  async fallback(options) {
    this.#override(options);
    await this.#finish();
  }

  /** @param {Options} [options] */
  async fetch(options) {
    const request = this.#request;
    const {
      url = request.url(),
      method = request.method(),
      headers = request.headers(),
      postData,
      ...others
    } = checkOptions(options, { ...OVERRIDES, ...TIMEOUT, maxRedirects: 'integer', maxRetries: 'integer' });
    return request
      .frame()
      .page()
      .request.fetch(url, { method, headers, data: postData ?? request._body ?? undefined, ...others });
  }

  /** @param {Options} [options] */
  async fulfill(options) {
    const {
      body,
      contentType,
      headers: given,
      json,
      path,
      response,
      status,
    } = checkOptions(options, {
      body: 'any',
      contentType: 'string',
      headers: 'object',
      json: 'any',
      path: 'string',
      response: 'object',
      status: 'count',
    });
    checkExclusive({ body, json, path }, 'body', 'json', 'path');
    const content = json === undefined ? body : JSON.stringify(json);
    const base64 = path
      ? await readBase64(path)
      : content === undefined
        ? (response?._fetched.base64 ?? '')
        : toBase64(bytesOf('options.body', content));
    const headers = lowerCased(defined(given ?? response?.headers() ?? {}));
    // The body is whole and decoded, whatever the original's headers said.
    for (const name of ['content-length', 'content-encoding', 'transfer-encoding']) delete headers[name];
    const type = contentType ?? (json === undefined ? path && mediaTypeOf(path) : 'application/json');
    if (type) headers['content-type'] = type;
    if (base64) headers['content-length'] = String(Math.floor((base64.replace(/=+$/, '').length * 3) / 4));
    const { origin } = this.#request.headers();
    if (origin && origin !== new URL(this.#request.url()).origin && !headers['access-control-allow-origin']) {
      Object.assign(headers, {
        'access-control-allow-origin': origin,
        'access-control-allow-credentials': 'true',
        vary: 'Origin',
      });
    }
    await this.#finish({ fulfill: { status: status ?? response?.status() ?? 200, headers, base64 } });
  }
}

publish(Route, 'route');
