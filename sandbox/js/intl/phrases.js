// `Intl.ListFormat`, `Intl.RelativeTimeFormat` and `Intl.DisplayNames`.
import { resolveDigits, round, toDecimal } from './decimal.js';
import { USE_THE_PAGE, getCanonicalLocales, joined, partsOf, resolveLocale, section, unsupported } from './locales.js';
import { NumberFormat } from './number-format.js';
import { WIDTHS, defined, fill, literal, readOptions, textOf, tidy } from './options.js';
import { pluralOf } from './plural-rules.js';

/** @typedef {import('./options.js').Part} Part */

const TIME_UNITS = ['second', 'minute', 'hour', 'day', 'week', 'month', 'quarter', 'year'];

/** @param {string} name @param {string} style */
const keyOf = (name, style) => joined(name, style !== 'long' && style);

/** Spanish and Hebrew change their "and" and "or" before some words. @param {string} pattern @param {string} language @param {string} next */
function before(pattern, language, next) {
  if (language === 'he' && !/^\p{Script=Hebrew}/u.test(next)) return pattern.replace(' \u05d5{1}', ' \u05d5-{1}');
  if (language !== 'es') return pattern;
  if (/^(i|hi(?![ae]))/i.test(next)) return pattern.replace(' y ', ' e ');
  return /^(h?o|8|11( |$))/i.test(next) ? pattern.replace(' o ', ' u ') : pattern;
}

export class ListFormat {
  #locale;
  #options;

  /** @param {unknown} [locales] @param {unknown} [given] */
  constructor(locales, given) {
    this.#locale = resolveLocale(locales);
    const options = readOptions('ListFormat', given, { type: 'conjunction disjunction unit', style: WIDTHS });
    this.#options = { type: 'conjunction', style: 'long', ...options };
  }

  /** @param {Iterable<string>} [list] */
  formatToParts(list = []) {
    const [items, { type, style }] = [[...list], this.#options];
    if (items.some(item => typeof item !== 'string')) throw new TypeError('a list to format holds only strings');
    const name = { conjunction: 'standard', disjunction: 'or' }[/** @type {'conjunction'} */ (type)] ?? type;
    const patterns = section('lists', this.#locale.data)[keyOf(name, style)];
    /** @type {[Part[], Part[]]} */
    const [parts, closing] = [[], []];
    items.forEach((value, at) => {
      const [left, isFirst] = [items.length - 1 - at, at === 0];
      if (left === 0) return void parts.push({ type: 'element', value });
      const pattern = patterns[left === 1 ? (isFirst ? 2 : 'end') : isFirst ? 'start' : 'middle'];
      const [start, between, end] = before(pattern, this.#locale.language, items[at + 1]).split(/\{\d\}/);
      parts.push(literal(start), { type: 'element', value }, literal(between));
      closing.push(literal(end));
    });
    return tidy([...parts, ...closing.reverse()]);
  }

  /** @param {Iterable<string>} [list] */
  format(list) {
    return textOf(this.formatToParts(list));
  }

  resolvedOptions() {
    return { locale: this.#locale.name, ...this.#options };
  }
}

export class RelativeTimeFormat {
  #locale;
  #options;
  #numbers;

  /** @param {unknown} [locales] @param {unknown} [given] */
  constructor(locales, given) {
    const kinds = { style: WIDTHS, numeric: 'always auto', numberingSystem: String };
    const { style = 'long', numeric = 'always', numberingSystem } = readOptions('RelativeTimeFormat', given, kinds);
    this.#locale = resolveLocale(locales);
    this.#options = { style, numeric };
    this.#numbers = new NumberFormat(locales, { numberingSystem });
  }

  /** @param {unknown} amount @param {unknown} name */
  formatToParts(amount, name) {
    const [value, unit] = [Number(amount), String(name).replace(/s$/, '')];
    const decimal = toDecimal(value);
    if (typeof decimal === 'number') throw new RangeError(`Invalid argument for RelativeTimeFormat: ${value}`);
    if (!TIME_UNITS.includes(unit)) throw new RangeError(`Invalid unit argument for format() '${name}'`);
    const field = section('fields', this.#locale.data)[keyOf(unit, this.#options.style)];
    if (this.#options.numeric === 'auto' && field[value]) return [literal(field[value])];
    const forms = field[decimal.isNegative ? 'past' : 'future'];
    const form = pluralOf(this.#locale.data, round(decimal, resolveDigits({}, 0, 3, false)));
    const number = this.#numbers.formatToParts(Math.abs(value)).map(part => ({ ...part, unit }));
    return tidy(fill(forms[form] ?? forms.other, [number]));
  }

  /** @param {unknown} amount @param {unknown} unit */
  format(amount, unit) {
    return textOf(this.formatToParts(amount, unit));
  }

  resolvedOptions() {
    const { locale, numberingSystem } = this.#numbers.resolvedOptions();
    return { locale, ...this.#options, numberingSystem };
  }
}

export class DisplayNames {
  #locale;
  #options;

  /** @param {unknown} [locales] @param {unknown} [given] */
  constructor(locales, given) {
    const { style = 'long', type, fallback = 'code', languageDisplay = 'dialect' } = readOptions('DisplayNames', given, {
      style: WIDTHS,
      type: 'language region script currency calendar dateTimeField',
      fallback: 'code none',
      languageDisplay: 'dialect standard',
    });
    if (!type) throw new TypeError("Intl.DisplayNames needs a type, such as { type: 'region' }");
    if (type === 'calendar' || type === 'dateTimeField') throw unsupported(`DisplayNames of type ${type}`, USE_THE_PAGE);
    this.#locale = resolveLocale(locales);
    this.#options = defined({ style, type, fallback, languageDisplay: type === 'language' ? languageDisplay : undefined });
  }

  /** @param {string} type @param {string} code @returns {string | undefined} */
  #find(type, code) {
    const names = section('names', this.#locale.data)[type];
    return (this.#options.style === 'long' ? undefined : names[`${code}-alt-short`]) ?? names[code];
  }

  /** @param {string} tag */
  #language(tag) {
    const { language, script, region } = partsOf(tag);
    const dialects = [joined(language, script, region), joined(language, script), joined(language, region)];
    const known = [...(this.#options.languageDisplay === 'dialect' ? dialects : []), language].find(it => this.#find('language', it));
    if (!known) return undefined;
    const { localePattern, localeSeparator } = section('names', this.#locale.data).patterns;
    const rest = Object.entries({ script, region }).filter(([, code]) => code && !known.split('-').includes(code));
    const details = rest.map(([type, code]) => (this.#find(type, code) ?? code).replace('(', '[').replace(')', ']'));
    /** @type {(pattern: string, first: string, second: string) => string} */
    const pair = (pattern, first, second) => textOf(fill(pattern, [[literal(first)], [literal(second)]]));
    const name = /** @type {string} */ (this.#find('language', known));
    return details.length ? pair(localePattern, name, details.reduce((all, next) => pair(localeSeparator, all, next))) : name;
  }

  /** @param {unknown} given */
  of(given) {
    const [{ type, style, fallback }, text] = [this.#options, String(given)];
    const syntax = { region: /^([a-z]{2}|\d{3})$/i, script: /^[a-z]{4}$/i, currency: /^[a-z]{3}$/i }[/** @type {'region'} */ (type)];
    if (syntax?.test(text) === false) throw new RangeError(`'${text}' is not the code of a ${type}`);
    let [code, name] = [text.toUpperCase(), /** @type {string | undefined} */ (undefined)];
    if (type === 'language') name = this.#language((code = getCanonicalLocales(text)[0]));
    else if (type === 'script') name = this.#find(type, (code = code[0] + code.slice(1).toLowerCase()));
    else if (type === 'region') name = this.#find(type, code);
    else if (style === 'long') name = section('currency-names', this.#locale.data)[code]?.displayName;
    else {
      const signs = section('currencies', this.#locale.data)[code];
      name = (style === 'narrow' ? signs?.['symbol-alt-narrow'] : undefined) ?? signs?.symbol;
    }
    return name ?? (fallback === 'code' ? code : undefined);
  }

  resolvedOptions() {
    return { locale: this.#locale.name, ...this.#options };
  }
}
