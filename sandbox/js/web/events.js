// `EventTarget`, and the signals that are built on it.
import { setTimeout } from '../core/timers.js';

export class Event {
  defaultPrevented = false;
  /** @type {EventTarget | null} */
  target = null;
  _isStopped = false;

  /** @param {string} type @param {{ cancelable?: boolean }} [options] */
  constructor(type, options) {
    this.type = String(type);
    this.cancelable = !!options?.cancelable;
  }

  preventDefault() {
    this.defaultPrevented = this.cancelable;
  }

  stopImmediatePropagation() {
    this._isStopped = true;
  }

  /** No target here has a parent. */
  stopPropagation() {}
}

export class CustomEvent extends Event {
  /** @param {string} type @param {{ cancelable?: boolean, detail?: unknown }} [options] */
  constructor(type, options) {
    super(type, options);
    this.detail = options?.detail ?? null;
  }
}

export class EventTarget {
  /** For each type, its listeners and whether each is for one event. @type {Map<string, Map<any, boolean>>} */
  #listeners = new Map();

  /** @param {string} type @param {any} listener @param {any} [options] */
  addEventListener(type, listener, options) {
    if (!listener || options?.signal?.aborted) return;
    this.#listeners.set(type, (this.#listeners.get(type) ?? new Map()).set(listener, !!options?.once));
    options?.signal?.addEventListener('abort', () => this.removeEventListener(type, listener));
  }

  /** @param {string} type @param {unknown} listener */
  removeEventListener(type, listener) {
    this.#listeners.get(type)?.delete(listener);
  }

  /** @param {Event} event */
  dispatchEvent(event) {
    event.target = this;
    for (const [listener, once] of [...(this.#listeners.get(event.type) ?? [])]) {
      if (event._isStopped) break;
      if (once) this.removeEventListener(event.type, listener);
      if (typeof listener === 'function') listener.call(this, event);
      else listener.handleEvent(event);
    }
    return !event.defaultPrevented;
  }
}

export class AbortSignal extends EventTarget {
  aborted = false;
  /** @type {unknown} */
  reason;
  /** @type {((event: Event) => void) | null} */
  onabort = null;

  /** @param {unknown} [reason] */
  _abort(reason = new DOMException('This operation was aborted', 'AbortError')) {
    if (this.aborted) return this;
    const event = new Event('abort');
    Object.assign(this, { aborted: true, reason });
    this.onabort?.(event);
    this.dispatchEvent(event);
    return this;
  }

  throwIfAborted() {
    if (this.aborted) throw this.reason;
  }

  /** @param {unknown} [reason] */
  static abort(reason) {
    return new AbortSignal()._abort(reason);
  }

  /** @param {number} ms */
  static timeout(ms) {
    const signal = new AbortSignal();
    setTimeout(() => signal._abort(new DOMException('The operation was aborted due to timeout', 'TimeoutError')), ms).unref();
    return signal;
  }

  /** @param {Iterable<AbortSignal>} signals */
  static any(signals) {
    const joined = new AbortSignal();
    for (const signal of signals) {
      if (signal.aborted) return joined._abort(signal.reason);
      signal.addEventListener('abort', () => joined._abort(signal.reason));
    }
    return joined;
  }
}

export class AbortController {
  signal = new AbortSignal();

  /** @param {unknown} [reason] */
  abort(reason) {
    this.signal._abort(reason);
  }
}
