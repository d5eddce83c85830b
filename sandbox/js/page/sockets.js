// A page's WebSockets, kept up to date from its `Network` events.

import { fromBase64 } from '../core/supervisor.js';
import { Emitter, eventOptions } from './emitter.js';
import { publish } from './publish.js';

/** @typedef {import('./page.js').Page} Page */

const TEXT = 1;
const BINARY = 2;

class WebSocket extends Emitter {
  #page;
  #url;
  _isClosed = false;

  /** @param {Page} page @param {string} url */
  constructor(page, url) {
    super(['close', 'framereceived', 'framesent', 'socketerror'], () => {});
    this.#page = page;
    this.#url = url;
  }

  url() {
    return this.#url;
  }

  isClosed() {
    return this._isClosed;
  }

  /** @param {string} event @param {unknown} [given] */
  async waitForEvent(event, given) {
    const options = eventOptions(given);
    return this._next(event, options.predicate, this.#page._deadline(options), () => `the event "${event}"`);
  }
}

publish(WebSocket, 'webSocket');

export class Sockets {
  #page;
  /** @type {Map<string, WebSocket>} */
  #open = new Map();

  /** @param {Page} page */
  constructor(page) {
    this.#page = page;
  }

  /** @param {string} method @param {any} params */
  receive(method, { requestId, url, response, errorMessage }) {
    const [kind, socket] = [method.slice('Network.webSocket'.length), this.#open.get(requestId)];
    if (kind === 'Created') {
      this.#open.set(requestId, new WebSocket(this.#page, url));
      this.#page._emit('websocket', this.#open.get(requestId));
    } else if (kind === 'FrameError') {
      socket?._emit('socketerror', errorMessage);
    } else if (kind === 'Closed' && socket) {
      this.#open.delete(requestId);
      socket._isClosed = true;
      socket._emit('close', socket);
    } else if ([TEXT, BINARY].includes(response?.opcode)) {
      const payload = response.opcode === TEXT ? response.payloadData : fromBase64(response.payloadData);
      socket?._emit(kind.toLowerCase(), { payload });
    }
  }
}
