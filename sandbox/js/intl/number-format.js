// `Intl.NumberFormat`.
import { DIGIT_OPTIONS, magnitudeOf, resolveDigits, round, shifted, toDecimal } from './decimal.js';
import { USE_THE_PAGE, inDigits, numberingOf, resolveLocale, section, shared, unsupported, withKeywords } from './locales.js';
import { WIDTHS, defined, fill, literal, readOptions, textOf, tidy, trimmed } from './options.js';
import { pluralOf } from './plural-rules.js';

/** @typedef {import('./decimal.js').Decimal} Decimal */
/** @typedef {import('./options.js').Part} Part */
/** @typedef {import('./options.js').Options} Options */

const KINDS = {
  numberingSystem: String,
  style: 'decimal percent currency unit',
  currency: String,
  currencyDisplay: 'code symbol narrowSymbol name',
  currencySign: 'standard accounting',
  unit: String,
  unitDisplay: WIDTHS,
  notation: 'standard scientific engineering compact',
  compactDisplay: 'short long',
  useGrouping: undefined,
  signDisplay: 'auto never always exceptZero negative',
  ...DIGIT_OPTIONS,
};
const NUMBER = /[#0][#0,.]*(?<=[#0])/;
/** A currency sign that ends in one of these needs no space before a digit. */
const SYMBOL = /[\p{S}\p{Z}]/u;

/** @param {Options} options */
function resolveStyle({ style = 'decimal', currency, currencyDisplay, currencySign, unit, unitDisplay }) {
  if (currency !== undefined && !/^[a-z]{3}$/i.test(currency)) throw new RangeError(`Invalid currency code : ${currency}`);
  if (style === 'currency') {
    if (!currency) throw new TypeError('Currency code is required with currency style.');
    return { style, currency: currency.toUpperCase(), currencyDisplay: currencyDisplay ?? 'symbol', currencySign: currencySign ?? 'standard' };
  }
  if (style !== 'unit') return { style };
  if (!unit) throw new TypeError('Unit is required with unit style.');
  const names = unit.split('-per-');
  if (names.length > 2 || !names.every((/** @type {string} */ name) => shared('unit-names').includes(name))) {
    throw new RangeError(`Invalid unit argument for Intl.NumberFormat() '${unit}'`);
  }
  return { style, unit, unitDisplay: unitDisplay ?? 'short' };
}

/** @param {unknown} given @param {boolean} isCompact */
function resolveGrouping(given, isCompact) {
  if (given === undefined || given === 'true' || given === 'false') return isCompact ? 'min2' : 'auto';
  if (!given || given === true) return given ? 'always' : false;
  return readOptions('NumberFormat', { useGrouping: given }, { useGrouping: 'min2 auto always' }).useGrouping;
}

export class NumberFormat {
  #locale;
  #numbering;
  /** @type {Options} */
  #options;
  /** What the locale says of the currency. @type {Options} */
  #currency;
  /** @type {Record<string, string>} */
  #symbols;

  /** @param {unknown} [locales] @param {unknown} [given] */
  constructor(locales, given) {
    const options = readOptions('NumberFormat', given, KINDS);
    const { notation = 'standard', compactDisplay = 'short', signDisplay = 'auto' } = options;
    const [style, isCompact] = [resolveStyle(options), notation === 'compact'];
    const cents = style.currency && notation === 'standard' ? (shared('currency-digits')[style.currency] ?? 2) : undefined;
    this.#locale = resolveLocale(locales);
    this.#numbering = numberingOf(this.#locale, options.numberingSystem);
    this.#options = {
      ...style,
      ...resolveDigits(options, cents ?? 0, cents ?? (style.style === 'percent' ? 0 : 3), isCompact),
      useGrouping: resolveGrouping(options.useGrouping, isCompact),
      notation,
      compactDisplay: isCompact ? compactDisplay : undefined,
      signDisplay,
    };
    this.#currency = (style.currency && section('currencies', this.#locale.data)[style.currency]) ?? {};
    const symbols = this.#data('symbols');
    const { decimal = symbols.currencyDecimal, group = symbols.currencyGroup } = this.#currency;
    this.#symbols = { ...symbols, ...(style.currency && defined({ decimal, group })) };
  }

  /** @param {string} name */
  #data(name) {
    const numbers = section('numbers', this.#locale.data);
    const found = numbers[`${name}-numberSystem-${this.#numbering.name}`];
    if (found || name !== 'symbols' || !this.#numbering.name.startsWith('arab')) return found ?? numbers[`${name}-numberSystem-latn`];
    // These digits bring their own separators.
    return section('numbers', this.#numbering.name === 'arab' ? 'ar' : 'fa')[`symbols-numberSystem-${this.#numbering.name}`];
  }

  /** Whether the currency is a sign beside the number, and not a name after it. */
  get #hasCurrencySign() {
    return this.#options.style === 'currency' && this.#options.currencyDisplay !== 'name';
  }

  /** Outside compact notation, ICU writes the unit `percent` as it writes that style. */
  get #hasPercentSign() {
    const { style, unit, unitDisplay, notation } = this.#options;
    return (style === 'percent' || (unit === 'percent' && unitDisplay !== 'long')) && notation !== 'compact';
  }

  /** @returns {string} */
  #pattern() {
    if (this.#hasPercentSign) return this.#data('percentFormats').standard;
    if (!this.#hasCurrencySign) return this.#data('decimalFormats').standard;
    return this.#currency.pattern ?? this.#data('currencyFormats')[this.#options.currencySign];
  }

  /** @param {number} magnitude @returns {{ power: number, forms?: (form: string) => string | undefined }} */
  #scaleAt(magnitude) {
    const { notation, compactDisplay } = this.#options;
    if (notation === 'scientific') return { power: magnitude };
    if (notation === 'engineering') return { power: Math.floor(magnitude / 3) * 3 };
    if (notation === 'standard') return { power: 0 };
    const patterns = this.#hasCurrencySign
      ? (this.#data('currencyFormats').short ?? section('numbers', this.#locale.data)['currencyFormats-numberSystem-latn'].short)?.standard
      : this.#data('decimalFormats')[compactDisplay]?.decimalFormat;
    for (let size = Math.min(magnitude, 20); size >= 3; size--) {
      const forms = (/** @type {string} */ form) => patterns?.[`1${'0'.repeat(size)}-count-${form}`];
      if (forms('other') === '0') break;
      if (forms('other')) return { power: size + 1 - (/0+/.exec(forms('other'))?.[0].length ?? 1), forms };
    }
    return { power: 0 };
  }

  /** @param {Decimal} decimal */
  #rounded(decimal) {
    const magnitude = magnitudeOf(decimal);
    const at = (/** @type {number} */ size) => {
      const scale = this.#scaleAt(size);
      return { ...scale, ...round(shifted(decimal, -scale.power), this.#options) };
    };
    const first = at(magnitude);
    // Rounding 999,999 up gives 1M, not 1000K.
    return first.units && magnitudeOf(first) + first.power > magnitude ? at(magnitude + 1) : first;
  }

  /** @param {import('./decimal.js').Digits & { power: number }} digits @returns {Part[]} */
  #digitParts({ whole, fraction, power }) {
    const { useGrouping, notation } = this.#options;
    const sizes = /** @type {string[]} */ (NUMBER.exec(this.#pattern()))[0].split('.')[0].split(',').slice(1);
    const [last, others] = [sizes.at(-1)?.length ?? 3, (sizes.at(-2) ?? sizes.at(-1))?.length ?? 3];
    const least = { always: 1, min2: 2 }[/** @type {'min2'} */ (useGrouping)] ?? +section('numbers', this.#locale.data).minimumGroupingDigits;
    /** @type {(type: string, text: string) => Part} */
    const digits = (type, text) => ({ type, value: inDigits(text, this.#numbering) });
    const parts = [];
    let rest = whole;
    if (useGrouping && whole.length >= last + least) {
      for (let size = last; rest.length > size; size = others) {
        parts.unshift({ type: 'group', value: this.#symbols.group }, digits('integer', rest.slice(-size)));
        rest = rest.slice(0, -size);
      }
    }
    parts.unshift(digits('integer', rest));
    if (fraction) parts.push({ type: 'decimal', value: this.#symbols.decimal }, digits('fraction', fraction));
    if (notation !== 'scientific' && notation !== 'engineering') return parts;
    const minus = power < 0 ? trimmed('exponentMinusSign', this.#symbols.minusSign) : [];
    const separator = { type: 'exponentSeparator', value: this.#symbols.exponential };
    return [...parts, separator, ...minus, digits('exponentInteger', String(Math.abs(power)))];
  }

  /** @param {boolean} isNegative @param {boolean} isZero @returns {'-' | '+' | ''} */
  #signOf(isNegative, isZero) {
    const { signDisplay } = this.#options;
    if (signDisplay === 'never' || (isZero && (signDisplay === 'exceptZero' || signDisplay === 'negative'))) return '';
    if (isNegative) return '-';
    return signDisplay === 'always' || signDisplay === 'exceptZero' ? '+' : '';
  }

  /** @param {string} text a pattern's prefix or suffix @param {string} sign @param {string} type of its words */
  #affix(text, sign, type) {
    const { currency, currencyDisplay, style } = this.#options;
    const { symbol = currency, 'symbol-alt-narrow': narrow = symbol } = this.#currency;
    return tidy(text.split(/([-%¤])(?=(?:[^']*'[^']*')*[^']*$)/).flatMap(piece => {
      if (piece === '-') return trimmed(sign === '+' ? 'plusSign' : 'minusSign', this.#symbols[sign === '+' ? 'plusSign' : 'minusSign']);
      if (piece === '%') return trimmed(style === 'unit' ? 'unit' : 'percentSign', this.#symbols.percentSign);
      if (piece !== '¤') return trimmed(type, piece.replaceAll("'", ''));
      return trimmed('currency', { code: currency, narrowSymbol: narrow }[/** @type {'code'} */ (currencyDisplay)] ?? symbol);
    }));
  }

  /** @param {string} pattern @param {Part[]} number @param {string} sign @param {string} type of its words */
  #framed(pattern, number, sign, type) {
    const [positive, negative] = pattern.split(';');
    const isOwn = sign === '-' ? negative : sign && negative?.includes('-');
    const [before, after] = (isOwn ? negative : sign ? `-${positive}` : positive).split(NUMBER);
    const prefix = this.#affix(before, sign, type);
    if (after === undefined) return prefix;
    const suffix = this.#affix(after, sign, type);
    /** @type {(part: Part | undefined, end: number, next: Part | undefined) => Part[]} */
    const gap = (part, end, next) =>
      part?.type === 'currency' && !SYMBOL.test(part.value.at(end) ?? '') && /^(integer|fraction|exponentInteger)$/.test(next?.type ?? '')
        ? [literal('\u00a0')]
        : [];
    return [...prefix, ...gap(prefix.at(-1), -1, number[0]), ...number, ...gap(suffix[0], 0, number.at(-1)), ...suffix];
  }

  /** @param {Part[]} number @param {string} form */
  #named(number, form) {
    const { style, currency, unit = 'percent', unitDisplay = 'short' } = this.#options;
    if (style === 'decimal' || this.#hasCurrencySign || this.#hasPercentSign) return number;
    if (style === 'currency') {
      const [names, formats] = [section('currency-names', this.#locale.data)[currency] ?? {}, this.#data('currencyFormats')];
      const value = names[form] ?? names.other ?? names.displayName ?? currency;
      return fill(formats[form] ?? formats.other ?? '{0} {1}', [number, [{ type: 'currency', value }]]);
    }
    const units = section('units', this.#locale.data)[unitDisplay];
    const [top, bottom] = units[unit] ? [unit] : unit.split('-per-');
    let pattern = units[top][form] ?? units[top].other;
    if (bottom) {
      const divisor = (units[bottom].one ?? units[bottom].other).replace('{0}', '').trim();
      pattern = (units[bottom].perUnitPattern ?? units.per.replace('{1}', divisor)).replace('{0}', () => pattern);
    }
    return fill(pattern, [number], 'unit');
  }

  /** @param {unknown} value */
  formatToParts(value) {
    const decimal = toDecimal(value);
    if (typeof decimal === 'number') {
      const type = Number.isNaN(decimal) ? 'nan' : 'infinity';
      const sign = this.#signOf(decimal < 0, type === 'nan');
      return tidy(this.#named(this.#framed(this.#pattern(), [{ type, value: this.#symbols[type] }], sign, 'literal'), 'other'));
    }
    const rounded = this.#rounded(this.#options.style === 'percent' ? shifted(decimal, 2) : decimal);
    const [form, sign] = [pluralOf(this.#locale.data, rounded), this.#signOf(rounded.isNegative, !rounded.units)];
    const exact = rounded.fraction || sign === '-' ? undefined : rounded.forms?.(rounded.whole);
    const compact = exact ?? rounded.forms?.(form) ?? rounded.forms?.('other');
    let parts = this.#digitParts(rounded);
    if (compact && this.#hasCurrencySign) parts = this.#framed(compact, parts, sign, 'compact');
    else parts = this.#framed(this.#pattern(), compact ? this.#framed(compact, parts, '', 'compact') : parts, sign, 'literal');
    const whole = () => round(shifted(rounded, rounded.power), resolveDigits({}, 0, 20, false));
    return tidy(this.#named(parts, rounded.power ? pluralOf(this.#locale.data, whole()) : form));
  }

  /** Bound, so that it can be given to `map`. */
  get format() {
    return (/** @type {unknown} */ value) => textOf(this.formatToParts(value));
  }

  formatRange() {
    throw unsupported('formatRange', USE_THE_PAGE);
  }

  formatRangeToParts() {
    this.formatRange();
  }

  resolvedOptions() {
    const [{ name, keywords }, numberingSystem] = [this.#locale, this.#numbering.name];
    const locale = withKeywords(name, keywords.nu === numberingSystem ? { nu: numberingSystem } : {});
    return defined({ locale, numberingSystem, ...this.#options });
  }
}
