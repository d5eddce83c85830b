// `enqueue`: further jobs for the run.
import { refuseLoss } from './data.js';
import { mustFinish, syscall } from './host.js';

/**
 * @param {unknown} what a URL or an input, or an array or Set of them
 * @returns {Promise<void>}
 */
export function enqueue(what) {
  return mustFinish(() => {
    const inputs = Array.isArray(what) || what instanceof Set ? [...what] : [what];
    if (inputs.some(input => typeof input !== 'string')) refuseLoss(inputs, 'what was enqueued');
    return syscall('enqueue', { inputs });
  });
}
