// Checks on what scripts pass, made before anything is sent.

import { brief, knownOptions } from '../core/arguments.js';
import { fault } from '../core/supervisor.js';

/** @typedef {Record<string, any>} Options */
/**
 * The name of one of `KINDS`, or the allowed values.
 * @typedef {keyof typeof KINDS | readonly unknown[]} Kind
 */

/** @param {any} value */
const isRecord = value => typeof value === 'object' && value !== null && !Array.isArray(value);

/** @param {any} value @param {string[]} fields */
const hasNumbers = (value, ...fields) => isRecord(value) && fields.every(field => Number.isFinite(value[field]));

/** @satisfies {Record<string, [string, (value: any) => boolean]>} */
const KINDS = {
  any: ['a value', () => true],
  array: ['an array', Array.isArray],
  boolean: ['true or false', value => typeof value === 'boolean'],
  box: ['{ x, y, width, height } in numbers', value => hasNumbers(value, 'x', 'y', 'width', 'height')],
  count: ['a whole number above 0', value => Number.isInteger(value) && value > 0],
  function: ['a function', value => typeof value === 'function'],
  integer: ['a whole number', Number.isInteger],
  locator: ['a locator', value => !!value?._isLocator],
  milliseconds: ['a number of milliseconds, 0 or more', value => typeof value === 'number' && value >= 0],
  number: ['a number', Number.isFinite],
  object: ['an object', isRecord],
  point: ['{ x, y } in numbers', value => hasNumbers(value, 'x', 'y')],
  signal: ['an AbortSignal', value => typeof value?.throwIfAborted === 'function'],
  string: ['a string', value => typeof value === 'string'],
  strings: ['an object of strings', value => isRecord(value) && Object.values(value).every(v => typeof v === 'string')],
  text: ['a string or a RegExp', value => typeof value === 'string' || value instanceof RegExp],
  url: [
    'a glob, a RegExp or a function',
    value => typeof value === 'string' || value instanceof RegExp || typeof value === 'function',
  ],
};

/**
 * The fields that a kind may have. A DOMRect's edges only repeat the others.
 * @type {Partial<Record<string, string[]>>}
 */
const FIELDS = { point: ['x', 'y'], box: ['x', 'y', 'width', 'height', 'top', 'right', 'bottom', 'left'] };

/** @param {string} message */
export const badInput = message => fault('BAD_INPUT', message);

/** @param {string} name @param {string} [advice] */
export const unsupported = (name, advice = 'docs/compatibility.md lists what is') =>
  fault('UNSUPPORTED', `${name} is not supported; ${advice}`);

/**
 * @template T
 * @param {string} name
 * @param {T} value
 * @param {Kind} kind
 * @returns {T}
 */
export function check(name, value, kind) {
  if (typeof kind === 'string' ? KINDS[kind][1](value) : kind.includes(value)) return value;
  const wanted = typeof kind === 'string' ? KINDS[kind][0] : `one of ${kind.map(brief).join(', ')}`;
  throw badInput(`${playwrightsLine(name, value, kind)}${name} must be ${wanted}, but is ${brief(value)}`);
}

/** What Playwright says of a bad argument, as tests look for that. @param {string} name @param {unknown} value @param {Kind} kind */
function playwrightsLine(name, value, kind) {
  const [, own] = /^(?:options\.)?([\w.]+)$/.exec(name) ?? [];
  if (!own) return '';
  if (typeof kind !== 'string') return `${own}: expected one of (${kind.join('|')})\n`;
  return ['array', 'boolean', 'integer', 'object', 'string'].includes(kind) ? `${own}: expected ${kind}, got ${typeof value}\n` : '';
}

/**
 * An option that is not in `kinds` is refused, never ignored.
 * @param {Options | undefined} options
 * @param {Record<string, Kind>} kinds
 * @returns {Options}
 */
export function checkOptions(options, kinds) {
  if (options === undefined || options === null) return {};
  for (const [name, value] of Object.entries(check('options', options, 'object'))) {
    if (value === undefined) continue;
    if (!Object.hasOwn(kinds, name)) {
      const known = Object.keys(kinds).join(', ');
      throw unsupported(`the option "${name}"`, known ? `the options here are ${known}` : 'there are no options here');
    }
    const kind = kinds[name];
    check(`options.${name}`, value, kind);
    const fields = typeof kind === 'string' && FIELDS[kind];
    if (fields) knownOptions(`options.${name}`, value, fields);
  }
  return options;
}

/**
 * Refuses two options of which one would override the other.
 * @param {Options} options
 * @param {string[]} names
 */
export function checkExclusive(options, ...names) {
  const [first, second] = names.filter(name => options[name] !== undefined);
  if (second) throw badInput(`give options.${first} or options.${second}, not both`);
}

/** @type {Record<string, Kind>} */
export const TIMEOUT = { timeout: 'milliseconds', signal: 'signal' };

/** Names that the language, printers and matchers probe on any object. */
const PROBED = /^(_|\$\$|@@|then$|toJSON$|asymmetricMatch$|nodeType$|length$|inspect$|stack$|message$|code$)/;

/**
 * A prototype on which every member that is not found throws, and says which it was.
 * @param {string} owner
 * @param {object} base
 */
export const lackingMembers = (owner, base = Object.prototype) =>
  new Proxy(Object.create(base), {
    get(target, name, receiver) {
      if (typeof name === 'symbol' || name in target || PROBED.test(name)) return Reflect.get(target, name, receiver);
      throw unsupported(`${owner}.${name}`);
    },
  });

/** @param {object} fields */
export const defined = fields => Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined));
