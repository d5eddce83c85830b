// `Intl.PluralRules`, and the choice of a word's form for the other formats.
import { DIGIT_OPTIONS, resolveDigits, round, toDecimal } from './decimal.js';
import { resolveLocale, shared } from './locales.js';
import { readOptions } from './options.js';

/** @param {string} type @param {string} language @returns {Record<string, string>} */
const rulesOf = (type, language) => shared(type)[language] ?? shared(type)[language.split('-')[0]] ?? { other: '' };

/** @param {string} relation as in `n % 10 = 2..4,7` @param {Record<string, number>} operands */
function holds(relation, operands) {
  const [, name, divisor, not, list] = /** @type {string[]} */ (/^(\w)(?: % (\d+))? (!?)= (.*)$/.exec(relation));
  const value = divisor ? operands[name] % Number(divisor) : operands[name];
  const ranges = list.split(',').map(range => range.split('..').map(Number));
  return ranges.some(([low, high = low]) => Number.isInteger(value) && value >= low && value <= high) !== !!not;
}

/**
 * @param {string} locale
 * @param {import('./decimal.js').Digits} digits
 * @param {string} [type]
 */
export function pluralOf(locale, { whole, fraction }, type = 'cardinal') {
  // No rule looks at more of the last digits, and more would be rounded.
  const short = whole.length > 12 ? `1${whole.slice(-11)}` : whole;
  const kept = fraction.replace(/0+$/, '');
  const [n, i, f, t] = [`${short}.${fraction}`, short, fraction, kept].map(Number);
  const operands = { n, i, f, t, v: fraction.length, w: kept.length, c: 0, e: 0 };
  const applies = (/** @type {string} */ rule) =>
    !rule || rule.split(' or ').some(all => all.split(' and ').every(relation => holds(relation, operands)));
  return Object.entries(rulesOf(type, locale)).find(([, rule]) => applies(rule))?.[0] ?? 'other';
}

export class PluralRules {
  #locale;
  #type;
  #digits;

  /** @param {unknown} [locales] @param {unknown} [given] */
  constructor(locales, given) {
    const options = readOptions('PluralRules', given, { type: 'cardinal ordinal', ...DIGIT_OPTIONS });
    this.#locale = resolveLocale(locales);
    this.#type = options.type ?? 'cardinal';
    this.#digits = resolveDigits(options, 0, 3, false);
  }

  /** @param {unknown} value */
  select(value) {
    const decimal = toDecimal(Number(value));
    return typeof decimal === 'number' ? 'other' : pluralOf(this.#locale.data, round(decimal, this.#digits), this.#type);
  }

  /** @param {unknown} start @param {unknown} end */
  selectRange(start, end) {
    const ranges = shared('plural-ranges')[this.#locale.language];
    return ranges?.[`pluralRange-start-${this.select(start)}-end-${this.select(end)}`] ?? 'other';
  }

  resolvedOptions() {
    const pluralCategories = Object.keys(rulesOf(this.#type, this.#locale.data));
    return { locale: this.#locale.name, type: this.#type, ...this.#digits, pluralCategories };
  }
}
