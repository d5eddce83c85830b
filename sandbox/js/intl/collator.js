// `Intl.Collator`.
import { resolveLocale, unsupported, withKeywords } from './locales.js';
import native from './native.js';
import { readOptions } from './options.js';

const KINDS = {
  usage: 'sort search',
  collation: String,
  numeric: Boolean,
  caseFirst: 'upper lower false',
  sensitivity: 'base accent case variant',
  ignorePunctuation: Boolean,
};

export class Collator {
  #compare;
  #options;

  /** @param {unknown} [locales] @param {unknown} [given] */
  constructor(locales, given) {
    const [{ name, keywords }, options] = [resolveLocale(locales), readOptions('Collator', given, KINDS)];
    const { usage = 'sort', sensitivity = 'variant', collation = keywords.co, numeric = keywords.kn === 'true' } = options;
    if (usage === 'search' && name.startsWith('de')) throw unsupported("usage 'search' in German", "use collation: 'phonebk'");
    const tag = withKeywords(name, { co: collation, kf: options.caseFirst ?? keywords.kf, kn: String(numeric) });
    const [compare, ignorePunctuation, caseFirst] = native.collator(tag, sensitivity, options.ignorePunctuation);
    /** @type {(left: unknown, right: unknown) => number} */
    this.#compare = (left, right) => compare(String(left).toWellFormed(), String(right).toWellFormed());
    const locale = withKeywords(name, { co: keywords.co, kf: keywords.kf, kn: keywords.kn });
    this.#options = { locale, usage, sensitivity, ignorePunctuation, collation: collation ?? 'default', numeric, caseFirst };
  }

  /** Bound, so that it can be given to `sort`. */
  get compare() {
    return this.#compare;
  }

  resolvedOptions() {
    return { ...this.#options };
  }
}
