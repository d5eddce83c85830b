// A page's requests in flight, kept up to date from its `Network` events.

import { Request, Response, postDataOf } from './network.js';

/** @typedef {import('./frame.js').Frame} Frame */
/** @typedef {import('./network.js').Wire} Wire */

/** Requests that never end, such as event streams, must not pile up. */
const MOST_OPEN_REQUESTS = 5000;
const MOST_WIRES = 1000;

export class Traffic {
  #page;
  /** @type {Map<string, Request>} */
  #open = new Map();
  /**
   * Each frame's last document, for `goto` to give.
   * @type {WeakMap<Frame, Request>}
   */
  #documents = new WeakMap();
  /**
   * By request id. A request's wire headers may come before its other events, or after them all.
   * @type {Map<string, Wire>}
   */
  #wires = new Map();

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
    request._wire = this.#wireOf(id);
    if (request.isNavigationRequest()) this.#documents.set(request._frame, request);
    this.#open.set(id, request);
    if (this.#open.size > MOST_OPEN_REQUESTS) this.#open.delete(this.#open.keys().next().value ?? '');
    return request;
  }

  /** @param {string} id */
  #wireOf(id) {
    const wire = this.#wires.get(id) ?? { sent: [], received: [] };
    this.#wires.set(id, wire);
    if (this.#wires.size > MOST_WIRES) this.#wires.delete(this.#wires.keys().next().value ?? '');
    return wire;
  }

  /**
   * The request that a `route` event holds, which may come before or after its `Network` event.
   * @param {any} event
   * @returns {Request}
   */
  heldRequest({ requestId, routeId, frameId, resourceType, ...sent }) {
    const request = this.#open.get(requestId) ?? this.#begin(requestId ?? routeId, frameId, resourceType, sent);
    if (!requestId) this.#open.delete(routeId);
    if (request._isRouted) return request;
    Object.assign(request, { _headers: sent.headers, _body: postDataOf(sent.postDataEntries) ?? request._body });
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
    if (method.endsWith('ExtraInfo')) {
      this.#wireOf(params.requestId)[method.includes('response') ? 'received' : 'sent'].push(params.headers);
    } else if (method === 'Network.requestWillBeSent') {
      if (params.request.url.startsWith('data:')) return;
      const previous = params.redirectResponse && request;
      if (previous) {
        this.#page._announce('response', new Response(previous, params.redirectResponse, params.redirectHasExtraInfo));
        this.#end(previous);
      }
      if (previous || !request)
        request = this.#begin(params.requestId, frameId, params.type ?? 'other', params.request);
      // As in Playwright, a route sees the first request of a chain of redirects alone.
      if (previous) [request._from, previous._to, request._isRouted] = [previous, request, previous._isRouted];
      if (previous) request._hop = previous._hop + Number(!!params.redirectHasExtraInfo);
      if (!request._isAnnounced) this.#page._announce('request', request);
      request._isAnnounced = true;
    } else if (request && method === 'Network.responseReceived') {
      this.#page._announce('response', new Response(request, params.response, params.hasExtraInfo));
    } else if (request) {
      this.#end(request, params.errorText);
    }
  }

  close() {
    for (const request of this.#open.values()) this.#end(request, 'the page was closed');
  }
}
