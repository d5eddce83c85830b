// Locators: descriptions of elements, which find them anew for each action.

import { TIMEOUT, badInput, check, checkOptions } from './arguments.js';
import { renderAriaTree } from './aria.js';
import { ElementActions, FORCED } from './element.js';
import { evaluate, sourceOf } from './evaluate.js';
import { evaluateHandle } from './handles.js';
import { drag } from './pointer.js';
import { publish } from './publish.js';
import { WAIT_FOR, evaluateOnAll, findHandles } from './selecting.js';
import { parseSelector, patternOf, roleStep, written } from './selector.js';
import { settings } from './settings.js';
import { runOn, sample, sampleUntil } from './target.js';

/** @typedef {import('./arguments.js').Options} Options */
/** @typedef {import('./evaluate.js').PageFunction} PageFunction */
/** @typedef {import('./selector.js').Step} Step */
/** @typedef {import('./target.js').Target} Target */

/**
 * @param {Target} target
 * @param {Step[]} steps
 * @param {string} method
 * @param {unknown[]} args
 * @returns {Target}
 */
function extended(target, steps, method, ...args) {
  const call = `${method}(${args
    .filter(arg => arg !== undefined)
    .map(written)
    .join(', ')})`;
  return { ...target, steps: [...target.steps, ...steps], label: target.label ? `${target.label}.${call}` : call };
}

/**
 * The steps of a locator that is used inside another.
 * @param {Target} target
 * @param {string} name
 * @param {Locator} other
 */
function stepsOf(target, name, other) {
  const { frame, hops, steps } = check(name, other, 'locator')._target;
  if (frame === target.frame && (!hops.length || JSON.stringify(hops) === JSON.stringify(target.hops))) return steps;
  throw badInput(`${name} must be a locator of the same frame`);
}

/** @param {Target} target @param {Options} [options] */
function filterSteps(target, options) {
  const { hasText, hasNotText, has, hasNot, visible } = checkOptions(options, {
    has: 'locator',
    hasNot: 'locator',
    hasText: 'text',
    hasNotText: 'text',
    visible: 'boolean',
  });
  /** @type {Step[]} */
  const steps = [];
  if (hasText) steps.push({ kind: 'hasText', pattern: patternOf(hasText), wanted: true });
  if (hasNotText) steps.push({ kind: 'hasText', pattern: patternOf(hasNotText), wanted: false });
  if (has) steps.push({ kind: 'has', steps: stepsOf(target, 'options.has', has), wanted: true });
  if (hasNot) steps.push({ kind: 'has', steps: stepsOf(target, 'options.hasNot', hasNot), wanted: false });
  if (visible !== undefined) steps.push({ kind: 'visible', wanted: visible });
  return steps;
}

/**
 * @param {Target} scope
 * @param {string} method
 * @param {Step} step
 * @param {string | RegExp} text
 * @param {Options} [options]
 */
function byText(scope, method, step, text, options) {
  const pattern = patternOf(check('text', text, 'text'), checkOptions(options, { exact: 'boolean' }).exact);
  return new Locator(extended(scope, [{ ...step, pattern }], method, text, options));
}

/**
 * Adds the methods that make locators to a class whose `_scope` says where they search.
 * @template {new (...args: any[]) => object} Base
 * @param {Base} base
 */
export const withFinders = base =>
  class extends base {
    /** @returns {Target} */
    get _scope() {
      return /** @type {any} */ (this)._target;
    }

    /**
     * @param {string | Locator} selector
     * @param {Options} [options]
     * @returns {Locator}
     */
    locator(selector, options) {
      const scope = this._scope;
      const steps =
        selector instanceof Locator
          ? [{ kind: 'inside', steps: stepsOf(scope, 'selector', selector) }]
          : parseSelector(selector);
      return new Locator(extended(scope, [...steps, ...filterSteps(scope, options)], 'locator', selector, options));
    }

    /** @param {string} selector @returns {FrameLocator} */
    frameLocator(selector) {
      return new FrameLocator(extended(this._scope, parseSelector(selector), 'locator', selector));
    }

    /**
     * @param {string} role
     * @param {Options} [options]
     * @returns {Locator}
     */
    getByRole(role, options) {
      return new Locator(extended(this._scope, [roleStep(role, options)], 'getByRole', role, options));
    }

    /**
     * @param {string | RegExp} text
     * @param {Options} [options]
     * @returns {Locator}
     */
    getByText(text, options) {
      return byText(this._scope, 'getByText', { kind: 'text' }, text, options);
    }

    /**
     * @param {string | RegExp} text
     * @param {Options} [options]
     * @returns {Locator}
     */
    getByLabel(text, options) {
      return byText(this._scope, 'getByLabel', { kind: 'label' }, text, options);
    }

    /**
     * @param {string | RegExp} text
     * @param {Options} [options]
     * @returns {Locator}
     */
    getByPlaceholder(text, options) {
      return byText(this._scope, 'getByPlaceholder', { kind: 'attribute', name: 'placeholder' }, text, options);
    }

    /**
     * @param {string | RegExp} text
     * @param {Options} [options]
     * @returns {Locator}
     */
    getByAltText(text, options) {
      return byText(this._scope, 'getByAltText', { kind: 'attribute', name: 'alt' }, text, options);
    }

    /**
     * @param {string | RegExp} text
     * @param {Options} [options]
     * @returns {Locator}
     */
    getByTitle(text, options) {
      return byText(this._scope, 'getByTitle', { kind: 'attribute', name: 'title' }, text, options);
    }

    /** @param {string | RegExp} testId @returns {Locator} */
    getByTestId(testId) {
      const step = {
        kind: 'attribute',
        name: settings.testIdAttribute,
        pattern: patternOf(check('testId', testId, 'text'), true),
      };
      return new Locator(extended(this._scope, [step], 'getByTestId', testId));
    }
  };

export class Locator extends withFinders(ElementActions) {
  _isLocator = true;
  /** @type {string | null} */
  #description = null;

  /**
   * @param {Step[]} steps
   * @param {string} method
   * @param {unknown} [arg]
   * @returns {Locator}
   */
  #with(steps, method, arg) {
    return new Locator(extended(this._target, steps, method, arg));
  }

  /** @param {Options} [options] */
  filter(options) {
    return this.#with(filterSteps(this._target, options), 'filter', options);
  }

  visible() {
    return this.#with([{ kind: 'visible', wanted: true }], 'visible');
  }

  first() {
    return this.#with([{ kind: 'nth', index: 0 }], 'first');
  }

  last() {
    return this.#with([{ kind: 'nth', index: -1 }], 'last');
  }

  /** @param {number} index */
  nth(index) {
    return this.#with([{ kind: 'nth', index: check('index', index, 'integer') }], 'nth', index);
  }

  /** @param {Locator} other */
  and(other) {
    return this.#with([{ kind: 'and', steps: stepsOf(this._target, 'locator', other) }], 'and', other);
  }

  /** @param {Locator} other */
  or(other) {
    return this.#with([{ kind: 'or', steps: stepsOf(this._target, 'locator', other) }], 'or', other);
  }

  /** @param {string} description */
  describe(description) {
    const described = new Locator({ ...this._target, label: check('description', description, 'string') });
    described.#description = description;
    return described;
  }

  description() {
    return this.#description;
  }

  /** @returns {FrameLocator} */
  contentFrame() {
    return new FrameLocator(this._target);
  }

  page() {
    return this._target.frame.page();
  }

  /** @param {string} [read] */
  #sampleAll(read) {
    return sample(this._target, { read, all: true }, this._deadline({}));
  }

  async count() {
    return (await this.#sampleAll()).count;
  }

  async all() {
    return Array.from({ length: (await this.#sampleAll()).count }, (_, index) => this.nth(index));
  }

  async allTextContents() {
    return (await this.#sampleAll('textContent')).values;
  }

  /** @param {string} read */
  async _readAll(read) {
    return (await this.#sampleAll(read)).values;
  }

  async allInnerTexts() {
    return (await this.#sampleAll('innerText')).values;
  }

  /** @param {Options} [options] */
  async waitFor(options) {
    const deadline = this._deadline(options, WAIT_FOR);
    await this._waitForState(options?.state ?? 'visible', deadline);
  }

  /** @param {Options} [options] */
  async elementHandle(options) {
    return this._resolve(this._deadline(options));
  }

  async elementHandles() {
    return findHandles(this._target, true);
  }

  /**
   * @param {PageFunction} pageFunction
   * @param {unknown} [arg]
   * @param {Options} [options]
   */
  async evaluate(pageFunction, arg, options) {
    sourceOf(pageFunction);
    const handle = await this._resolve(this._deadline(options));
    return evaluate(handle._frame, pageFunction, [handle, arg]);
  }

  /**
   * @param {PageFunction} pageFunction
   * @param {unknown} [arg]
   * @param {Options} [options]
   */
  async evaluateHandle(pageFunction, arg, options) {
    const handle = await this._resolve(this._deadline(options));
    return evaluateHandle(handle._frame, pageFunction, [handle, arg]);
  }

  /** @param {PageFunction} pageFunction @param {unknown} [arg] */
  async evaluateAll(pageFunction, arg) {
    return evaluateOnAll(this._target, pageFunction, arg);
  }

  /** @param {Options} [options] */
  async clear(options) {
    await this.fill('', options);
  }

  /** @param {string} text @param {Options} [options] */
  async pressSequentially(text, options) {
    await this.type(text, options);
  }

  /** @param {Options} [options] */
  async blur(options) {
    await runOn(this._target, 'blur', {}, this._deadline(options));
  }

  /** @param {Locator} target @param {Options} [options] */
  async dragTo(target, options) {
    const deadline = this._deadline(options, {
      ...FORCED,
      sourcePosition: 'point',
      targetPosition: 'point',
      trial: 'boolean',
      steps: 'count',
    });
    await drag(this._target, check('target', target, 'locator')._target, options ?? {}, deadline);
  }

  /** @param {Options} [options] */
  async ariaSnapshot(options) {
    return renderAriaTree(await this._read('ariaTree', checkOptions(options, TIMEOUT)));
  }

  /**
   * For `expect`.
   * @param {import('./target.js').Reading} reading
   * @param {(sample: import('./target.js').Sample) => boolean} test
   * @param {number} timeout
   * @param {unknown} [signal]
   */
  _until(reading, test, timeout, signal) {
    return sampleUntil(this._target, reading, test, this._deadline({ timeout, signal }));
  }

  toString() {
    return this._target.label;
  }

  toJSON() {
    return this._target.label;
  }
}

export class FrameLocator extends withFinders(Object) {
  #owner;

  /** @param {Target} owner */
  constructor(owner) {
    super();
    this.#owner = new Locator(owner);
    this._target = { ...extended(owner, [], 'contentFrame'), hops: [...owner.hops, owner.steps], steps: [] };
  }

  owner() {
    return this.#owner;
  }

  first() {
    return this.#owner.first().contentFrame();
  }

  last() {
    return this.#owner.last().contentFrame();
  }

  /** @param {number} index */
  nth(index) {
    return this.#owner.nth(index).contentFrame();
  }
}

publish(Locator, 'locator');
publish(FrameLocator, 'frameLocator');
