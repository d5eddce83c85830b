// Requests and responses, built from a tab's `Network` events.

import { fault, fromBase64 } from '../core/host.js';
import { check, unsupported } from './arguments.js';
import { bytesOf, textOf } from './files.js';
import { publish } from './publish.js';

/** @typedef {import('./frame.js').Frame} Frame */
/** @typedef {Record<string, string>} Headers */

/** Requests that never end, such as event streams, must not pile up. */
const MOST_OPEN_REQUESTS = 5000;

/** @param {Headers} headers @returns {Headers} */
export const lowerCased = headers =>
  Object.fromEntries(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), String(value)]));

/** What requests and responses share. Chromium joins a repeated header with line feeds. */
export class Message {
  /** @param {string} url @param {Headers} headers */
  constructor(url, headers) {
    this._url = url;
    this._headers = headers;
  }

  url() {
    return this._url;
  }

  headers() {
    const pairs = Object.entries(lowerCased(this._headers));
    return Object.fromEntries(
      pairs.map(([name, value]) => [name, name === 'set-cookie' ? value : value.replaceAll('\n', ', ')]),
    );
  }

  _headersArray() {
    return Object.entries(this._headers).flatMap(([name, values]) =>
      values.split('\n').map(value => ({ name, value })),
    );
  }
}

class PageMessage extends Message {
  async allHeaders() {
    return this.headers();
  }

  async headersArray() {
    return this._headersArray();
  }

  /** @param {string} name */
  async headerValue(name) {
    return new Map(Object.entries(this.headers())).get(check('name', name, 'string').toLowerCase()) ?? null;
  }
}

export class Request extends PageMessage {
  /** @type {Request | null} */
  _from = null;
  /** @type {Request | null} */
  _to = null;
  /** @type {Response | null} */
  _response = null;
  /** @type {string | undefined} */
  _errorText = undefined;
  _isAnnounced = false;
  _isRouted = false;
  /** Whether its events were seen. If not, only its last response is known. */
  _isWatched = true;
  /** @type {PromiseWithResolvers<void>} */
  _answered = Promise.withResolvers();
  /** @type {PromiseWithResolvers<void>} */
  _ended = Promise.withResolvers();

  /**
   * @param {Frame} frame
   * @param {string} id
   * @param {string} type
   * @param {{ url: string, method: string, headers: Headers, postData?: string | null }} sent
   */
  constructor(frame, id, type, { url, method, headers, postData }) {
    super(url, headers);
    this._frame = frame;
    this._id = id;
    this._type = type.toLowerCase();
    this._method = method;
    /** @type {string | Uint8Array | null} */
    this._body = postData ?? null;
  }

  frame() {
    return this._frame;
  }

  method() {
    return this._method;
  }

  resourceType() {
    return this._type;
  }

  isNavigationRequest() {
    return this._type === 'document';
  }

  postData() {
    return this._body instanceof Uint8Array ? textOf(this._body) : this._body;
  }

  postDataBuffer() {
    return this._body === null ? null : bytesOf('postData', this._body);
  }

  postDataJSON() {
    const text = this.postData();
    if (!text) return null;
    const isForm = this.headers()['content-type']?.includes('application/x-www-form-urlencoded');
    return isForm ? Object.fromEntries(new URLSearchParams(text)) : JSON.parse(text);
  }

  redirectedFrom() {
    if (this._isWatched) return this._from;
    throw unsupported(
      'redirectedFrom for a request that nothing watched',
      'call page.on("request", …) before the navigation',
    );
  }

  redirectedTo() {
    return this._to;
  }

  failure() {
    return this._errorText === undefined ? null : { errorText: this._errorText };
  }

  serviceWorker() {
    return null;
  }

  existingResponse() {
    return this._response;
  }

  async response() {
    await this._within(this._answered.promise, `a response to ${this._url}`);
    return this._response;
  }

  /**
   * @param {Promise<void>} promise
   * @param {string} what
   * @returns {Promise<void>}
   */
  _within(promise, what) {
    const deadline = this._frame._deadline();
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => reject(deadline.error(what)), deadline.left);
      promise.then(() => resolve(clearTimeout(timer)));
    });
  }
}

export class Response extends PageMessage {
  #request;
  #received;

  /** @param {Request} request @param {any} received CDP's `Network.Response`, or a part of it. */
  constructor(request, received) {
    super(received.url, received.headers);
    this.#request = request;
    this.#received = received;
    request._response = this;
    request._answered.resolve();
  }

  request() {
    return this.#request;
  }

  frame() {
    return this.#request._frame;
  }

  /** @returns {number} */
  status() {
    return this.#received.status;
  }

  statusText() {
    return this.#received.statusText;
  }

  ok() {
    return this.status() === 0 || (this.status() >= 200 && this.status() < 300);
  }

  fromServiceWorker() {
    return !!this.#received.fromServiceWorker;
  }

  /** @param {string} name */
  async headerValues(name) {
    const wanted = check('name', name, 'string').toLowerCase();
    return this._headersArray().flatMap(header => (header.name.toLowerCase() === wanted ? header.value : []));
  }

  async finished() {
    const request = this.#request;
    if (request._isWatched) await request._within(request._ended.promise, `the end of ${this._url}`);
    else await request._frame.waitForLoadState('domcontentloaded');
    return request._errorText === undefined ? null : new Error(request._errorText);
  }

  /** @returns {Promise<{ body: string, base64Encoded: boolean }>} */
  async #read() {
    const { _frame: frame, _id: requestId, _to: next } = this.#request;
    if (next) throw fault('FETCH_FAILED', 'a redirect has no body; read the response of request.redirectedTo()');
    const failure = await this.finished();
    try {
      const command = { method: 'Network.getResponseBody', params: { requestId } };
      return (await frame._tab.send([command], undefined, { frameId: frame.isDetached() ? 0 : frame._id }))[0];
    } catch (error) {
      if (/** @type {any} */ (error).code !== 'CDP_FAILED') throw error;
      if ([204, 205].includes(this.status()) || this.headers()['content-length'] === '0')
        return { body: '', base64Encoded: false };
      throw fault(
        'FETCH_FAILED',
        `the browser has no body for ${this._url} (${failure?.message ?? 'read it before the page navigates'})`,
      );
    }
  }

  async body() {
    const { body, base64Encoded } = await this.#read();
    return base64Encoded ? fromBase64(body) : bytesOf('body', body);
  }

  async text() {
    const { body, base64Encoded } = await this.#read();
    return base64Encoded ? textOf(fromBase64(body)) : body;
  }

  async json() {
    return JSON.parse(await this.text());
  }
}

export class Network {
  #page;
  /** @type {Map<string, Request>} */
  #open = new Map();
  /**
   * Each frame's last document, for `goto` to give.
   * @type {WeakMap<Frame, Request>}
   */
  #documents = new WeakMap();

  /** @param {import('./page.js').Page} page */
  constructor(page) {
    this.#page = page;
  }

  /**
   * @param {string} id
   * @param {number | null} frameId
   * @param {string} type
   * @param {any} sent
   */
  #begin(id, frameId, type, sent) {
    const request = new Request(this.#page._frame(frameId ?? 0), id, type, sent);
    if (request.isNavigationRequest()) this.#documents.set(request._frame, request);
    this.#open.set(id, request);
    if (this.#open.size > MOST_OPEN_REQUESTS) this.#open.delete(this.#open.keys().next().value ?? '');
    return request;
  }

  /**
   * The request that a `route` event holds, which may come before or after its `Network` event.
   * @param {any} event
   * @returns {Request}
   */
  heldRequest({ requestId, routeId, frameId, resourceType, ...sent }) {
    const request = this.#open.get(requestId) ?? this.#begin(requestId ?? routeId, frameId, resourceType, sent);
    if (!requestId) this.#open.delete(routeId);
    if (!request._isRouted) Object.assign(request, { _headers: sent.headers, _body: sent.postData ?? request._body });
    return request;
  }

  /** @param {Frame} frame @param {any} received */
  navigationResponse(frame, received) {
    const known = this.#documents.get(frame);
    if (known?._id === received.requestId && known?._response) return known._response;
    const request = new Request(frame, received.requestId, 'document', {
      url: received.url,
      method: 'GET',
      headers: {},
    });
    request._isWatched = false;
    return new Response(request, received);
  }

  /** @param {Request} request @param {string} [errorText] */
  #end(request, errorText) {
    this.#open.delete(request._id);
    request._errorText = errorText;
    request._answered.resolve();
    request._ended.resolve();
    this.#page._announce(errorText === undefined ? 'requestfinished' : 'requestfailed', request);
  }

  /** @param {{ method: string, params: any, frameId: number | null }} event */
  receive({ method, params, frameId }) {
    let request = this.#open.get(params.requestId);
    if (method === 'Network.requestWillBeSent') {
      if (params.request.url.startsWith('data:')) return;
      const previous = params.redirectResponse && request;
      if (previous) {
        this.#page._announce('response', new Response(previous, params.redirectResponse));
        this.#end(previous);
      }
      if (previous || !request)
        request = this.#begin(params.requestId, frameId, params.type ?? 'other', params.request);
      // As in Playwright, a route sees the first request of a chain of redirects alone.
      if (previous) [request._from, previous._to, request._isRouted] = [previous, request, previous._isRouted];
      if (!request._isAnnounced) this.#page._announce('request', request);
      request._isAnnounced = true;
    } else if (request && method === 'Network.responseReceived') {
      this.#page._announce('response', new Response(request, params.response));
    } else if (request) {
      this.#end(request, params.errorText);
    }
  }

  close() {
    for (const request of this.#open.values()) this.#end(request, 'the page was closed');
  }
}

publish(Request, 'request');
publish(Response, 'response');
