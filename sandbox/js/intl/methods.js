// The `toLocale…` and `localeCompare` methods. Each loads only the format that it needs.
import core from '../core/native.js';
import { DEFAULT_LOCALE, getCanonicalLocales } from './locales.js';
import native from './native.js';

const MOST_KEPT = 64;

/** A sort calls `localeCompare` with the same arguments many times. @type {Map<string, any>} */
const kept = new Map();

/**
 * @param {string} path
 * @param {string} name
 * @param {unknown} locales
 * @param {unknown} options
 * @param {string} [method]
 */
function formatOf(path, name, locales, options, method) {
  const key = `${name} ${method} ${typeof locales === 'object' ? JSON.stringify(locales) : ''}${locales} ${JSON.stringify(options)}`;
  if (!kept.has(key)) {
    if (kept.size === MOST_KEPT) kept.clear();
    kept.set(key, new (core.require(path)[name])(locales, options, method));
  }
  return kept.get(key);
}

/** @param {'date' | 'time' | 'any'} method */
const dateMethod = method =>
  /** @this {Date} @param {unknown} locales @param {unknown} options */
  function (locales, options) {
    const time = Date.prototype.getTime.call(this);
    if (Number.isNaN(time)) return 'Invalid Date';
    return formatOf('intl/date-format.js', 'DateTimeFormat', locales, options, method).format(time);
  };

/** @param {boolean} upper */
const caseMethod = upper =>
  /** @this {string} @param {unknown} locales */
  function (locales) {
    return native.changeCase(String(this).toWellFormed(), getCanonicalLocales(locales)[0] ?? DEFAULT_LOCALE, upper);
  };

export const dateToLocaleString = dateMethod('any');
export const toLocaleDateString = dateMethod('date');
export const toLocaleTimeString = dateMethod('time');
export const toLocaleUpperCase = caseMethod(true);
export const toLocaleLowerCase = caseMethod(false);

/** @this {number | bigint} @param {unknown} locales @param {unknown} options */
export function numberToLocaleString(locales, options) {
  return formatOf('intl/number-format.js', 'NumberFormat', locales, options).format(this.valueOf());
}

/** @this {ArrayLike<any>} @param {unknown} locales @param {unknown} options */
export function arrayToLocaleString(locales, options) {
  return Array.from(this, item => item?.toLocaleString(locales, options) ?? '').join(',');
}

/** @this {string} @param {unknown} other @param {unknown} locales @param {unknown} options */
export function localeCompare(other, locales, options) {
  return formatOf('intl/collator.js', 'Collator', locales, options).compare(this, other);
}
