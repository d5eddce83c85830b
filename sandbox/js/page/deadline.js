// One deadline for all the calls that make up an action.

import { fault } from '../core/supervisor.js';

/** A timeout of 0 means none. This is a day, which timers still hold; the job's own timeout comes first. */
const UNLIMITED_MS = 86_400_000;

/** @param {number} ms @returns {Promise<void>} */
export const pause = ms => new Promise(resolve => setTimeout(resolve, ms));

export class Deadline {
  /** @param {number} ms */
  constructor(ms) {
    this.ms = ms;
    this.at = 0;
    this.restart();
  }

  restart() {
    this.at = performance.now() + Math.min(this.ms || UNLIMITED_MS, UNLIMITED_MS);
  }

  get passed() {
    return performance.now() >= this.at;
  }

  get left() {
    return Math.max(1, Math.ceil(this.at - performance.now()));
  }

  /** @param {string} what Completes "waiting for …". */
  error(what) {
    return asTimeout(fault('WAIT_TIMEOUT', `Timeout ${this.ms}ms exceeded while waiting for ${what}`));
  }
}

/** @param {Error} error */
export const asTimeout = error => Object.assign(error, { name: 'TimeoutError', code: 'WAIT_TIMEOUT' });

/** @param {any} error @param {string[]} codes */
export const hasCode = (error, ...codes) => codes.includes(error?.code);
