// `Intl`.
import { Collator } from './collator.js';
import { DateTimeFormat } from './date-format.js';
import { USE_THE_PAGE, getCanonicalLocales, joined, partsOf, supportedLocalesOf, unsupported, withKeywords } from './locales.js';
import native from './native.js';
import { NumberFormat } from './number-format.js';
import { readOptions } from './options.js';
import { DisplayNames, ListFormat, RelativeTimeFormat } from './phrases.js';
import { PluralRules } from './plural-rules.js';
import { Segmenter } from './segmenter.js';

const KEYWORDS = { calendar: 'ca', caseFirst: 'kf', collation: 'co', hourCycle: 'hc', numberingSystem: 'nu', numeric: 'kn' };

class Locale {
  #tag;

  /** @param {unknown} tag @param {unknown} [given] */
  constructor(tag, given) {
    const names = ['language', 'script', 'region', ...Object.keys(KEYWORDS)];
    const options = readOptions('Locale', given, Object.fromEntries(names.map(name => [name, String])));
    const { language, script, region, variants, keywords } = { ...partsOf(getCanonicalLocales(String(tag))[0]), ...options };
    for (const [name, key] of Object.entries(KEYWORDS)) keywords[key] = options[name] ?? keywords[key];
    [this.#tag] = getCanonicalLocales(withKeywords(joined(language, script, region) + variants, keywords));
    const parts = partsOf(this.#tag);
    const fields = {
      ...Object.fromEntries(Object.entries(KEYWORDS).map(([name, key]) => [name, parts.keywords[key]])),
      numeric: parts.keywords.kn === 'true',
      baseName: this.#tag.split('-u-')[0],
      language: parts.language,
      script: parts.script,
      region: parts.region,
    };
    for (const [name, value] of Object.entries(fields)) Object.defineProperty(this, name, { value });
  }

  maximize() {
    return new Locale(native.likely(this.#tag, true));
  }

  minimize() {
    return new Locale(native.likely(this.#tag, false));
  }

  toString() {
    return this.#tag;
  }
}

/** The oldest three may be called without `new`. @param {new (locales?: unknown, options?: unknown) => object} Type */
const callable = Type => new Proxy(Type, { apply: (_, __, [locales, options]) => new Type(locales, options) });

/** @param {string} name */
const lacking = name =>
  function () {
    throw unsupported(name, USE_THE_PAGE);
  };

const FORMATS = { Collator, DateTimeFormat, DisplayNames, ListFormat, NumberFormat, PluralRules, RelativeTimeFormat, Segmenter };
for (const Type of Object.values(FORMATS)) Object.assign(Type, { supportedLocalesOf });

export const Intl = {
  ...FORMATS,
  Collator: callable(Collator),
  DateTimeFormat: callable(DateTimeFormat),
  NumberFormat: callable(NumberFormat),
  Locale,
  getCanonicalLocales,
  DurationFormat: lacking('DurationFormat'),
  supportedValuesOf: lacking('supportedValuesOf'),
};
