// Requests and responses, as scripts see them.

import { engine, fault, fromBase64, needsBrowser } from '../core/supervisor.js';
import { reportRead } from '../core/reads.js';
import { clearTimeout, setDeadline } from '../core/timers.js';
import { check } from './arguments.js';
import { pause } from './deadline.js';
import { bytesOf, joined, textOf } from './files.js';
import { publish } from './publish.js';

/** @typedef {import('./frame.js').Frame} Frame */
/** @typedef {Record<string, string>} Headers */

/** @param {Headers} headers @returns {Headers} */
export const lowerCased = headers =>
  Object.fromEntries(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), String(value)]));

/**
 * The headers that were on the wire for each hop of a request, cookies included. The browser reports them apart.
 * @typedef {{ sent: Headers[], received: Headers[] }} Wire
 */

const WIRE_WAIT_MS = 1000;

/** Chromium joins a repeated header with line feeds. @param {Headers} headers */
const headerMap = headers =>
  Object.fromEntries(
    Object.entries(lowerCased(headers)).map(([name, value]) => [
      name,
      name === 'set-cookie' ? value : value.replaceAll('\n', ', '),
    ]),
  );

/** @param {Headers} headers */
export const headerList = headers =>
  Object.entries(headers).flatMap(([name, values]) => values.split('\n').map(value => ({ name, value })));

/** @param {{ bytes?: string }[] | null | undefined} entries A file in a form has no bytes here. */
export const postDataOf = entries => (entries ? joined(entries.map(({ bytes = '' }) => fromBase64(bytes))) : null);

/** What requests and responses share. */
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
    return headerMap(this._headers);
  }
}

class PageMessage extends Message {
  async _wireHeaders() {
    return this._headers;
  }

  async allHeaders() {
    return headerMap(await this._wireHeaders());
  }

  async headersArray() {
    return headerList(await this._wireHeaders());
  }

  /** @param {string} name */
  async headerValue(name) {
    const wanted = check('name', name, 'string').toLowerCase();
    return new Map(Object.entries(await this.allHeaders())).get(wanted) ?? null;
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
  /** @type {Wire} */
  _wire = { sent: [], received: [] };
  /** Its place in `_wire`. */
  _hop = 0;
  /** @type {PromiseWithResolvers<void>} */
  _answered = Promise.withResolvers();
  /** @type {PromiseWithResolvers<void>} */
  _ended = Promise.withResolvers();

  /**
   * @param {Frame} frame
   * @param {string} id
   * @param {string} type
   * @param {{ url: string, method: string, headers: Headers, postDataEntries?: { bytes?: string }[] }} sent
   */
  constructor(frame, id, type, { url, method, headers, postDataEntries }) {
    super(url, headers);
    this._frame = frame;
    this._id = id;
    this._type = type.toLowerCase();
    this._method = method;
    /** @type {string | Uint8Array | null} */
    this._body = postDataOf(postDataEntries);
  }

  /**
   * @param {keyof Wire} side
   * @returns {Promise<Headers | undefined>} Nothing for what came from a cache or a route.
   */
  async _onWire(side) {
    const end = performance.now() + WIRE_WAIT_MS;
    while (this._response?._wasOnWire && !this._wire[side][this._hop] && performance.now() < end) await pause(5);
    return this._wire[side][this._hop];
  }

  async _wireHeaders() {
    if (engine === 'html') needsBrowser("a request's headers");
    // A route's handler may ask while it holds the request back.
    if (!this._isRouted && !this._wire.sent[this._hop]) await this.response();
    return (await this._onWire('sent')) ?? this._headers;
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
    if (engine === 'html') needsBrowser("a request's redirects");
    return this._from;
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
      const timer = setDeadline(what, () => reject(deadline.error(what)), deadline.left);
      promise.then(() => resolve(clearTimeout(timer)));
    });
  }
}

export class Response extends PageMessage {
  #request;
  #received;
  #wasStatusRead = false;

  /**
   * @param {Request} request
   * @param {any} received CDP's `Network.Response`, or a part of it.
   * @param {boolean} [wasOnWire]
   */
  constructor(request, received, wasOnWire) {
    super(received.url, received.headers);
    this._wasOnWire = wasOnWire;
    this.#request = request;
    this.#received = received;
    request._response = this;
    request._answered.resolve();
  }

  async _wireHeaders() {
    if (engine === 'html') needsBrowser('headers beyond those of response.headers()');
    return (await this.#request._onWire('received')) ?? this._headers;
  }

  request() {
    return this.#request;
  }

  frame() {
    return this.#request._frame;
  }

  /** @returns {number} */
  status() {
    const { status } = this.#received;
    if (status !== 200 && !this.#wasStatusRead && this.#request.isNavigationRequest()) {
      this.#wasStatusRead = reportRead(this.#request._id, 'status');
    }
    return status;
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
    return (await this.headersArray()).flatMap(header => (header.name.toLowerCase() === wanted ? header.value : []));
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
      if ([204, 205].includes(this.#received.status) || this.headers()['content-length'] === '0')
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

publish(Request, 'request');
publish(Response, 'response');
