// One tab as the supervisor reports it. `Page` and `Frame` are what scripts see of it.

import { fault, limits, syscall } from '../core/supervisor.js';
import { Deadline, asTimeout, hasCode, unlessAborted } from './deadline.js';

/**
 * @typedef {{ frameId: number, parentFrameId: number | null, name: string, url: string, documentId: string, loadState:
 *   string }} FrameState
 */
/** @typedef {{ method: string, params?: object }} Command */

/**
 * Timeouts that the supervisor reported, since the page said nothing.
 * @type {WeakSet<Error>}
 */
export const unanswered = new WeakSet();

/** The operations of the smaller in-page library, which is all that a script that only reads sends to a page. */
const READS = 'content expectElement find findFrame nextTitle offer read sample takeElement title'.split(' ');

export const CLOSED = 'Target page, context or browser has been closed';

export class Tab {
  closed = false;
  /** @type {string | undefined} */
  closeReason;
  viewport = { width: 1280, height: 720 };
  /**
   * What was last asked of `page.watch`.
   * @type {string[] | undefined}
   */
  #kinds;
  /** Whether the default tab has yet to be given a first page. */
  isBlank;
  /** @type {Promise<void> | undefined} */
  #opening;
  #onFrames;

  /**
   * @param {number | undefined} id Not known at first for the default tab.
   * @param {(frames: FrameState[]) => void} onFrames
   */
  constructor(id, onFrames) {
    this.id = id;
    this.isDefault = this.isBlank = id === undefined;
    this.#onFrames = onFrames;
  }

  /** Whether the script has done anything with this tab. */
  get isUsed() {
    return !!this.#kinds;
  }

  /** @param {string[]} kinds @param {boolean} [load] */
  async #watch(kinds, load) {
    this.#kinds = kinds;
    const { tabId, frames, viewport } = await this.#syscall('page.watch', {
      kinds,
      load,
      timeoutMs: limits.navigation_ms,
    });
    const [width, height] = viewport.split('x').map(Number);
    [this.id, this.viewport] = [tabId, { width, height }];
    this.#onFrames(frames);
  }

  /**
   * It is in force before the next call acts, which also meets any fault that this does.
   * @param {string[]} kinds
   */
  async watch(kinds = this.#kinds ?? []) {
    if (!this.closed && kinds.join() !== this.#kinds?.join()) await this.#watch(kinds).catch(() => {});
  }

  /** Loads `input.url`, if this is the default tab and nothing else was loaded first. */
  open() {
    if (this.isBlank && !this.closed) {
      this.isBlank = false;
      this.#opening = this.#watch(this.#kinds ?? [], true).finally(() => (this.#opening = undefined));
    }
    return this.#opening;
  }

  /**
   * @param {string} op
   * @param {object} params
   * @param {Promise<unknown>} [abandonOn]
   * @returns {Promise<any>}
   */
  async #syscall(op, params, abandonOn) {
    const closed = () => fault('NEED_PAGE', this.closeReason ?? `${CLOSED}\nOpen another page with context.newPage().`);
    if (this.closed) throw closed();
    try {
      return await syscall(op, this.isDefault ? params : { ...params, tabId: this.id }, { abandonOn });
    } catch (error) {
      if (this.closed && !hasCode(error, 'TAB_CRASHED')) throw closed();
      if (hasCode(error, 'SYS_TIMEOUT')) unanswered.add(/** @type {Error} */ (error));
      throw hasCode(error, 'SYS_TIMEOUT', 'WAIT_TIMEOUT') ? asTimeout(/** @type {Error} */ (error)) : error;
    }
  }

  /**
   * A call that needs the tab's page. Loading the first one does not count against `deadline`.
   * @param {string} op
   * @param {object} params
   * @param {Deadline} deadline
   */
  async call(op, params, deadline = new Deadline(limits.navigation_ms)) {
    const opening = this.open();
    if (opening) await opening.then(() => deadline.restart());
    try {
      return await unlessAborted(deadline.signal, aborted => this.#syscall(op, { ...params, timeoutMs: deadline.left }, aborted));
    } catch (/** @type {any} */ error) {
      const [, what] = (hasCode(error, 'WAIT_TIMEOUT') && /timed out .*?waiting for ([^]*)/.exec(error.message)) || [];
      throw what ? Object.assign(error, { message: deadline.error(what).message }) : error;
    }
  }

  /**
   * A call that leaves a blank default tab blank.
   * @param {string} op
   * @param {object} params
   */
  prepare(op, params) {
    this.watch();
    return this.#syscall(op, params);
  }

  /** The next call gives the tab its first page. */
  skipOpening() {
    this.watch();
    this.isBlank = false;
  }

  /**
   * @param {Command[]} commands
   * @param {Deadline} [deadline]
   * @param {{ settle?: boolean, frameId?: number }} [options]
   * @returns {Promise<any[]>}
   */
  send(commands, deadline, options) {
    return this.call('page.send', { commands, ...options }, deadline);
  }

  /**
   * Runs an operation of the in-page library.
   * @param {string} op
   * @param {object} args
   * @param {object} where
   * @param {Deadline} [deadline]
   */
  run(op, args, where, deadline) {
    return this.call('dom.call', { library: READS.includes(op) ? 'locator' : 'actions', op, args, ...where }, deadline);
  }
}
