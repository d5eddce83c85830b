// Node's `timers`.
import { clearInterval, clearTimeout, setInterval, setTimeout } from '../core/timers.js';

/** @param {(...values: any[]) => unknown} callback @param {unknown[]} values */
export const setImmediate = (callback, ...values) => setTimeout(callback, 0, ...values);
export const clearImmediate = clearTimeout;

/** @param {number} [delay] @param {unknown} [value] @param {{ signal?: AbortSignal }} [options] */
const wait = (delay, value, { signal } = {}) =>
  new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const timer = setTimeout(resolve, delay, value);
    signal?.addEventListener('abort', () => (clearTimeout(timer), reject(signal.reason)));
  });

export const promises = {
  setTimeout: wait,
  /** @param {unknown} [value] @param {object} [options] */
  setImmediate: (value, options) => wait(0, value, options),
  /** @param {number} [delay] @param {unknown} [value] @param {object} [options] */
  async *setInterval(delay, value, options) {
    for (;;) yield await wait(delay, value, options);
  },
};

Reflect.set(setTimeout, Symbol.for('nodejs.util.promisify.custom'), wait);

export default { setTimeout, setInterval, setImmediate, clearTimeout, clearInterval, clearImmediate, promises };
