// `Intl.DateTimeFormat`, for the Gregorian calendar.
import { TOKENS, bestPattern, fieldOf, joinPatterns, patternOf, skeletonOf } from './date-pattern.js';
import { USE_THE_PAGE, inDigits, numberingOf, partsOf, resolveLocale, section, shared, unsupported, withKeywords } from './locales.js';
import native from './native.js';
import { WIDTHS, defined, literal, readOptions, textOf, tidy } from './options.js';
import { offsetOf, resolveZone, zoneName } from './zones.js';

/** @typedef {import('./options.js').Options} Options */
/** @typedef {import('./locales.js').Resolved} Resolved */

const [NUMERIC, STYLES] = ['numeric 2-digit', 'full long medium short'];
const KINDS = {
  calendar: String,
  numberingSystem: String,
  hour12: Boolean,
  hourCycle: 'h11 h12 h23 h24',
  timeZone: String,
  weekday: WIDTHS,
  era: WIDTHS,
  year: NUMERIC,
  month: `${NUMERIC} ${WIDTHS}`,
  day: NUMERIC,
  dayPeriod: WIDTHS,
  hour: NUMERIC,
  minute: NUMERIC,
  second: NUMERIC,
  fractionalSecondDigits: /** @type {[number, number]} */ ([1, 3]),
  timeZoneName: 'short long shortOffset longOffset shortGeneric longGeneric',
  formatMatcher: undefined,
  dateStyle: STYLES,
  timeStyle: STYLES,
};
const DATE = ['weekday', 'year', 'month', 'day'];
const TIME = ['dayPeriod', 'hour', 'minute', 'second', 'fractionalSecondDigits'];
const DAYS = ['sun', 'mon', 'tue', 'wed', 'thu', 'fri', 'sat'];
/** @type {Record<string, any>[]} */
const [LETTERS, HOUR_LETTERS, ZONE_LETTERS, LENGTHS] = [
  { weekday: 'E', era: 'G', year: 'y', month: 'M', day: 'd', dayPeriod: 'B', minute: 'm', second: 's' },
  { h11: 'K', h12: 'h', h23: 'H', h24: 'k' },
  { short: 'z', long: 'zzzz', shortOffset: 'O', longOffset: 'OOOO' },
  { numeric: 1, '2-digit': 2, short: 3, long: 4, narrow: 5 },
];
const DAY_MS = 86_400_000;

/**
 * Adds the fields that are shown when none is asked for.
 * @param {Options} options
 * @param {'date' | 'time' | 'any' | undefined} method which `toLocale…String` asks
 */
function withDefaults(options, method) {
  const has = (/** @type {string[]} */ names) => names.some(name => options[name] !== undefined);
  if (options.dateStyle || options.timeStyle) {
    const clash = [...DATE, ...TIME, 'era', 'timeZoneName'].find(name => options[name] !== undefined);
    if (clash) throw new TypeError(`Can't set option ${clash} when dateStyle or timeStyle is used`);
    const other = method === 'date' ? 'timeStyle' : method === 'time' && 'dateStyle';
    if (other && options[other]) throw new TypeError(`Invalid option : ${other}; use toLocaleString`);
    return options;
  }
  if ((method !== 'time' && has(DATE)) || (method !== 'date' && has(TIME))) return options;
  const date = method !== 'time' && { year: 'numeric', month: 'numeric', day: 'numeric' };
  const time = (method === 'time' || method === 'any') && { hour: 'numeric', minute: 'numeric', second: 'numeric' };
  return { ...options, ...date, ...time };
}

/** @param {Resolved} locale @param {string} region @param {Options} options @returns {string} */
function hourCycleOf({ language, keywords }, region, { hour12, hourCycle = keywords.hc }) {
  if (hour12 !== undefined) return hour12 ? 'h12' : 'h23';
  if (Object.hasOwn(HOUR_LETTERS, hourCycle)) return hourCycle;
  const hours = shared('hours');
  return /[hK]/.test(hours[`${language}-${region}`] ?? hours[region] ?? 'H') ? 'h12' : 'h23';
}

/** @param {Options} options @param {string} hourLetter */
function lettersOf(options, hourLetter) {
  const fields = Object.entries({ ...LETTERS, hour: hourLetter }).filter(([name]) => options[name]);
  const length = (/** @type {string} */ name) => (options[name] === 'short' && name !== 'month' ? 1 : LENGTHS[options[name]]);
  const letters = fields.map(([name, letter]) => letter.repeat(length(name))).join('');
  return letters + 'S'.repeat(options.fractionalSecondDigits ?? 0) + (ZONE_LETTERS[options.timeZoneName] ?? '');
}

/** @param {any} dates @param {Options} options @param {string} hourLetter @param {string} decimal */
function patternFor(dates, options, hourLetter, decimal) {
  const { dateStyle, timeStyle } = options;
  const [is12, usualLetter] = /[hK]/.test(hourLetter) ? [true, 'h'] : [false, 'H'];
  const withCycle = (/** @type {string} */ pattern) =>
    pattern.replace(TOKENS, token => (fieldOf(token) === 'hour' ? hourLetter.repeat(token.length) : token));
  if (!dateStyle && !timeStyle) return withCycle(bestPattern(dates, lettersOf(options, usualLetter), decimal));
  const date = dateStyle ? patternOf(dates.dateFormats[dateStyle]) : '';
  const time = timeStyle ? patternOf(dates.timeFormats[timeStyle]) : '';
  const usual = joinPatterns(dates, dateStyle, date, time);
  const skeleton = skeletonOf(usual);
  if (!time || /[hK]/.test(skeleton.hour) === is12 || !(options.hourCycle || 'hour12' in options)) {
    return options.hourCycle ? withCycle(usual) : usual;
  }
  const letters = Object.values({ ...skeleton, dayPeriod: '', hour: usualLetter.repeat(skeleton.hour.length) });
  return withCycle(bestPattern(dates, letters.join(''), decimal));
}

/** The name of the part of the day, such as `morning1`. @param {any} rules @param {Date} wall @param {boolean} isExact */
function dayPeriodOf(rules, wall, isExact) {
  const hour = wall.getUTCHours();
  if (rules.noon && hour === 12 && isExact) return 'noon';
  const covers = (/** @type {any} */ { _from, _before }) => {
    const [from, before] = [Number.parseInt(_from, 10), Number.parseInt(_before, 10)];
    return from < before ? hour >= from && hour < before : hour >= from || hour < before;
  };
  return Object.keys(rules).find(name => covers(rules[name]));
}

export class DateTimeFormat {
  #locale;
  #numbering;
  #options;
  #zone;
  /** @type {string[]} */
  #tokens;

  /**
   * @param {unknown} [locales]
   * @param {unknown} [given]
   * @param {'date' | 'time' | 'any'} [method]
   */
  constructor(locales, given, method) {
    const locale = (this.#locale = resolveLocale(locales));
    const options = (this.#options = withDefaults(readOptions('DateTimeFormat', given, KINDS), method));
    if (options.timeZoneName?.endsWith('Generic')) throw unsupported(`timeZoneName '${options.timeZoneName}'`, "use 'short' or 'long'");
    this.#numbering = numberingOf(locale, options.numberingSystem);
    this.#zone = resolveZone(options.timeZone);
    options.hourCycle ??= locale.keywords.hc;
    const { region } = partsOf(native.likely(locale.tag, true));
    const [dates, numbers] = [section('dates', locale.data), section('numbers', locale.data)];
    const { decimal } = numbers[`symbols-numberSystem-${this.#numbering.name}`] ?? numbers['symbols-numberSystem-latn'];
    const pattern = patternFor(dates, options, HOUR_LETTERS[hourCycleOf(locale, region, options)], decimal);
    this.#tokens = pattern.match(TOKENS) ?? [];
    const calendar = options.calendar ?? locale.keywords.ca ?? shared('calendars')[region] ?? 'gregory';
    if (!/^gregor(y|ian)$/.test(calendar) && this.#tokens.some(token => /^[GyMLd]/.test(token))) {
      throw unsupported(`the calendar ${calendar}`, `add calendar: 'gregory', or ${USE_THE_PAGE}`);
    }
  }

  /** @param {string} token @param {Date} wall its UTC fields are the zone's @param {number} time @returns {string} */
  #textOf(token, wall, time) {
    const [dates, { length }] = [section('dates', this.#locale.data), token];
    const number = (/** @type {number} */ value) => inDigits(String(value).padStart(length, '0'), this.#numbering);
    const width = { 4: 'wide', 5: 'narrow', 6: 'short' }[/** @type {4} */ (length)] ?? 'abbreviated';
    const context = /[Lc]/.test(token) ? 'stand-alone' : 'format';
    const [hour, year] = [wall.getUTCHours(), wall.getUTCFullYear()];
    const periods = dates.dayPeriods.format[width];
    switch (token[0]) {
      case 'G':
        return dates.eras[{ 4: 'eraNames', 5: 'eraNarrow' }[/** @type {4} */ (length)] ?? 'eraAbbr'][Number(year > 0)];
      case 'y':
      case 'Y':
        return number((year > 0 ? year : 1 - year) % (length === 2 ? 100 : Infinity));
      case 'M':
      case 'L':
        return length < 3 ? number(wall.getUTCMonth() + 1) : dates.months[context][width][wall.getUTCMonth() + 1];
      case 'E':
      case 'c':
        return dates.days[context][width][DAYS[wall.getUTCDay()]];
      case 'd':
        return number(wall.getUTCDate());
      case 'B': {
        const shows = (/** @type {string} */ letter) => this.#tokens.some(other => other[0] === letter);
        const isExact = !(shows('m') && wall.getUTCMinutes()) && !(shows('s') && wall.getUTCSeconds());
        const rules = shared('day-periods')[this.#locale.data] ?? shared('day-periods')[this.#locale.language] ?? {};
        return periods[dayPeriodOf(rules, wall, isExact) ?? ''] ?? periods[hour < 12 ? 'am' : 'pm'];
      }
      case 'a':
      case 'b':
        return periods[hour < 12 ? 'am' : 'pm'];
      case 'h':
        return number(hour % 12 || 12);
      case 'K':
        return number(hour % 12);
      case 'H':
        return number(hour);
      case 'k':
        return number(hour || 24);
      case 'm':
        return number(wall.getUTCMinutes());
      case 's':
        return number(wall.getUTCSeconds());
      case 'S':
        return number(Math.floor(wall.getUTCMilliseconds() / 10 ** (3 - length)));
      default:
        return zoneName(this.#zone, time, token, this.#locale.data, this.#numbering);
    }
  }

  /** @param {unknown} [date] */
  formatToParts(date = Date.now()) {
    const time = new Date(Number(date)).getTime();
    if (Number.isNaN(time)) throw new RangeError('Invalid time value');
    const offset = this.#options.timeZone ? offsetOf(this.#zone, time)[0] : -new Date(time).getTimezoneOffset() * 60;
    const limit = 1e8 * DAY_MS;
    const wall = new Date(Math.max(-limit, Math.min(time + offset * 1000, limit)));
    const parts = this.#tokens.map(token => {
      const type = fieldOf(token);
      if (type) return { type, value: this.#textOf(token, wall, time) };
      return literal(token[0] === "'" ? token.slice(1, -1).replaceAll("''", "'") || "'" : token);
    });
    // Browsers keep the plain space that the CLDR once had before AM and PM.
    return tidy(parts.map(({ type, value }) => ({ type, value: value.replace(/[\u2009\u202f]/g, ' ') })));
  }

  /** Bound, so that it can be given to `map`. */
  get format() {
    return (/** @type {unknown} */ date) => textOf(this.formatToParts(date));
  }

  formatRange() {
    throw unsupported('formatRange', USE_THE_PAGE);
  }

  formatRangeToParts() {
    this.formatRange();
  }

  resolvedOptions() {
    const [{ name, keywords }, numberingSystem] = [this.#locale, this.#numbering.name];
    const { dateStyle, timeStyle, fractionalSecondDigits, timeZoneName, dayPeriod } = this.#options;
    const skeleton = skeletonOf(this.#tokens.join(''));
    const hourCycle = Object.keys(HOUR_LETTERS).find(cycle => skeleton.hour?.[0] === HOUR_LETTERS[cycle]);
    const widthOf = (/** @type {string} */ token) =>
      Object.keys(LENGTHS).find(width => LENGTHS[width] === (/[GEc]/.test(token) ? Math.max(token.length, 3) : token.length));
    const fields = dateStyle || timeStyle ? [] : Object.entries(skeleton).filter(([field]) => field in KINDS);
    return defined({
      locale: withKeywords(name, { ca: keywords.ca, hc: keywords.hc, nu: keywords.nu === numberingSystem ? keywords.nu : undefined }),
      calendar: 'gregory',
      numberingSystem,
      timeZone: this.#zone,
      hourCycle,
      hour12: hourCycle && hourCycle < 'h23',
      ...Object.fromEntries(fields.map(([field, token]) => [field, widthOf(token)])),
      dayPeriod,
      fractionalSecondDigits,
      timeZoneName,
      dateStyle,
      timeStyle,
    });
  }
}
