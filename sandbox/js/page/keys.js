// The US keyboard layout.

import { badInput } from './arguments.js';

/** @typedef {{ key: string, code: string, keyCode: number, text?: string, location?: number, shifted?: Key }} Key */

/**
 * By `code`, by `key` and by character.
 * @type {Map<string, Key>}
 */
const KEYS = new Map();

/**
 * @param {string} code
 * @param {number} keyCode
 * @param {string} characters Without Shift, then with it.
 */
function addPrinting(code, keyCode, [plain, shifted]) {
  const [lower, upper] = [plain, shifted].map(text => ({ key: text, text, code, keyCode }));
  // Shift changes what a key prints, but a character that is asked for stays itself.
  KEYS.set(code, { ...lower, shifted: upper })
    .set(plain, lower)
    .set(shifted, upper);
}

for (let keyCode = 65; keyCode <= 90; keyCode++) {
  const letter = String.fromCharCode(keyCode);
  addPrinting(`Key${letter}`, keyCode, letter.toLowerCase() + letter);
}
[...')!@#$%^&*('].forEach((sign, digit) => {
  addPrinting(`Digit${digit}`, 48 + digit, digit + sign);
  KEYS.set(`Numpad${digit}`, {
    key: `${digit}`,
    text: `${digit}`,
    code: `Numpad${digit}`,
    keyCode: 96 + digit,
    location: 3,
  });
});
for (const row of 'Semicolon 186 ;: Equal 187 =+ Comma 188 ,< Minus 189 -_ Period 190 .> Slash 191 /? Backquote 192 `~ BracketLeft 219 [{ Backslash 220 \\| BracketRight 221 ]} Quote 222 \'"'.matchAll(
  /(\w+) (\d+) (..)/g,
)) {
  addPrinting(row[1], Number(row[2]), row[3]);
}

const NAMED = {
  Backspace: 8,
  Tab: 9,
  Pause: 19,
  CapsLock: 20,
  Escape: 27,
  PageUp: 33,
  PageDown: 34,
  End: 35,
  Home: 36,
  ArrowLeft: 37,
  ArrowUp: 38,
  ArrowRight: 39,
  ArrowDown: 40,
  PrintScreen: 44,
  Insert: 45,
  Delete: 46,
  ContextMenu: 93,
  NumLock: 144,
  ScrollLock: 145,
  AltGraph: 225,
};
for (const [key, keyCode] of Object.entries(NAMED)) KEYS.set(key, { key, code: key, keyCode });
for (let n = 1; n <= 12; n++) KEYS.set(`F${n}`, { key: `F${n}`, code: `F${n}`, keyCode: 111 + n });
for (const [key, keyCode] of Object.entries({ Shift: 16, Control: 17, Alt: 18, Meta: 91 })) {
  const left = { key, code: `${key}Left`, keyCode, location: 1 };
  KEYS.set(key, left)
    .set(left.code, left)
    .set(`${key}Right`, { ...left, code: `${key}Right`, location: 2 });
}
for (const [name, [key, keyCode]] of Object.entries(
  /** @type {const} */ ({
    Multiply: ['*', 106],
    Add: ['+', 107],
    Subtract: ['-', 109],
    Decimal: ['.', 110],
    Divide: ['/', 111],
  }),
)) {
  KEYS.set(`Numpad${name}`, { key, text: key, code: `Numpad${name}`, keyCode, location: 3 });
}
const ENTER = { key: 'Enter', code: 'Enter', keyCode: 13, text: '\r' };
const SPACE = { key: ' ', code: 'Space', keyCode: 32, text: ' ' };
KEYS.set('Enter', ENTER)
  .set('\n', ENTER)
  .set('\r', ENTER)
  .set('NumpadEnter', { ...ENTER, code: 'NumpadEnter', location: 3 });
KEYS.set('Space', SPACE).set(' ', SPACE);

/** @param {string} character */
export const isOnKeyboard = character => KEYS.has(character);

/** @param {string} name */
export function keyNamed(name) {
  const key = KEYS.get(name === 'ControlOrMeta' ? 'Control' : name);
  if (key) return key;
  throw badInput(
    `Unknown key: ${JSON.stringify(name)}; give a name such as Enter, ArrowLeft or Control+A, or type text with pressSequentially`,
  );
}

/**
 * The keys of `Control+Shift+A`.
 * @param {string} chord
 */
export const keysOf = chord =>
  (chord.match(/[^][^+]*\+?/g) ?? ['']).map((part, index, parts) =>
    keyNamed(index < parts.length - 1 ? part.slice(0, -1) : part),
  );
