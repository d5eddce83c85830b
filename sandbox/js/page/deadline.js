// One deadline for all the calls that make up an action, and the signal that may end it sooner.

import { fault } from '../core/supervisor.js';

/** @typedef {import('../web/events.js').AbortSignal} Signal */

/** A timeout of 0 means none. This is a day, which timers still hold; the job's own timeout comes first. */
const UNLIMITED_MS = 86_400_000;

/** @param {number} ms @returns {Promise<void>} */
export const pause = ms => new Promise(resolve => setTimeout(resolve, ms));

export class Deadline {
  /** More time follows it. */
  isSlice = false;

  /** @param {number} ms @param {Signal} [signal] */
  constructor(ms, signal) {
    this.ms = ms;
    this.signal = signal;
    this.at = 0;
    this.restart();
  }

  restart() {
    this.at = performance.now() + Math.min(this.ms || UNLIMITED_MS, UNLIMITED_MS);
  }

  get passed() {
    return performance.now() >= this.at || !!this.signal?.aborted;
  }

  get left() {
    return Math.max(1, Math.ceil(this.at - performance.now()));
  }

  /** A part of it, whose errors still name the whole. @param {number} ms */
  slice(ms) {
    return Object.assign(new Deadline(Math.min(ms, this.left), this.signal), { ms: this.ms, isSlice: ms < this.left });
  }

  /** @param {string} what Completes "waiting for …". @param {string} [event] */
  error(what, event) {
    const first = `Timeout ${this.ms}ms exceeded${event ? ` while waiting for event "${event}"` : '.'}`;
    return asTimeout(fault('WAIT_TIMEOUT', what ? `${first}\nCall log:\n  - waiting for ${what}` : first));
  }
}

/**
 * Runs `work`, whose promise settles when the signal is aborted, if it has not by then.
 * @template T
 * @param {Signal | undefined} signal
 * @param {(aborted?: Promise<never>) => Promise<T>} work
 * @returns {Promise<T>}
 */
export function unlessAborted(signal, work) {
  if (!signal) return work();
  /** @type {PromiseWithResolvers<never>} */
  const { promise, reject } = Promise.withResolvers();
  const abort = () => {
    const message = signal.reason instanceof Error ? signal.reason.message : 'The operation was aborted';
    reject(Object.assign(fault('SYS_ABORTED', message), { name: 'AbortError', cause: signal.reason }));
  };
  if (signal.aborted) return (abort(), promise);
  signal.addEventListener('abort', abort);
  return Promise.race([promise, work(promise)]).finally(() => signal.removeEventListener('abort', abort));
}

/** @param {Error} error */
export const asTimeout = error => Object.assign(error, { name: 'TimeoutError', code: 'WAIT_TIMEOUT' });

/** For `instanceof`. */
export class TimeoutError extends Error {
  name = 'TimeoutError';

  /** @param {unknown} error */
  static [Symbol.hasInstance](error) {
    return error instanceof Error && error.name === 'TimeoutError';
  }
}

/** @param {any} error @param {string[]} codes */
export const hasCode = (error, ...codes) => codes.includes(error?.code);
