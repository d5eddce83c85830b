// `enqueue`: further jobs for the run.
import { strictAsync } from './arguments.js';
import { refuseLoss } from './data.js';
import { mustFinish, syscall } from './supervisor.js';

/**
 * @param {unknown} what a URL or an input, or an array or Set of them
 * @returns {Promise<void>}
 */
function add(what) {
  return mustFinish(() => {
    const inputs = Array.isArray(what) || what instanceof Set ? [...what] : [what];
    if (inputs.some(input => typeof input !== 'string')) refuseLoss(inputs, 'what was enqueued');
    return syscall('enqueue', { inputs });
  });
}

export const enqueue = strictAsync('enqueue', add, 'give several jobs as one array, and a job\'s fields as { url, … }');
