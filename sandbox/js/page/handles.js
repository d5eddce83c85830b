// Handles. An element's stands on its node id; any other object stays in a hidden store in the page's own world.

import { engine } from '../core/supervisor.js';
import { TIMEOUT, badInput, check, checkOptions } from './arguments.js';
import { ElementActions } from './element.js';
import { callInPage, decoded, evaluate, sourceOf, storeName, uniqueName } from './evaluate.js';
import { publish } from './publish.js';
import { parseSelector, written } from './selector.js';
import { evaluateOnAll, evaluateOnFirst, findHandles, waitForHandle } from './selecting.js';
import { runOn } from './target.js';

/** @typedef {import('./frame.js').Frame} Frame */
/** @typedef {import('./arguments.js').Options} Options */
/** @typedef {import('./evaluate.js').PageFunction} PageFunction */

/**
 * @param {Frame} frame
 * @param {PageFunction} pageFunction
 * @param {unknown[]} values
 * @returns {Promise<JSHandle | ElementHandle>}
 */
export async function evaluateHandle(frame, pageFunction, values) {
  const keep = uniqueName();
  return handleOf(frame, await callInPage(frame, sourceOf(pageFunction), values, { keep }), keep);
}

/**
 * @param {Frame} frame
 * @param {PageFunction} pageFunction
 * @param {unknown[]} values
 * @param {Options} [options]
 */
export async function waitForFunction(frame, pageFunction, values, options) {
  const { polling = 'raf' } = checkOptions(options, { ...TIMEOUT, polling: 'any' });
  if (polling !== 'raf' && !(polling > 0))
    throw badInput(
      `${typeof polling === 'number' ? 'Cannot poll with non-positive interval' : 'Unknown polling option'}: ${polling}\n` +
        'options.polling must be "raf" or a number of milliseconds above 0',
    );
  const [keep, deadline] = [uniqueName(), frame._deadline(options)];
  const reply = await callInPage(frame, sourceOf(pageFunction), values, { keep, polling }, deadline);
  if (reply.late) throw deadline.error('the function to give a truthy value');
  return handleOf(frame, reply, keep);
}

/**
 * @param {Frame} frame
 * @param {any} reply
 * @param {string} key
 */
async function handleOf(frame, reply, key) {
  if (!reply.kept) return new JSHandle(frame, undefined, decoded(reply));
  return (reply.isNode && (await heldElement(frame, key))) || new JSHandle(frame, key);
}

/**
 * The element that the page's world holds under `key`.
 * @param {Frame} frame
 * @param {string} key
 */
export async function heldElement(frame, key) {
  if (engine !== 'html') {
    await frame._run('expectElement', { channel: key });
    const send = `([node, type]) => void dispatchEvent(new FocusEvent(type, { relatedTarget: node }))`;
    await evaluate(frame, send, [[new JSHandle(frame, key), key]]);
  }
  const where = { frameId: frame._id, returnsNodes: true };
  const reply = await frame._tab.run('takeElement', { channel: key, store: storeName() }, where);
  return frame._handlesOf({ ...reply, frameId: frame._id })[0];
}

export class JSHandle {
  _isHandle = true;

  /**
   * @param {Frame} frame
   * @param {string} [key]
   * @param {unknown} [value] A value that needs no holding.
   */
  constructor(frame, key, value) {
    this._frame = frame;
    this._key = key;
    this._value = value;
  }

  /** @returns {ElementHandle | null} */
  asElement() {
    return null;
  }

  /** @param {PageFunction} pageFunction @param {unknown} [arg] */
  async evaluate(pageFunction, arg) {
    return evaluate(this._frame, pageFunction, [this, arg]);
  }

  /** @param {PageFunction} pageFunction @param {unknown} [arg] */
  async evaluateHandle(pageFunction, arg) {
    return evaluateHandle(this._frame, pageFunction, [this, arg]);
  }

  /** @param {string} name */
  async getProperty(name) {
    return evaluateHandle(this._frame, '(object, name) => object[name]', [this, check('propertyName', name, 'string')]);
  }

  async getProperties() {
    /** @type {string[]} */
    const names = await evaluate(this._frame, 'object => Object.keys(object ?? {})', [this]);
    return new Map(
      await Promise.all(names.map(async name => /** @type {const} */ ([name, await this.getProperty(name)]))),
    );
  }

  async jsonValue() {
    return this._key || this.asElement() ? evaluate(this._frame, 'value => value', [this]) : this._value;
  }

  async dispose() {
    // What a document held goes with it.
    if (this._key)
      await evaluate(this._frame, `key => { delete globalThis.${storeName()}[key]; }`, [this._key]).catch(() => {});
  }

  toString() {
    return this._key ? 'JSHandle@object' : String(this._value);
  }
}

export class ElementHandle extends ElementActions {
  _isHandle = true;

  /**
   * @param {Frame} frame
   * @param {import('./target.js').NodeRef} node
   * @param {number | null} contentFrameId
   */
  constructor(frame, node, contentFrameId) {
    super({ frame, root: node, hops: [], steps: [], strict: true, label: 'the element' });
    this._frame = frame;
    this._node = node;
    this._contentFrameId = contentFrameId;
  }

  /** @param {string} selector @param {boolean} [strict] */
  #below(selector, strict = false) {
    return { ...this._target, selector, steps: parseSelector(selector), strict, label: `locator(${written(selector)})` };
  }

  asElement() {
    return this;
  }

  async ownerFrame() {
    return this._frame;
  }

  async contentFrame() {
    return this._contentFrameId === null ? null : this._frame.page()._frame(this._contentFrameId);
  }

  /** @param {string} selector */
  async $(selector) {
    return (await findHandles(this.#below(selector), false))[0] ?? null;
  }

  /** @param {string} selector */
  async $$(selector) {
    return findHandles(this.#below(selector), true);
  }

  /**
   * @param {string} selector
   * @param {PageFunction} pageFunction
   * @param {unknown} [arg]
   */
  async $eval(selector, pageFunction, arg) {
    return evaluateOnFirst(this.#below(selector), pageFunction, arg);
  }

  /**
   * @param {string} selector
   * @param {PageFunction} pageFunction
   * @param {unknown} [arg]
   */
  async $$eval(selector, pageFunction, arg) {
    return evaluateOnAll(this.#below(selector), pageFunction, arg);
  }

  /** @param {string} selector @param {Options} [options] */
  async waitForSelector(selector, options) {
    return waitForHandle(this.#below(selector, options?.strict), options);
  }

  /** @param {string} state @param {Options} [options] */
  async waitForElementState(state, options) {
    check('state', state, ['visible', 'hidden', 'stable', 'enabled', 'disabled', 'editable']);
    const deadline = this._deadline(options);
    await (state === 'stable' ? runOn(this._target, 'stable', {}, deadline) : this._waitForState(state, deadline));
  }

  toString() {
    return 'JSHandle@node';
  }
}

for (const name of /** @type {const} */ ([
  'evaluate',
  'evaluateHandle',
  'getProperty',
  'getProperties',
  'jsonValue',
  'dispose',
])) {
  Object.assign(ElementHandle.prototype, { [name]: JSHandle.prototype[name] });
}
publish(JSHandle, 'jsHandle');
publish(ElementHandle, 'elementHandle');
