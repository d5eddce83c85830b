// Real mouse and touch events, in the main frame's viewport.

import { badInput, check, checkOptions, unsupported } from './arguments.js';
import { pause } from './deadline.js';
import { publish } from './publish.js';

/** @typedef {import('./arguments.js').Options} Options */
/** @typedef {import('./deadline.js').Deadline} Deadline */
/** @typedef {import('./tab.js').Command} Command */
/** @typedef {{ x: number, y: number }} Point */

/** @type {Record<string, number>} */
const BUTTON_BITS = { left: 1, right: 2 };

/** @type {Record<string, import('./arguments.js').Kind>} */
export const BUTTON = { button: ['left', 'right', 'middle'] };

/** @param {Options} options */
export function checkButton(options) {
  if (options.button !== 'middle') return options;
  throw unsupported(
    'the middle button',
    'it pastes from a clipboard that sessions share, so click with modifiers: ["Control"]',
  );
}

/** @param {number} x @param {number} y */
const pointAt = (x, y) => ({ x: check('x', x, 'number'), y: check('y', y, 'number') });

export class Mouse {
  #at = { x: 0, y: 0 };
  #buttons = 0;
  /** The frames that have been told that the press may become a drag. @type {import('./frame.js').Frame[]} */
  #dragFrames = [];

  /** @param {import('./page.js').Page} page */
  constructor(page) {
    this._page = page;
  }

  /**
   * @param {string} type
   * @param {object} more
   * @returns {Command}
   */
  #event(type, more) {
    const state = { buttons: this.#buttons, modifiers: this._page.keyboard._modifiers, force: this.#buttons ? 0.5 : 0 };
    return { method: 'Input.dispatchMouseEvent', params: { type, ...this.#at, ...state, ...more } };
  }

  /** @param {Point} point */
  _moveEvent({ x, y }) {
    this.#at = { x, y };
    return this.#event('mouseMoved', { button: this.#buttons & 1 ? 'left' : this.#buttons ? 'right' : 'none' });
  }

  /** @param {boolean} isDown @param {Options} options */
  _buttonEvent(isDown, { button = 'left', clickCount = 1 }) {
    this.#buttons = isDown ? this.#buttons | BUTTON_BITS[button] : this.#buttons & ~BUTTON_BITS[button];
    return this.#event(isDown ? 'mousePressed' : 'mouseReleased', { button, clickCount });
  }

  /**
   * All but the last step of a move. Chromium would merge moves that are sent together.
   * @param {Point} to
   * @param {number} steps
   * @param {Deadline} deadline
   */
  async _approach(to, steps = 1, deadline) {
    const { x, y } = this.#at;
    for (let step = 1; step < steps; step++) {
      const point = { x: x + ((to.x - x) * step) / steps, y: y + ((to.y - y) * step) / steps };
      await this._page._tab.send([this._moveEvent(point)], deadline);
    }
  }

  /**
   * @param {Point} point
   * @param {number | undefined} steps
   * @param {Deadline} deadline
   */
  async _move(point, steps, deadline) {
    if (this.#buttons & BUTTON_BITS.left && !this.#dragFrames.length) {
      this.#dragFrames = this._page.frames();
      await Promise.all(this.#dragFrames.map(frame => frame._runIfReady('expectDrag', {}, deadline)));
    }
    await this._approach(point, steps, deadline);
    await this._page._tab.send([this._moveEvent(point)], deadline);
  }

  /**
   * @param {Point} point
   * @param {Options} options
   * @param {Deadline} deadline
   */
  async _click(point, { button, clickCount = 1, delay, steps, noWaitAfter }, deadline) {
    if (steps > 1) await this._approach(point, steps, deadline);
    const commands = [this._moveEvent(point)];
    for (let count = 1; count <= clickCount; count++) {
      for (const isDown of [true, false]) {
        if (delay && !(isDown && count === 1)) {
          await this._page._sendInput(commands.splice(0), deadline);
          await pause(delay);
          // A button that went down must come up.
          deadline = this._page._deadline();
        }
        commands.push(this._buttonEvent(isDown, { button, clickCount: count }));
      }
    }
    await this._page._sendInput(commands, deadline, !noWaitAfter);
  }

  /**
   * @param {number} x
   * @param {number} y
   * @param {Options} [options]
   */
  async move(x, y, options) {
    await this._move(
      pointAt(x, y),
      checkOptions(options, { steps: 'count' }).steps,
      this._page._deadline({ timeout: 0 }),
    );
  }

  /** @param {Options} [options] */
  async down(options) {
    await this._page._tab.send([
      this._buttonEvent(true, checkButton(checkOptions(options, { ...BUTTON, clickCount: 'count' }))),
    ]);
  }

  /** @param {Options} [options] */
  async up(options) {
    const released = this._buttonEvent(false, checkButton(checkOptions(options, { ...BUTTON, clickCount: 'count' })));
    const frames = this.#buttons & BUTTON_BITS.left ? [] : this.#dragFrames.splice(0);
    await this._page._tab.send([released]);
    // A drop may have loaded another page.
    await Promise.allSettled(frames.map(frame => frame._runIfReady('endDrag', {})));
  }

  /**
   * @param {number} x
   * @param {number} y
   * @param {Options} [options]
   */
  async click(x, y, options) {
    const checked = checkButton(checkOptions(options, { ...BUTTON, clickCount: 'count', delay: 'milliseconds' }));
    await this._click(pointAt(x, y), checked, this._page._deadline());
  }

  /**
   * @param {number} x
   * @param {number} y
   * @param {Options} [options]
   */
  async dblclick(x, y, options) {
    const checked = checkButton(checkOptions(options, { ...BUTTON, delay: 'milliseconds' }));
    await this._click(pointAt(x, y), { ...checked, clickCount: 2 }, this._page._deadline());
  }

  /** @param {number} deltaX @param {number} deltaY */
  async wheel(deltaX, deltaY) {
    const deltas = { deltaX: check('deltaX', deltaX, 'number'), deltaY: check('deltaY', deltaY, 'number') };
    await this._page._tab.send([this.#event('mouseWheel', deltas)]);
  }
}

export class Touchscreen {
  /** @param {import('./page.js').Page} page */
  constructor(page) {
    this._page = page;
  }

  _check() {
    if (!this._page.context()._options.hasTouch)
      throw badInput('The page does not support tap. Use hasTouch context option to enable touch support.');
  }

  /** @param {Point} point @param {Deadline} deadline @param {boolean} settle */
  _tap(point, deadline, settle) {
    const commands = Object.entries({ touchStart: [point], touchEnd: [] }).map(([type, touchPoints]) => ({
      method: 'Input.dispatchTouchEvent',
      params: { type, touchPoints, modifiers: this._page.keyboard._modifiers },
    }));
    return this._page._sendInput(commands, deadline, settle);
  }

  /** @param {number} x @param {number} y */
  async tap(x, y) {
    this._check();
    await this._tap(pointAt(x, y), this._page._deadline(), true);
  }
}

publish(Mouse, 'mouse');
publish(Touchscreen, 'touchscreen');
