// Real key events. Chromium has one clipboard for all sessions, so this script's own is kept here.

import { check, checkOptions } from './arguments.js';
import { pause } from './deadline.js';
import { isOnKeyboard, keyNamed, keysOf } from './keys.js';
import { publish } from './publish.js';

/** @typedef {import('./keys.js').Key} Key */
/** @typedef {import('./deadline.js').Deadline} Deadline */

/** @type {Record<string, number>} */
export const MODIFIER_BITS = { Alt: 1, Control: 2, Meta: 4, Shift: 8 };

/** What was last copied, by media type. */
export const clipboard = { data: /** @type {Record<string, string>} */ ({}) };

export class Keyboard {
  /**
   * The codes of the keys that are down.
   * @type {Set<string>}
   */
  #down = new Set();
  _modifiers = 0;

  /** @param {import('./page.js').Page} page */
  constructor(page) {
    this._page = page;
  }

  /** @param {Key} given @param {boolean} isDown */
  _event(given, isDown) {
    const bit = MODIFIER_BITS[given.key] ?? 0;
    this._modifiers = isDown ? this._modifiers | bit : this._modifiers & ~bit;
    const modifiers = this._modifiers;
    const {
      key,
      code,
      keyCode,
      location,
      text: printed,
    } = modifiers & MODIFIER_BITS.Shift ? (given.shifted ?? given) : given;
    const text = isDown && !(modifiers & ~MODIFIER_BITS.Shift) ? printed : undefined;
    const autoRepeat = isDown && this.#down.has(code);
    if (isDown) this.#down.add(code);
    else this.#down.delete(code);
    const type = text ? 'keyDown' : isDown ? 'rawKeyDown' : 'keyUp';
    const params = {
      type,
      modifiers,
      key,
      code,
      windowsVirtualKeyCode: keyCode,
      text,
      unmodifiedText: text,
      autoRepeat,
      location,
      isKeypad: location === 3,
    };
    return { method: 'Input.dispatchKeyEvent', params };
  }

  /**
   * @param {Key} key
   * @param {number} modifiers
   * @returns {'copy' | 'paste' | undefined}
   */
  #clipboardUse({ code }, modifiers) {
    const isCommand = modifiers & (MODIFIER_BITS.Control | MODIFIER_BITS.Meta);
    const isShifted = modifiers & MODIFIER_BITS.Shift;
    if ((isCommand && code === 'KeyV') || (isShifted && code === 'Insert')) return 'paste';
    return (isCommand && ['KeyC', 'KeyX', 'Insert'].includes(code)) || (isShifted && code === 'Delete')
      ? 'copy'
      : undefined;
  }

  /**
   * @param {string} op
   * @param {object} args
   * @param {Deadline} deadline
   */
  async #inFocusedFrame(op, args, deadline) {
    await this._page._tab.open();
    for (const frame of this._page.frames()) {
      if (await frame._runIfReady(op, args, deadline)) return frame;
    }
    return undefined;
  }

  /** @param {Key} key @param {Deadline} deadline */
  async #paste({ key, code, keyCode }, deadline) {
    const [altKey, ctrlKey, metaKey, shiftKey] = Object.values(MODIFIER_BITS).map(bit => !!(this._modifiers & bit));
    await this.#inFocusedFrame(
      'paste',
      { data: clipboard.data, key: { key, code, keyCode, altKey, ctrlKey, metaKey, shiftKey } },
      deadline,
    );
  }

  /**
   * Presses or lets go of each key, in as few calls as the clipboard allows.
   * @param {[Key, boolean][]} strokes
   * @param {Deadline} deadline
   * @param {boolean} [settle]
   */
  async #strike(strokes, deadline, settle) {
    /** @type {import('./tab.js').Command[]} */
    const commands = [];
    const flush = () => commands.length && this._page._sendInput(commands.splice(0), deadline, settle);
    for (const [key, isDown] of strokes) {
      const use = this.#clipboardUse(key, this._modifiers);
      if (use === 'paste') {
        await flush();
        if (isDown) await this.#paste(key, deadline);
      } else if (use === 'copy' && isDown) {
        const frame = await this.#inFocusedFrame('expectCopy', {}, deadline);
        commands.push(this._event(key, true));
        await flush();
        clipboard.data = (await frame?._run('takeCopy', {}, deadline)) ?? clipboard.data;
      } else {
        commands.push(this._event(key, isDown));
      }
    }
    await flush();
  }

  /**
   * @param {Key[]} keys
   * @param {number | undefined} delay
   * @param {Deadline} deadline
   * @param {boolean} [settle]
   */
  async _press(keys, delay, deadline, settle) {
    /** @type {[Key, boolean][][]} */
    const [downs, ups] = [keys.map(key => [key, true]), keys.toReversed().map(key => [key, false])];
    if (!delay) return this.#strike([...downs, ...ups], deadline, settle);
    await this.#strike(downs, deadline);
    await pause(delay);
    return this.#strike(ups, this._page._deadline(), settle);
  }

  /**
   * One call a character, as a page may move the focus between them.
   * @param {string} text
   * @param {number | undefined} delay
   * @param {Deadline} [deadline]
   */
  async _type(text, delay, deadline) {
    for (const character of text) {
      if (deadline?.passed) throw deadline.error('the text to be typed; allow it more time, or use fill');
      if (isOnKeyboard(character)) {
        await this._press([keyNamed(character)], delay, deadline ?? this._page._deadline());
      } else {
        if (delay) await pause(delay);
        await this._insert(character, deadline ?? this._page._deadline());
      }
    }
  }

  /** @param {string} text @param {Deadline} deadline */
  async _insert(text, deadline) {
    await this._page._sendInput([{ method: 'Input.insertText', params: { text } }], deadline);
  }

  /** @param {string} key */
  async down(key) {
    await this.#strike([[keyNamed(check('key', key, 'string')), true]], this._page._deadline());
  }

  /** @param {string} key */
  async up(key) {
    await this.#strike([[keyNamed(check('key', key, 'string')), false]], this._page._deadline());
  }

  /** @param {string} key @param {object} [options] */
  async press(key, options) {
    const { delay } = checkOptions(options, { delay: 'milliseconds', idempotent: 'boolean' });
    await this._press(keysOf(check('key', key, 'string')), delay, this._page._deadline(), true);
  }

  /** @param {string} text @param {object} [options] */
  async type(text, options) {
    await this._type(check('text', text, 'string'), checkOptions(options, { delay: 'milliseconds' }).delay);
  }

  /** @param {string} text */
  async insertText(text) {
    await this._insert(check('text', text, 'string'), this._page._deadline());
  }
}

publish(Keyboard, 'keyboard');
