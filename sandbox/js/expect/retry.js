// Trying again until a deadline, for conditions that announce no change.

import { Deadline, pause } from '../page/deadline.js';

/**
 * Calls `attempt` until it gives true. The last of `intervals` repeats. An attempt that outlasts the time is left
 * behind.
 * @param {number} timeout
 * @param {number[]} intervals
 * @param {() => Promise<boolean>} attempt
 */
export async function retry(timeout, intervals, attempt) {
  const deadline = new Deadline(timeout);
  /** @type {PromiseWithResolvers<boolean>} */
  const late = Promise.withResolvers();
  const timer = setTimeout(() => late.resolve(false), deadline.left);
  try {
    for (let count = 0; ; count++) {
      if (await Promise.race([attempt(), late.promise])) return { met: true };
      const interval = intervals[count] ?? intervals.at(-1) ?? 1000;
      if (interval >= deadline.left) return { met: false };
      await pause(interval);
    }
  } finally {
    clearTimeout(timer);
  }
}
