// Reads the options of `Intl`'s constructors, and fills patterns with parts.
import { knownOptions } from '../core/arguments.js';

/** @typedef {{ type: string, value: string, unit?: string }} Part */
/** @typedef {Record<string, any>} Options */
/** @typedef {Record<string, string | [number, number] | BooleanConstructor | StringConstructor | undefined>} Kinds */

/**
 * @param {string} owner
 * @param {unknown} given
 * @param {Kinds} kinds for each option: its values with spaces between, its range, its type, or undefined for any
 * @returns {Options} those that were given
 */
export function readOptions(owner, given, kinds) {
  const options = knownOptions(`Intl.${owner}: options`, given, [...Object.keys(kinds), 'localeMatcher']);
  /** @type {Options} */
  const read = {};
  for (const [name, kind] of Object.entries(kinds)) {
    const value = options[name];
    if (value === undefined) continue;
    if (typeof kind === 'string') {
      read[name] = String(value);
      if (kind.split(' ').includes(read[name])) continue;
      throw new RangeError(`Value ${value} out of range for Intl.${owner} options property ${name}; use one of: ${kind}`);
    } else if (Array.isArray(kind)) {
      if (!(value >= kind[0] && value <= kind[1])) throw new RangeError(`${name} value is out of range: ${kind.join(' to ')}`);
      read[name] = Math.floor(value);
    } else read[name] = kind ? kind(value) : value;
  }
  return read;
}

/** @param {Options} options */
export const defined = options => Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined));

/** @param {Part[]} parts */
export const textOf = parts => parts.map(part => part.value).join('');

/** Drops empty parts, and joins literals that touch. @param {Part[]} parts */
export function tidy(parts) {
  /** @type {Part[]} */
  const tidied = [];
  for (const part of parts.filter(({ value }) => value)) {
    const last = tidied.at(-1);
    if (last?.type === 'literal' && part.type === 'literal') last.value += part.value;
    else tidied.push({ ...part });
  }
  return tidied;
}

/** @param {string} value @returns {Part} */
export const literal = value => ({ type: 'literal', value });

/** Text as a part of `type`, with its outer spaces as literals. @param {string} type @param {string} text */
export function trimmed(type, text) {
  const [, before, value, after] = /** @type {string[]} */ (/^([\s\u200e\u200f\u061c]*)(.*?)([\s\u200e\u200f\u061c]*)$/s.exec(text));
  return [literal(before), { type, value }, literal(after)];
}

/**
 * Puts parts in the places of `{0}` and `{1}`.
 * @param {string} pattern
 * @param {Part[][]} values
 * @param {string} [type] of the rest
 */
export function fill(pattern, values, type = 'literal') {
  return pattern.split(/\{(\d)\}/).flatMap((text, at) => (at % 2 ? values[+text] : trimmed(type, text)));
}

export const WIDTHS = 'long short narrow';
