// Refuses the arguments and options that a function would otherwise ignore.
import { currentStack, fault } from './errors.js';

/** A stack on which the nearest frames are ours or built in, and the last of those is not `call` or `apply`. */
const CALLED_BY_BUILT_IN = /^(?:.*(?:tabwarden:\/\/|\(native\)).*\n)* *at (?!call |apply ).*\(native\)\n(?!.*(?:tabwarden:\/\/|\(native\)))/;

/**
 * A value, for a message.
 * @param {unknown} value
 */
export function brief(value) {
  if (typeof value === 'string') return JSON.stringify(value.slice(0, 60));
  if (value instanceof Promise) return 'a promise (is an await missing?)';
  if (typeof value === 'function') return 'a function';
  if (Array.isArray(value)) return 'an array';
  return typeof value === 'object' && value !== null ? 'an object' : String(value);
}

/**
 * Whether `map`, `forEach` or their like added the arguments after the first.
 * @param {any[]} args
 */
function isCallback(args) {
  return (Array.isArray(args[2]) && args[2][args[1]] === args[0]) || CALLED_BY_BUILT_IN.test(currentStack() ?? '');
}

/**
 * The arguments that a function of `count` parameters is to get. A further one is refused, unless it is undefined.
 * @template {unknown[]} Args
 * @param {Args} args
 * @param {number} count
 * @param {string} [call] starts the message
 * @param {string} [advice]
 * @returns {Args}
 */
export function checkArity(args, count, call, advice = 'remove it') {
  if (args.length <= count) return args;
  if (isCallback(args)) return /** @type {Args} */ (args.slice(0, Math.min(count, 1)));
  const at = args.findIndex((value, index) => index >= count && value !== undefined);
  if (at < 0) return args;
  const extra = /** @type {any} */ (args[at]);
  const shown = extra?.constructor === Object ? `{ ${Object.keys(extra).slice(0, 8).join(', ')} }` : brief(extra);
  const takes = ['no arguments', 'one argument'][count] ?? `${count} arguments`;
  throw fault('BAD_INPUT', `${call ?? 'it'} takes ${takes}, so argument ${at + 1} (${shown}) would be ignored; ${advice}`);
}

/**
 * `work`, but it throws on an argument too many.
 * @template {(...args: any[]) => any} Work
 * @param {string} call
 * @param {Work} work
 * @param {number} [count] needed where a parameter has a default, which `length` does not count
 * @returns {Work}
 */
export function strict(call, work, count = work.length) {
  /** @this {unknown} @param {unknown[]} args */
  function checked(...args) {
    return work.apply(this, args.length > count ? checkArity(args, count, call) : args);
  }
  return /** @type {Work} */ (checked);
}

/**
 * As `strict`, for a function that gives a promise: whatever is thrown becomes a rejection.
 * @template {(...args: any[]) => Promise<any>} Work
 * @param {string} call
 * @param {Work} work
 * @param {string} [advice]
 * @param {boolean} [hasOptions] as its second and last parameter
 * @returns {Work}
 */
export function strictAsync(call, work, advice, hasOptions) {
  /** @param {unknown[]} args */
  function checked(...args) {
    try {
      // `Array.from` gives an index where the options would be.
      const count = hasOptions && typeof args[1] !== 'object' ? 1 : work.length;
      return work(...checkArity(args, count, count < work.length ? `${call}, with no options,` : call, advice));
    } catch (error) {
      return Promise.reject(error);
    }
  }
  return /** @type {Work} */ (checked);
}

/**
 * Makes each method of a class `strict`.
 * @param {Function} type
 */
export function strictMethods({ prototype }) {
  for (const name of Object.getOwnPropertyNames(prototype)) {
    const { value } = /** @type {PropertyDescriptor} */ (Object.getOwnPropertyDescriptor(prototype, name));
    if (typeof value === 'function' && name !== 'constructor' && name !== 'toJSON') prototype[name] = strict(name, value);
  }
}

/**
 * The options, once none of them is outside `known`.
 * @param {string} name as in "fs.mkdir: options"
 * @param {unknown} options
 * @param {string[]} known
 * @returns {Record<string, any>}
 */
export function knownOptions(name, options, known) {
  if (options === undefined || options === null) return {};
  if (typeof options !== 'object' || Array.isArray(options) || options instanceof Promise) {
    throw fault('BAD_INPUT', `${name} must be an object, not ${brief(options)}`);
  }
  for (const [key, value] of Object.entries(options)) {
    if (value === undefined || known.includes(key)) continue;
    throw fault('BAD_INPUT', `${name} has no \`${key}\`; remove it, or use ${known.join(', ')}`);
  }
  return options;
}
