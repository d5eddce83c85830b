// Events of pages and of the context.

import { observing } from '../core/reads.js';
import { beforeFinish, engine, fault, needsBrowser } from '../core/supervisor.js';
import { clearTimeout, setDeadline } from '../core/timers.js';
import { TIMEOUT, check, checkOptions, unsupported } from './arguments.js';
import { CLOSED } from './tab.js';

/** @typedef {(value: any) => unknown} Listener */

/** @type {unknown[]} */
export const callbackErrors = [];

beforeFinish(() => {
  if (callbackErrors.length) throw callbackErrors[0];
});

/**
 * Nothing awaits a listener or a route handler, so its error fails the job when the script ends.
 * @param {unknown} error
 */
export function callbackFailed(error) {
  // A handler that was still at work when its page closed did nothing wrong.
  if (/** @type {any} */ (error)?.code !== 'NEED_PAGE' && !callbackErrors.length) callbackErrors.push(error);
}

export class Emitter {
  /** @type {Map<string, { listener: Listener, once: boolean }[]>} */
  #listeners = new Map();
  #events;
  #onChange;

  /** @param {string[] | undefined} events With none, any name is one. @param {() => void} onChange Called when the listeners have changed. */
  constructor(events, onChange) {
    this.#events = events;
    this.#onChange = onChange;
  }

  /** @param {string} event */
  #of(event) {
    if (check('event', event, 'string') && this.#events && !this.#events.includes(event)) {
      throw unsupported(`the event "${event}"`, `the events here are ${this.#events.join(', ')}`);
    }
    return this.#listeners.get(event) ?? [];
  }

  /**
   * @param {string} event
   * @param {Listener} listener
   * @param {boolean} once
   * @param {boolean} [first]
   */
  #add(event, listener, once, first) {
    const [others, entry] = [this.#of(event), { listener: check('listener', listener, 'function'), once }];
    this.#listeners.set(event, first ? [entry, ...others] : [...others, entry]);
    this.#onChange();
    return this;
  }

  /** @param {string} event @param {Listener} listener */
  on(event, listener) {
    return this.#add(event, listener, false);
  }

  /** @param {string} event @param {Listener} listener */
  once(event, listener) {
    return this.#add(event, listener, true);
  }

  /** @param {string} event @param {Listener} listener */
  addListener(event, listener) {
    return this.#add(event, listener, false);
  }

  /** @param {string} event @param {Listener} listener */
  prependListener(event, listener) {
    return this.#add(event, listener, false, true);
  }

  /** @param {string} event @param {Listener} listener */
  off(event, listener) {
    const entries = this.#of(event);
    const last = entries.findLast(entry => entry.listener === listener);
    this.#listeners.set(
      event,
      entries.filter(entry => entry !== last),
    );
    this.#onChange();
    return this;
  }

  /** @param {string} event @param {Listener} listener */
  removeListener(event, listener) {
    return this.off(event, listener);
  }

  /** @param {string} [event] @param {object} [options] */
  removeAllListeners(event, options) {
    checkOptions(options, {});
    if (event === undefined) this.#listeners.clear();
    else this.#listeners.delete(event);
    this.#onChange();
    return this;
  }

  /** @param {string} event */
  listenerCount(event) {
    return this.#listeners.get(event)?.length ?? 0;
  }

  /** @param {string} event @param {unknown} value */
  _emit(event, value) {
    for (const { listener, once } of this.#listeners.get(event) ?? []) {
      (async () => observing(() => listener(value)))().catch(callbackFailed);
      if (once) this.off(event, listener);
    }
  }

  /**
   * The next value of `event` that `predicate` accepts. Closing or crashing ends the wait.
   * @param {string} event
   * @param {Listener | undefined} predicate
   * @param {import('./deadline.js').Deadline} deadline
   * @param {() => string} what
   * @returns {Promise<any>}
   */
  _next(event, predicate, deadline, what) {
    this.#of(event);
    if (engine === 'html') needsBrowser(`a wait for ${what()}`);
    return new Promise((resolve, reject) => {
      let isOver = false;
      /** @param {(value: any) => void} settle @param {unknown} value */
      const finish = (settle, value) => {
        if (isOver) return;
        isOver = true;
        clearTimeout(timer);
        deadline.signal?.removeEventListener('abort', giveUp);
        for (const [name, listener] of Object.entries(listeners)) this.off(name, listener);
        settle(value);
      };
      /** @type {Record<string, Listener>} */
      const listeners = {
        close: () => finish(reject, fault('NEED_PAGE', `${CLOSED}\nThat was while waiting for ${what()}.`)),
        ...(this.#events?.includes('crash') && {
          crash: () => finish(reject, fault('TAB_CRASHED', `Page crashed while waiting for ${what()}`)),
        }),
        [event]: async value => {
          try {
            const verdict = predicate ? predicate(value) : true;
            if (verdict instanceof Promise ? await verdict : verdict) finish(resolve, value);
          } catch (error) {
            finish(reject, error);
          }
        },
      };
      const isPlain = what() === `the event "${event}"`;
      const giveUp = () => finish(reject, deadline.error(isPlain ? '' : what(), event === 'framenavigated' && !isPlain ? undefined : event));
      const timer = setDeadline(what(), giveUp, deadline.left);
      deadline.signal?.addEventListener('abort', giveUp);
      for (const [name, listener] of Object.entries(listeners)) this.on(name, listener);
    });
  }
}

/**
 * The second argument of `waitForEvent`.
 * @param {any} given
 */
export const eventOptions = given =>
  typeof given === 'function' ? { predicate: given } : checkOptions(given, { ...TIMEOUT, predicate: 'function' });
