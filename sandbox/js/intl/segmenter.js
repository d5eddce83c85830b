// `Intl.Segmenter`.
import { USE_THE_PAGE, resolveLocale, unsupported } from './locales.js';
import native from './native.js';
import { readOptions } from './options.js';

/** Their words are found with dictionaries of several megabytes. */
const WITHOUT_SPACES = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/u;

export class Segmenter {
  #options;

  /** @param {unknown} [locales] @param {unknown} [given] */
  constructor(locales, given) {
    const { granularity = 'grapheme' } = readOptions('Segmenter', given, { granularity: 'grapheme word sentence' });
    this.#options = { locale: resolveLocale(locales).name, granularity };
  }

  /** @param {unknown} text */
  segment(text) {
    const [input, { granularity }] = [String(text), this.#options];
    if (granularity === 'word' && WITHOUT_SPACES.test(input)) {
      throw unsupported('finding the words of a script that has no spaces', USE_THE_PAGE);
    }
    const ends = native.segment(input.toWellFormed(), granularity);
    const segmentAt = (/** @type {number} */ at) => {
      const index = Math.abs(ends[at - 1] ?? 0);
      const found = { segment: input.slice(index, Math.abs(ends[at])), index, input };
      return granularity === 'word' ? { ...found, isWordLike: ends[at] < 0 } : found;
    };
    return {
      containing: (index = 0) =>
        index >= 0 && index < input.length ? segmentAt(ends.findIndex(end => Math.abs(end) > index)) : undefined,
      *[Symbol.iterator]() {
        for (let at = 0; at < ends.length; at++) yield segmentAt(at);
      },
    };
  }

  resolvedOptions() {
    return { ...this.#options };
  }
}
