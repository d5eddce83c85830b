// Finds the locale's pattern for a set of date and time fields, by the matching of UTS #35, part 4.

/** @typedef {Record<string, string>} Skeleton the letters of each field, by its name */
/** @typedef {{ skeleton: Skeleton, pattern: string, isListed: boolean }} Candidate */

/** Each field's letters. */
const FIELDS = {
  era: 'G',
  year: 'yY',
  month: 'ML',
  weekday: 'Ec',
  day: 'd',
  dayPeriod: 'abB',
  hour: 'hKHk',
  minute: 'm',
  second: 's',
  fractionalSecond: 'S',
  timeZoneName: 'zOvZV',
};
const DATE_FIELDS = ['era', 'year', 'month', 'weekday', 'day'];
const APPEND_ITEMS = { weekday: 'Day-Of-Week', timeZoneName: 'Timezone' };
const [MISSING, EXTRA] = [0x1000, 0x10000];

/** By a locale's dates. @type {Map<object, Candidate[]>} */
const known = new Map();

/** Quoted text, a run of one letter, or other text. */
export const TOKENS = /'(?:[^']|'')*'|([a-zA-Z])\1*|[^a-zA-Z']+/g;

/** @param {string} token */
export const fieldOf = token => Object.entries(FIELDS).find(([, letters]) => letters.includes(token[0]))?.[0];

/** @param {string} token */
const isNumeric = token => /^(?:[yYdhKHkmsS]|[ML]{1,2}$)/.test(token);

/** @param {string} pattern @returns {Skeleton} */
export function skeletonOf(pattern) {
  const skeleton = Object.fromEntries((pattern.match(TOKENS) ?? []).map(token => [fieldOf(token), token]).filter(([field]) => field));
  if (/[hK]/.test(skeleton.hour ?? '')) skeleton.dayPeriod ??= 'a';
  else if (skeleton.hour) delete skeleton.dayPeriod;
  return skeleton;
}

/** Forms of a field that are alike have numbers that are near. @param {string} token */
function rank(token) {
  const variant = { L: 1, c: 2, Y: 1, K: 1, H: 10, k: 11, b: 1, B: 3, O: 1, Z: 1, V: 1, v: 2 }[/** @type {'L'} */ (token[0])] ?? 0;
  if (isNumeric(token)) return 0x100 + variant * 0x10 + token.length;
  return -0x100 - variant * 0x10 - ({ 4: 4, 5: 1, 6: 2 }[/** @type {4} */ (token.length)] ?? 3);
}

/** @param {any} format as the CLDR has it @returns {string} */
export const patternOf = format => format._value ?? format;

/** @param {any} dates @returns {Candidate[]} */
function candidatesOf(dates) {
  /** @type {Map<string, Candidate>} */
  const candidates = new Map();
  /** @type {(letters: string, pattern: string, isListed: boolean) => void} */
  const add = (letters, pattern, isListed) => {
    const skeleton = skeletonOf(letters);
    const key = Object.keys(FIELDS).map(field => skeleton[field] ?? '').join('');
    if (isListed || !candidates.has(key)) candidates.set(key, { skeleton, pattern, isListed });
  };
  for (const letter of 'GyMEdaHmsSv') add(letter, letter, false);
  // Of the styles that differ only in their padding, the longer one counts.
  const unpadded = new Set();
  for (const pattern of [dates.dateFormats, dates.timeFormats].flatMap(Object.values).map(patternOf)) {
    const tokens = Object.values(skeletonOf(pattern)).map(token => (isNumeric(token) ? token[0] : token));
    if (unpadded.size < unpadded.add(tokens.sort().join('')).size) add(pattern, pattern, false);
  }
  for (const [letters, format] of Object.entries(dates.skeletons)) if (format) add(letters, patternOf(format), true);
  return [...candidates.values()];
}

/** @param {Candidate[]} candidates @param {Skeleton} wanted */
function nearest(candidates, wanted) {
  let [best, least] = [candidates[0], Infinity];
  for (const candidate of candidates) {
    let distance = 0;
    for (const field in { ...wanted, ...candidate.skeleton }) {
      const [want, has] = [wanted[field], candidate.skeleton[field]];
      distance += want && has ? Math.abs(rank(want) - rank(has)) : want ? MISSING : EXTRA;
    }
    if (distance < least) [best, least] = [candidate, distance];
  }
  return { ...best, missing: Object.keys(wanted).filter(field => !best.skeleton[field]) };
}

/** Gives a candidate's fields the widths that were asked for. @param {Candidate} candidate @param {Skeleton} wanted */
function adjusted({ skeleton, pattern, isListed }, wanted) {
  return pattern.replace(TOKENS, token => {
    const field = fieldOf(token) ?? '';
    const [want, listed] = [wanted[field], isListed && skeleton[field]];
    if (!want) return token;
    let length = want[0] === 'E' ? Math.max(want.length, 3) : want.length;
    const isAsListed = listed && (listed.length === length || isNumeric(listed) !== isNumeric(token));
    if (isAsListed || field === 'minute' || field === 'second') length = token.length;
    const keepsLetter = ['month', 'weekday', 'year'].includes(field);
    return (keepsLetter ? token[0] : want[0]).repeat(length);
  });
}

/** @param {any} dates @param {Candidate[]} candidates @param {Skeleton} wanted @param {string} decimal */
function withAppended(dates, candidates, wanted, decimal) {
  const best = nearest(candidates, wanted);
  let [pattern, missing] = [adjusted(best, wanted), best.missing];
  if (wanted.second && missing.includes('fractionalSecond')) {
    pattern = pattern.replace(TOKENS, token => (token[0] === 's' ? token + decimal + wanted.fractionalSecond : token));
    missing = missing.filter(field => field !== 'fractionalSecond');
  }
  while (missing.length) {
    const next = nearest(candidates, Object.fromEntries(missing.map(field => [field, wanted[field]])));
    const field = Object.keys(FIELDS).findLast(name => missing.includes(name) && !next.missing.includes(name)) ?? '';
    const item = APPEND_ITEMS[/** @type {'weekday'} */ (field)] ?? field[0].toUpperCase() + field.slice(1);
    const values = [pattern, adjusted(next, wanted), `'${dates.fieldNames[field === 'timeZoneName' ? 'zone' : field] ?? ''}'`];
    pattern = (dates.appendItems[item] ?? '{0} {1}').replace(/\{(\d)\}/g, (/** @type {string} */ _, /** @type {number} */ at) => values[at]);
    missing = next.missing;
  }
  return pattern;
}

/** @param {any} dates @param {string} style @param {string} date @param {string} time @returns {string} */
export const joinPatterns = (dates, style, date, time) =>
  date && time ? dates.joins[style].replace('{1}', () => date).replace('{0}', () => time) : date || time;

/** @param {any} dates the locale's @param {string} letters @param {string} decimal the separator before milliseconds */
export function bestPattern(dates, letters, decimal) {
  const [candidates, wanted] = [known.get(dates) ?? candidatesOf(dates), skeletonOf(letters)];
  known.set(dates, candidates);
  const best = nearest(candidates, wanted);
  if (!best.missing.length) return adjusted(best, wanted);
  const [date, time] = [true, false].map(isDate => {
    const fields = Object.entries(wanted).filter(([field]) => DATE_FIELDS.includes(field) === isDate);
    return fields.length ? withAppended(dates, candidates, Object.fromEntries(fields), decimal) : '';
  });
  const month = wanted.month?.length;
  return joinPatterns(dates, month === 4 ? (wanted.weekday ? 'full' : 'long') : month === 3 ? 'medium' : 'short', date, time);
}
