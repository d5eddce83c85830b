// Errors, and the line of the user's that each belongs to.
import native from './native.js';

const LONGEST_CODE = 100;

/**
 * @param {string} code
 * @param {string} message
 * @returns {Error & {code: string}}
 */
export function fault(code, message) {
  return Object.assign(new Error(message), { code });
}

/** The stack of the caller. QuickJS keeps none across an `await`, so it is taken while the script is still on it. */
export function currentStack() {
  return new Error().stack;
}

/**
 * The user's `file:line` in the stack of an error, or of anything else that has one.
 * @param {any} holder
 */
export function siteOf(holder) {
  const stack = holder?.stack;
  return typeof stack === 'string' ? native.locate(stack.toWellFormed()) : undefined;
}

/**
 * @param {string} text
 * @param {string | undefined} site
 */
export function withSite(text, site) {
  return site === undefined || text.endsWith(`(${site})`) ? text : `${text} (${site})`;
}

/**
 * @param {any} thrown
 * @returns {import('./native.js').Failure}
 */
export function failureOf(thrown) {
  const code = thrown?.code;
  const usable = typeof code === 'string' && code !== '' && code.length <= LONGEST_CODE;
  return {
    code: usable ? code.toWellFormed() : 'SCRIPT_ERROR',
    message: messageOf(thrown).toWellFormed(),
    site: siteOf(thrown),
  };
}

/**
 * @param {any} thrown
 * @returns {string}
 */
function messageOf(thrown) {
  const { name, message } = thrown ?? {};
  if (thrown instanceof ReferenceError) return `${name}: ${native.require('core/absent.js').advised(message)}`;
  if (typeof message === 'string' && message !== '') {
    return typeof name === 'string' && name !== '' && name !== 'Error' ? `${name}: ${message}` : message;
  }
  if (typeof thrown === 'string' && thrown !== '') return thrown;
  if (thrown instanceof Error) return `the script threw an empty ${name}`;
  return `the script threw ${native.require('core/console.js').show(thrown) || 'an empty string'}`;
}
