// The reads and actions that locators and element handles share.

import { fault } from '../core/supervisor.js';
import { TIMEOUT, badInput, check, checkOptions } from './arguments.js';
import { screenshotOfElement } from './capture.js';
import { evaluate } from './evaluate.js';
import { readFiles } from './files.js';
import { keyNamed, keysOf } from './keys.js';
import { BUTTON, checkButton } from './mouse.js';
import { pointAt } from './pointer.js';
import { settings } from './settings.js';
import { boxInViewport, isDocumentGone, nearest, runOn, sample, sampleUntil } from './target.js';

/** @typedef {import('./arguments.js').Options} Options */
/** @typedef {Record<string, import('./arguments.js').Kind>} Kinds */

/**
 * `noWaitAfter` matters to clicks and key presses alone, as in Playwright.
 * @type {Kinds}
 */
const ACTION = { ...TIMEOUT, noWaitAfter: 'boolean', idempotent: 'boolean' };
/** @type {Kinds} */
export const FORCED = { ...ACTION, force: 'boolean' };
/** @type {Kinds} */
const POINTED = { ...FORCED, position: 'point', trial: 'boolean' };
/** @type {Kinds} */
const HOVER = { ...POINTED, modifiers: 'array' };
/** @type {Kinds} */
const DOUBLE_CLICK = { ...HOVER, ...BUTTON, delay: 'milliseconds', steps: 'count' };
/** @type {Kinds} */
const CLICK = { ...DOUBLE_CLICK, clickCount: 'count' };
/** @type {Kinds} */
const KEYED = { ...ACTION, delay: 'milliseconds' };

const CLICKABLE = ['visible', 'enabled'];

/**
 * Runs in the page's own world, so that `init` may hold handles and a `detail` reaches the page as it is.
 * @param {any} element
 * @param {[string, object]} event
 */
function dispatch(element, [type, init]) {
  const kinds = {
    MouseEvent: /^(mouse(?!wheel)|(aux|dbl)?click$|contextmenu$)/,
    KeyboardEvent: /^key/,
    PointerEvent: /pointer/,
    FocusEvent: /^(focus|blur$)/,
    DragEvent: /^(drag|drop$)/,
    WheelEvent: /^wheel$/,
    TouchEvent: /^touch/,
    DeviceOrientationEvent: /^deviceorientation/,
    DeviceMotionEvent: /^devicemotion$/,
  };
  const kind =
    Object.entries(kinds).find(([, types]) => types.test(type))?.[0] ?? ('detail' in init ? 'CustomEvent' : 'Event');
  const { Touch } = /** @type {any} */ (globalThis);
  for (const list of kind === 'TouchEvent' ? ['touches', 'changedTouches', 'targetTouches'] : [])
    Reflect.set(init, list, Reflect.get(init, list)?.map((/** @type {object} */ touch) => (touch instanceof Touch ? touch : new Touch({ target: element, ...touch }))));
  element.dispatchEvent(
    new /** @type {any} */ (globalThis)[kind](type, { bubbles: true, cancelable: true, composed: true, ...init }),
  );
}

export class ElementActions {
  /** @param {import('./target.js').Target} target */
  constructor(target) {
    this._target = target;
  }

  /** @param {Options | undefined} options @param {Kinds} kinds */
  _deadline(options, kinds = TIMEOUT) {
    return this._target.frame._deadline(checkOptions(options, kinds));
  }

  /**
   * @param {string} read
   * @param {Options} [options]
   * @param {string} [name]
   * @returns {Promise<any>}
   */
  async _read(read, options, name) {
    return (await runOn(this._target, 'read', { read, name }, this._deadline(options))).value;
  }

  /**
   * The element as a handle, once it is in all of `states`.
   * @param {import('./deadline.js').Deadline} deadline
   * @param {string[]} states
   */
  async _resolve(deadline, states = []) {
    const reply = await runOn(this._target, 'find', { wait: true, states }, deadline, { returnsNodes: true });
    return this._target.frame._handlesOf(reply)[0];
  }

  /** @param {string} state @param {import('./deadline.js').Deadline} deadline */
  async _waitForState(state, deadline) {
    const opposite = { detached: 'attached', hidden: 'visible', disabled: 'enabled' }[state];
    /** @param {import('./target.js').Sample} sample */
    const isInState = ({ values }) => (state === 'disabled' ? values[0] === false : !!values[0] === !opposite);
    const { met, seen } = await sampleUntil(this._target, { read: opposite ?? state }, isInState, deadline);
    if (met) return;
    if (this._target.root && !opposite && !(await sample(this._target, { read: 'attached' }, this._deadline({}))).values[0])
      throw fault('TARGET_CHANGED', 'Element is not attached to the DOM');
    const now = seen.values.length
      ? opposite
        ? `it is still ${opposite}`
        : `it is not ${state}`
      : `nothing matches it${await nearest(this._target)}`;
    throw deadline.error(`${this._target.label} to be ${state}: ${now}`);
  }

  /**
   * @param {Options} options
   * @param {import('./deadline.js').Deadline} deadline
   * @param {boolean} [checked]
   */
  _click(options, deadline, checked) {
    const { mouse } = this._target.frame.page();
    return pointAt(this._target, { states: CLICKABLE, checked }, checkButton(options), deadline, point =>
      mouse._click(point, options, deadline),
    );
  }

  /** @param {Options} [options] */
  async click(options) {
    await this._click(options ?? {}, this._deadline(options, CLICK));
  }

  /** @param {Options} [options] */
  async dblclick(options) {
    await this._click({ ...options, clickCount: 2 }, this._deadline(options, DOUBLE_CLICK));
  }

  /** @param {Options} [options] */
  async tap(options) {
    const [deadline, { touchscreen }] = [this._deadline(options, HOVER), this._target.frame.page()];
    touchscreen._check();
    await pointAt(this._target, { states: CLICKABLE }, options ?? {}, deadline, point =>
      touchscreen._tap(point, deadline, !options?.noWaitAfter),
    );
  }

  /** @param {Options} [options] */
  async hover(options) {
    const [deadline, { mouse }] = [this._deadline(options, HOVER), this._target.frame.page()];
    await pointAt(this._target, { states: ['visible'], hover: true }, options ?? {}, deadline, point =>
      mouse._move(point, 1, deadline),
    );
  }

  /** @param {boolean} checked @param {Options} [options] */
  async setChecked(checked, options) {
    const clicked = await this._click(
      options ?? {},
      this._deadline(options, POINTED),
      check('checked', checked, 'boolean'),
    );
    if (!clicked || options?.trial) return;
    // The locator may match another element by now, so this asks about the one that was clicked.
    const { frameId, documentId } = clicked;
    const reply = await this._target.frame._tab.run('isAimedChecked', {}, { frameId, documentId }).catch(error => {
      if (!isDocumentGone(error)) throw error;
    });
    if (reply?.value === !checked) {
      throw fault(
        'SYS_FAILED',
        `Clicking the checkbox did not change its state (${this._target.label}); if the page changes it later, use click() and then expect().toBeChecked()`,
      );
    }
  }

  /** @param {Options} [options] */
  async check(options) {
    await this.setChecked(true, options);
  }

  /** @param {Options} [options] */
  async uncheck(options) {
    await this.setChecked(false, options);
  }

  /** @param {string} value @param {Options} [options] */
  async fill(value, options) {
    const [deadline, { keyboard }] = [this._deadline(options, FORCED), this._target.frame.page()];
    const reply = await runOn(
      this._target,
      'fill',
      { value: check('value', value, 'string'), force: options?.force },
      deadline,
    );
    if (reply.value)
      await (value ? keyboard._insert(value, deadline) : keyboard._press([keyNamed('Delete')], 0, deadline));
  }

  /** @param {string} key @param {Options} [options] */
  async press(key, options) {
    const [keys, deadline] = [keysOf(check('key', key, 'string')), this._deadline(options, KEYED)];
    await runOn(this._target, 'focus', { forKeys: true }, deadline);
    await this._target.frame.page().keyboard._press(keys, options?.delay, deadline, !options?.noWaitAfter);
  }

  /** @param {string} text @param {Options} [options] */
  async type(text, options) {
    check('text', text, 'string');
    const deadline = this._deadline(options, KEYED);
    await runOn(this._target, 'focus', { forKeys: true }, deadline);
    await this._target.frame.page().keyboard._type(text, options?.delay, deadline);
  }

  /** @param {Options} [options] */
  async focus(options) {
    await runOn(this._target, 'focus', {}, this._deadline(options));
  }

  /** @param {Options} [options] */
  async selectText(options) {
    await runOn(this._target, 'selectText', { force: options?.force }, this._deadline(options, FORCED));
  }

  /**
   * @param {any} values
   * @param {Options} [options]
   * @returns {Promise<string[]>}
   */
  async selectOption(values, options) {
    const deadline = this._deadline(options, FORCED);
    if (values === undefined) throw badInput('values is missing; give a value or a label, or [] to select nothing');
    const choices = [];
    for (const choice of [values ?? []].flat()) {
      if (typeof choice === 'string') choices.push({ either: choice });
      else if (choice?._isHandle)
        choices.push({ index: await evaluate(choice._frame, (/** @type {any} */ option) => option.index, [choice]) });
      else
        choices.push(
          checkOptions(check('values (a string, or { value, label, index })', choice, 'object'), {
            value: 'string',
            label: 'string',
            index: 'integer',
          }),
        );
    }
    return (await runOn(this._target, 'selectOption', { choices, force: options?.force }, deadline)).value;
  }

  /** @param {any} files @param {Options} [options] */
  async setInputFiles(files, options) {
    const deadline = this._deadline(options, ACTION);
    await runOn(this._target, 'setFiles', { files: await readFiles(files) }, deadline);
  }

  /**
   * @param {string} type
   * @param {object} [init]
   * @param {Options} [options]
   */
  async dispatchEvent(type, init, options) {
    const event = [check('type', type, 'string'), check('eventInit', init ?? {}, 'object')];
    const handle = await this._resolve(this._deadline(options));
    await evaluate(handle._frame, dispatch, [handle, event]);
  }

  /** @param {Options} [options] */
  async scrollIntoViewIfNeeded(options) {
    await runOn(this._target, 'reveal', {}, this._deadline(options));
  }

  /** @param {Options} [options] */
  async boundingBox(options) {
    const deadline = this._deadline(options);
    return boxInViewport(
      this._target.frame._tab,
      await runOn(this._target, 'read', { read: 'box' }, deadline),
      deadline,
    );
  }

  /** @param {Options} [options] */
  async screenshot(options) {
    return screenshotOfElement(this._target, options);
  }

  /** @param {Options} [options] */
  async textContent(options) {
    return this._read('textContent', options);
  }

  /** @param {Options} [options] */
  async innerText(options) {
    return this._read('innerText', options);
  }

  /** @param {Options} [options] */
  async innerHTML(options) {
    return this._read('innerHTML', options);
  }

  /** @param {Options} [options] */
  async inputValue(options) {
    return this._read('value', options);
  }

  /** @param {string} name @param {Options} [options] */
  async getAttribute(name, options) {
    return this._read('attribute', options, check('name', name, 'string'));
  }

  /** @param {Options} [options] */
  async isChecked(options) {
    return this._read('checked', options);
  }

  /** @param {Options} [options] */
  async isEnabled(options) {
    return this._read('enabled', options);
  }

  /** @param {Options} [options] */
  async isDisabled(options) {
    return !(await this._read('enabled', options));
  }

  /** @param {Options} [options] */
  async isEditable(options) {
    return this._read('editable', options);
  }

  /**
   * It answers at once. Playwright ignores `timeout` here, and specs keep that.
   * @param {Options} [options]
   */
  async isVisible(options) {
    if (checkOptions(options, TIMEOUT).timeout && !settings.browser) {
      throw badInput('it answers at once, so options.timeout would be ignored; to wait, use locator.waitFor({ state, timeout })');
    }
    return !!(await sample(this._target, { read: 'visible' }, this._deadline({}))).values[0];
  }

  /** @param {Options} [options] */
  async isHidden(options) {
    return !(await this.isVisible(options));
  }
}
