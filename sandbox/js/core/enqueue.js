// `enqueue`: further jobs for the run.
import { brief, knownOptions, strictAsync } from './arguments.js';
import { refuseLoss } from './data.js';
import { fault, mustFinish, syscall } from './supervisor.js';

/**
 * The options that every way of adding jobs has, checked.
 * @param {string} call
 * @param {Record<string, any>} options
 */
export function jobOptions(call, { label, userData, uniqueKey }) {
  for (const [name, value] of Object.entries({ label, uniqueKey })) {
    if (value !== undefined && typeof value !== 'string') throw fault('BAD_INPUT', `${call}: ${name} must be a string, not ${brief(value)}`);
  }
  if (userData === undefined) return { label, uniqueKey };
  if (typeof userData !== 'object' || userData === null || Array.isArray(userData) || userData instanceof Promise) {
    throw fault('BAD_INPUT', `${call}: userData must be an object, not ${brief(userData)}`);
  }
  refuseLoss(userData, 'userData');
  // The script may go on to change it.
  return { label, uniqueKey, userData: JSON.parse(JSON.stringify(userData)) };
}

/**
 * @param {unknown} what a URL or an input, or an array or Set of them
 * @param {unknown} options
 * @returns {Promise<void>}
 */
function add(what, options) {
  return mustFinish(() => {
    const known = jobOptions('enqueue', knownOptions('enqueue: options', options, ['label', 'userData', 'uniqueKey']));
    const inputs = Array.isArray(what) || what instanceof Set ? [...what] : [what];
    if (inputs.some(input => typeof input !== 'string')) refuseLoss(inputs, 'what was enqueued');
    return syscall('enqueue', { inputs, ...known });
  });
}

export const enqueue = strictAsync('enqueue', add, 'give several jobs as one array, and a job\'s fields as { url, … }', true);
