// Language tags, and the CLDR's data for them.
import { fault } from '../core/errors.js';
import native from './native.js';

export const DEFAULT_LOCALE = 'en-US';
const TAG = /^([a-z]+)(?:-([A-Z][a-z]{3})\b)?(?:-([A-Z]{2}|\d{3})\b)?((?:-\w{4,})*)(.*)$/;

/** @type {Map<string, any>} */
const loaded = new Map();

/** @param {string} what @param {string} advice */
export const unsupported = (what, advice) => fault('UNSUPPORTED', `Intl: ${what} is not supported; ${advice}`);

export const USE_THE_PAGE = "use the browser's, inside page.evaluate(() => …)";

/** @param {string} name @returns {any} */
export function shared(name) {
  if (!loaded.has(name)) loaded.set(name, JSON.parse(native.data(name) ?? '{}'));
  return loaded.get(name);
}

/** @param {any} base @param {any} changes @returns {any} */
function merge(base, changes) {
  if (base?.constructor !== Object || changes?.constructor !== Object) return changes ?? undefined;
  const merged = { ...base };
  for (const key in changes) merged[key] = merge(base[key], changes[key]);
  return merged;
}

/** A locale's part of a section, over its parents'. @param {string} name @param {string} locale @returns {any} */
export function section(name, locale) {
  const [key, parent] = [`${name} ${locale}`, shared('locales').parents[locale]];
  if (!loaded.has(key)) loaded.set(key, merge(parent && section(name, parent), shared(`${name}/${locale}`)));
  return loaded.get(key);
}

/** @param {string} tag a canonical one */
export function partsOf(tag) {
  const [, language, script, region, variants, extensions] = /** @type {string[]} */ (TAG.exec(tag));
  const unicode = /-u((?:-\w{2,})+)/.exec(extensions.split('-x-')[0])?.[1] ?? '';
  const pairs = [...unicode.matchAll(/-(\w\w)\b((?:-\w{3,})*)/g)].map(([, key, value]) => [key, value.slice(1) || 'true']);
  return { language, script, region, variants, keywords: /** @type {Record<string, string>} */ (Object.fromEntries(pairs)) };
}

/** @param {(string | undefined | false)[]} subtags */
export const joined = (...subtags) => subtags.filter(Boolean).join('-');

/** @param {string} base @param {Record<string, string | undefined>} keywords */
export function withKeywords(base, keywords) {
  const pairs = Object.entries(keywords).filter(([, value]) => value !== undefined);
  return joined(base, pairs.length > 0 && 'u', ...pairs.sort().map(([key, value]) => joined(key, value !== 'true' && value)));
}

/** @param {any} locales @returns {string[]} */
export function getCanonicalLocales(locales) {
  if (locales === null) throw new TypeError('locales must not be null; use undefined for the default');
  const isOne = typeof locales === 'string' || locales?.baseName !== undefined;
  if (!isOne && locales !== undefined && locales.length === undefined) {
    throw fault('BAD_INPUT', "the first argument is a locale, such as 'en-GB' or undefined, and the options come second");
  }
  const canonical = Array.from(isOne ? [locales] : (locales ?? []), given => {
    const tag = /^[a-z\d-]+$/i.test(given) && native.canonicalize(String(given));
    if (!tag) throw new RangeError(`Incorrect locale information provided: ${given}; write it as in 'en-GB'`);
    return tag;
  });
  return [...new Set(canonical)];
}

/** The nearest locale that has data. @param {string} tag */
function lookUp(tag) {
  const { language, script, region } = partsOf(tag);
  const likely = script ?? partsOf(native.likely(tag, true)).script;
  const candidates = [joined(language, likely, region), !script && joined(language, region), joined(language, likely)];
  const { parents } = shared('locales');
  const data = [...candidates, language].find(it => it && it !== 'und' && Object.hasOwn(parents, it));
  if (!data) return undefined;
  const [asked, defaults] = [joined(language, script, region), ` ${shared('locales').defaults} `];
  const isKnown = Object.hasOwn(parents, asked) || [asked, candidates[0]].some(it => it === data || defaults.includes(` ${it} `));
  return { data, name: isKnown ? asked : joined(language, script) };
}

/** @param {unknown} locales */
export const supportedLocalesOf = locales => getCanonicalLocales(locales).filter(lookUp);

/**
 * The first of `locales` that has data: its `name`, the locale of its `data`, and the keywords of its tag.
 * @param {unknown} locales
 */
export function resolveLocale(locales) {
  const asked = getCanonicalLocales(locales === 'default' ? undefined : locales);
  for (const tag of asked.length ? asked : [DEFAULT_LOCALE]) {
    const found = lookUp(tag);
    if (found) return { ...found, ...partsOf(tag), tag };
  }
  throw unsupported(`the locale ${asked.join(', ')}`, USE_THE_PAGE);
}

/** @typedef {ReturnType<typeof resolveLocale>} Resolved */

/** @param {Resolved} locale @param {string | undefined} asked @returns {{ name: string, digits: string[] }} */
export function numberingOf(locale, asked) {
  const known = (/** @type {string | undefined} */ name) => name && Object.hasOwn(shared('digits'), name) && name;
  const name = known(asked) || known(locale.keywords.nu) || section('numbers', locale.data).defaultNumberingSystem;
  return { name, digits: [...shared('digits')[name]] };
}

/** @param {string} text @param {{ name: string, digits: string[] }} numbering */
export const inDigits = (text, { name, digits }) => (name === 'latn' ? text : text.replace(/\d/g, it => digits[+it]));
