// The tab that a set of `$` functions works on.
import { isService } from '../core/facts.js';
import native from '../core/native.js';
import { limits, syscall } from '../core/supervisor.js';

/**
 * A node, pinned to its document.
 * @typedef {{ nodeId: number, documentId: string }} Held
 * @typedef {{ record(tab: Tab, stepId: string, reason: string): Promise<unknown> }} Recorder
 */

export class Tab {
  /** An action may have begun a navigation since the last call. */
  #mayBeLeaving = false;
  #isRevoked = false;
  /** @type {PromiseWithResolvers<void>} */
  #revocation = Promise.withResolvers();
  /** @type {Set<Tab>} */
  #opened = new Set();

  /**
   * There is one mouse, so each hover waits for the one before.
   * @type {Promise<unknown>}
   */
  mouse = Promise.resolve();

  /**
   * @param {number} [id] the default tab if absent
   * @param {Recorder} [recorder] takes a page record of each tab that `$openTab` closes
   */
  constructor(id, recorder) {
    this.id = id;
    this.recorder = recorder;
  }

  /** Cancels the calls in flight. They and all later ones never settle, which halts the script that made them. */
  revoke() {
    this.#isRevoked = true;
    this.#revocation.resolve();
    for (const tab of this.#opened) {
      tab.revoke();
      syscall('tabs.close', { tabId: tab.id }).catch(() => {});
    }
  }

  /**
   * Makes `tab` end with this one.
   * @param {Tab} tab
   * @returns {() => void} undoes that
   */
  adopt(tab) {
    this.#opened.add(tab);
    return () => void this.#opened.delete(tab);
  }

  /**
   * @param {string} op
   * @param {object} params
   * @returns {Promise<any>}
   */
  send(op, params) {
    return new Promise((resolve, reject) => {
      if (this.#isRevoked) return;
      syscall(op, { tabId: this.id, ...params }, { abandonOn: this.#revocation.promise }).then(
        value => this.#isRevoked || resolve(value),
        error => this.#isRevoked || reject(error),
      );
    });
  }

  /** Waits out a navigation that an action began, so that it is not charged to the next call's short timeout. */
  async settle() {
    if (!this.#mayBeLeaving) return;
    await this.arrived();
    this.#mayBeLeaving = false;
  }

  arrived() {
    return this.send('page.loaded', { until: 'domcontentloaded', timeoutMs: limits.navigation_ms });
  }

  /**
   * Waits for the page to have no request in flight, but no longer than `timeoutMs`.
   * @param {number} timeoutMs
   */
  async quiet(timeoutMs) {
    await this.send('page.loaded', { until: 'networkidle', timeoutMs }).catch(error => {
      if (!isTimeout(error)) throw error;
    });
  }

  /**
   * @param {object} params of `dom.call`
   * @returns {Promise<{ value: any, documentId: string }>}
   */
  async #call(params) {
    if (this.#mayBeLeaving) await this.settle();
    return this.send('dom.call', params);
  }

  /**
   * Runs an operation that changes nothing, again in the next document if need be.
   * @param {string} op
   * @param {{ selector: string, [key: string]: unknown }} args
   * @param {number} [timeoutMs]
   */
  async read(op, args, timeoutMs) {
    try {
      return (await this.#call({ library: 'dollar', op, args, timeoutMs, repeat: true, what: args.selector })).value;
    } catch (/** @type {any} */ error) {
      throw error?.code === 'ELEMENT_NOT_FOUND' ? await this.withNearest(error, args.selector) : error;
    }
  }

  /**
   * Adds what the page has in the place of `selector`. Step services compare their errors' texts, so theirs stay.
   * @param {Error} error
   * @param {string} selector
   */
  async withNearest(error, selector) {
    if (!isService) error.message += await native.require('core/nearest.js').nearestToCss(selector, this.id);
    return error;
  }

  /**
   * Runs an operation once at most, and says whether it found its element.
   * @param {string} op
   * @param {{ selector: string, [key: string]: unknown }} args
   * @returns {Promise<boolean>}
   */
  async act(op, args) {
    try {
      return (await this.#call({ library: 'dollar', op, args, what: args.selector })).value;
    } catch (/** @type {any} */ error) {
      // The navigation that it began overtook its answer.
      if (error?.code === 'TARGET_CHANGED') return true;
      throw error;
    } finally {
      this.#mayBeLeaving = true;
    }
  }

  /**
   * Runs an operation of the larger library, on `held` if any are given.
   * @param {string} op
   * @param {object} args
   * @param {Held[]} [held]
   * @param {number} [timeoutMs]
   */
  async move(op, args, held = [], timeoutMs) {
    try {
      return (await this.#call({ ...motion(op, args, held), timeoutMs })).value;
    } finally {
      this.#mayBeLeaving = true;
    }
  }

  /**
   * Runs an operation that finds nodes.
   * @param {string} op
   * @param {object} args
   * @param {Held[]} [held]
   * @returns {Promise<Held[]>}
   */
  async hold(op, args, held = []) {
    const { value, documentId } = await this.#call({ ...motion(op, args, held), returnsNodes: true, repeat: true });
    return value.map((/** @type {Held} */ { nodeId }) => ({ nodeId, documentId }));
  }

  /** @param {object} params of `Input.dispatchMouseEvent` */
  sendMouse(params) {
    return this.send('page.send', { commands: [{ method: 'Input.dispatchMouseEvent', params }] });
  }
}

/**
 * @param {string} op
 * @param {object} args
 * @param {Held[]} held
 */
function motion(op, args, held) {
  return { library: 'dollarMotion', op, args, nodes: held.map(node => node.nodeId), documentId: held[0]?.documentId };
}

/** @param {any} error */
export function isTimeout(error) {
  return error?.code === 'SYS_TIMEOUT' || error?.code === 'WAIT_TIMEOUT';
}

/** @param {number} ms */
export function pause(ms) {
  return new Promise(resolve => setTimeout(resolve, ms));
}
