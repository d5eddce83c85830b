// `throw retry('why')`: the script asks for another attempt.
import { fault } from './errors.js';
import { beforeFinish } from './job.js';
import native from './native.js';

const LONGEST_WAIT_MS = 3_600_000;
const NOT_THROWN = "retry() takes effect only when it is thrown: write throw retry('why')";

let wasCalled = false;

/**
 * @param {unknown} [why]
 * @param {unknown} [options]
 * @param {unknown[]} rest
 */
export function retry(why = 'the script asked for another attempt', options = {}, ...rest) {
  const badInput = (/** @type {string} */ what) => fault('BAD_INPUT', `retry(why, { afterMs }): ${what}`);
  if (typeof why !== 'string' && !(why instanceof Error)) throw badInput('`why` must be a string or an error');
  if (typeof options !== 'object' || options === null) throw badInput('its second argument must be an object');
  if (rest.length > 0) throw badInput('it takes no third argument');
  const { afterMs = 0, ...unknown } = /** @type {Record<string, unknown>} */ (options);
  const [extra] = Object.keys(unknown);
  if (extra !== undefined) throw badInput(`it has no option \`${extra}\``);
  if (typeof afterMs !== 'number' || !(afterMs >= 0 && afterMs <= LONGEST_WAIT_MS))
    throw badInput(`\`afterMs\` must be a number from 0 to ${LONGEST_WAIT_MS}`);

  native.notify(JSON.stringify({ retry: { afterMs: Math.ceil(afterMs) } }));
  if (!wasCalled) beforeFinish(() => native.print('warn', `the job goes on, since ${NOT_THROWN}`));
  wasCalled = true;
  // As a result it would pass for data.
  return Object.defineProperty(fault('RETRY_REQUESTED', typeof why === 'string' ? why : why.message), 'toJSON', {
    value() {
      throw fault('BAD_INPUT', NOT_THROWN);
    },
  });
}
