// `sleep` and the timers. A callback that throws fails the job.
import { brief, strictAsync } from './arguments.js';
import { timers } from './calls.js';
import { currentStack, fault } from './errors.js';
import native from './native.js';

const LONGEST_SLEEP_MS = 120_000;
const LONGEST_DELAY_MS = 2 ** 31 - 1;

let lastId = 0;

/** As in Node. Where a number is wanted, it is its id. */
class Timeout {
  #id;
  #ms;
  #timer;

  /** @param {number} id @param {number} ms @param {Parameters<typeof timers.set>[1]} timer */
  constructor(id, ms, timer) {
    this.#id = id;
    this.#ms = ms;
    this.#timer = timer;
  }

  refresh() {
    native.setTimer(this.#id, this.#ms);
    timers.set(this.#id, this.#timer);
    return this;
  }

  ref() {
    this.#timer.isIdle = false;
    return this;
  }

  unref() {
    this.#timer.isIdle = true;
    return this;
  }

  hasRef() {
    return !this.#timer.isIdle;
  }

  toJSON() {
    return this.#id;
  }

  [Symbol.toPrimitive]() {
    return this.#id;
  }
}

/**
 * @param {unknown} delay
 * @param {number} longest
 */
const clamp = (delay, longest) => Math.min(Math.max(Number(delay) || 0, 0), longest);

/**
 * @param {string} name
 * @param {unknown} callback
 * @param {unknown} delay
 * @param {unknown[]} values
 * @param {string} [awaited] What it is the deadline of.
 */
function schedule(name, callback, delay, values, awaited) {
  if (typeof callback !== 'function') throw new TypeError(`${name} takes a function, then a delay in milliseconds`);
  const repeats = name === 'setInterval';
  const ms = Math.max(Math.ceil(clamp(delay, LONGEST_DELAY_MS)), repeats ? 1 : 0);
  const id = ++lastId;
  const fire = () => {
    if (repeats) native.setTimer(id, ms);
    else timers.delete(id);
    callback(...values);
  };
  return new Timeout(id, ms, { fire, what: awaited ?? `a ${name} of ${ms} ms`, stack: currentStack() }).refresh();
}

/** @typedef {(callback: (...values: any[]) => unknown, delay?: number, ...values: unknown[]) => Timeout} Schedule */

/** @type {Schedule} */
export const setTimeout = (callback, delay, ...values) => schedule('setTimeout', callback, delay, values);

/** @type {Schedule} */
export const setInterval = (callback, delay, ...values) => schedule('setInterval', callback, delay, values);

/** A job that times out first names `awaited`, and not this timer. @param {string} awaited @param {() => void} callback @param {number} ms */
export const setDeadline = (awaited, callback, ms) => schedule('setTimeout', callback, ms, [], awaited);

/** @param {unknown} id */
export function clearTimeout(id) {
  if (timers.delete(Number(id))) native.setTimer(Number(id), undefined);
}

export const clearInterval = clearTimeout;

/**
 * @param {unknown} delay
 * @returns {Promise<number>} the milliseconds that it used
 */
function pause(delay) {
  if (Number.isNaN(Number(delay ?? 0))) {
    throw fault('BAD_INPUT', `sleep takes a number of milliseconds, such as 5000, not ${brief(delay)}`);
  }
  const ms = clamp(delay, LONGEST_SLEEP_MS);
  return new Promise(resolve => schedule('sleep', resolve, ms, [ms]));
}

export const sleep = strictAsync('sleep', pause);
