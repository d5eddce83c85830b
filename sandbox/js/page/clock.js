// `clock`: the time and the timers of all of a context's pages. It keeps the time too, for documents that come later.

import { engine, needsBrowser } from '../core/supervisor.js';
import { badInput, checkOptions } from './arguments.js';
import { fakeClock } from './clock-in-page.js';
import { evaluate, storeName } from './evaluate.js';
import { publish } from './publish.js';

/** @typedef {import('./clock-in-page.js').ClockState} ClockState */
/** @typedef {number | string | Date} Time */

/** @param {Time} time */
function instantOf(time) {
  const ms = new Date(time).getTime();
  if (Number.isNaN(ms)) throw badInput(`Invalid date: ${time}`);
  return ms;
}

/** @param {number | string} ticks */
function millisecondsOf(ticks) {
  if (typeof ticks === 'number' && ticks < 0) throw badInput('Negative ticks are not supported');
  if (Number.isFinite(ticks)) return Number(ticks);
  if (!/^(\d\d:){0,2}\d\d?$/.test(`${ticks}`)) throw badInput("Clock only understands numbers, 'mm:ss' and 'hh:mm:ss'");
  const parts = `${ticks}`.split(':').map(Number);
  if (parts.some(part => part >= 60)) throw badInput(`Invalid time ${ticks}`);
  return parts.reduce((seconds, part) => seconds * 60 + part) * 1000;
}

export class Clock {
  #context;
  /** @type {ClockState | undefined} */
  #state;

  /** @param {import('./context.js').BrowserContext} context */
  constructor(context) {
    this.#context = context;
  }

  /** @returns {ClockState} */
  #now() {
    const at = Date.now();
    const state = this.#state ?? { time: at, at, isPaused: false, isFixed: false };
    return { ...state, at, time: state.time + (state.isPaused || state.isFixed ? 0 : at - state.at) };
  }

  /** @param {Partial<ClockState>} change @param {'run' | 'jump'} [how] @param {number} [ms] */
  async #change(change, how, ms) {
    if (engine !== 'chromium') needsBrowser("a clock of the script's");
    const [context, before, isNew] = [this.#context, this.#now(), !this.#state];
    const after = { ...before, time: before.time + (ms ?? 0), ...change };
    this.#state = after;
    const made = `(${fakeClock})("${storeName()}")`;
    await context.addInitScript(`${isNew ? made : `globalThis.${storeName()}.clock`}.set(${JSON.stringify(after)})`);
    const frames = context.pages().flatMap(page => page._documents());
    const call = `args => ${made}.change(...args)`;
    await Promise.all(
      frames.map(frame =>
        evaluate(frame, call, [[before, after, how, ms]]).catch(error => {
          if (error.code === 'EVAL_FAILED') throw error;
        }),
      ),
    );
  }

  /** @param {{ time?: Time }} [options] */
  async install(options) {
    const { time = Date.now() } = checkOptions(options, { time: 'any' });
    await this.#change({ time: instantOf(time), isFixed: false });
  }

  /** @param {number | string} ticks */
  async fastForward(ticks) {
    await this.#change({}, 'jump', millisecondsOf(ticks));
  }

  /** @param {number | string} ticks */
  async runFor(ticks) {
    await this.#change({}, 'run', millisecondsOf(ticks));
  }

  /** @param {Time} time */
  async pauseAt(time) {
    if (instantOf(time) < this.#now().time) throw badInput('Cannot fast-forward to the past');
    await this.#change({ time: instantOf(time), isPaused: true }, 'jump');
  }

  async resume() {
    await this.#change({ isPaused: false });
  }

  /** @param {Time} time */
  async setFixedTime(time) {
    await this.#change({ time: instantOf(time), isFixed: true });
  }

  /** @param {Time} time */
  async setSystemTime(time) {
    await this.#change({ time: instantOf(time), isFixed: false });
  }
}

publish(Clock, 'clock');
