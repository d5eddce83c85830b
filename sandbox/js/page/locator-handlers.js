// `addLocatorHandler`: what deals with an overlay that may appear at any time.

import { hasCode } from './deadline.js';
import { sample } from './target.js';

/** @typedef {import('./deadline.js').Deadline} Deadline */
/** @typedef {{ locator: import('./locator.js').Locator, handler: Function, times: number, noWaitAfter?: boolean }} Entry */

/** How long an action waits before it looks for overlays again. */
const SLICE_MS = 500;

export class LocatorHandlers {
  /** @type {Entry[]} */
  entries = [];
  #isRunning = false;

  /** @param {Deadline} deadline */
  async #run(deadline) {
    for (const entry of [...this.entries]) {
      const { locator, handler, noWaitAfter } = entry;
      const { values } = await sample(locator._target, { read: 'visible', all: true }, locator._deadline({}));
      if (!values.includes(true) || this.#isRunning) continue;
      if (--entry.times === 0) this.entries = this.entries.filter(other => other !== entry);
      this.#isRunning = true;
      try {
        await handler(locator);
        if (!noWaitAfter) await locator._waitForState('hidden', deadline);
      } finally {
        this.#isRunning = false;
      }
    }
  }

  /**
   * Makes `attempt` in slices of the time, and runs the handlers before each.
   * @template T
   * @param {Deadline} deadline
   * @param {(slice: Deadline) => Promise<T>} attempt
   * @param {(outcome: T) => boolean} isDone
   * @returns {Promise<T>}
   */
  async between(deadline, attempt, isDone = () => true) {
    while (!this.#isRunning && this.entries.length) {
      await this.#run(deadline);
      if (deadline.left < 2 * SLICE_MS) break;
      try {
        const outcome = await attempt(deadline.slice(SLICE_MS));
        if (isDone(outcome) || deadline.passed) return outcome;
      } catch (error) {
        if (!hasCode(error, 'WAIT_TIMEOUT') || deadline.passed) throw error;
      }
    }
    return attempt(deadline);
  }
}
