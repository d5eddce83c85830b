// Runs one attempt of a step service. The supervisor has checked its graph and filled in its defaults.
import { describeError, fault } from '../core/supervisor.js';
import { failureIn, Walk } from './walk.js';

/**
 * @param {import('./walk.js').Service} service
 * @param {Record<string, unknown>} input
 */
export async function runService(service, input) {
  const walk = new Walk(service, input);
  let result = null;
  try {
    result = await walk.run();
    checkResult(result, service.required);
    return { result, pages: walk.pages?.report() };
  } catch (thrown) {
    walk.stop();
    return { result, error: errorOf(thrown, walk.failedStep), pages: walk.pages?.report() };
  }
}

/**
 * @param {any} result
 * @param {import('./walk.js').Service['required']} required
 */
function checkResult(result, required) {
  const failure = failureIn(result);
  if (failure) throw fault('STEP_FAILED', `the last step reported: ${failure}`);
  const missing = required.filter(({ key, needsItems }) => {
    const value = Object.hasOwn(result ?? {}, key) ? result[key] : null;
    return value === null || value === '' || (needsItems && value.length === 0);
  });
  if (missing.length === 0) return;
  const keys = missing.map(({ key }) => key).join(', ');
  throw fault('REQUIRED_OUTPUT_MISSING', `missing [${keys}] in the result; the page may have changed`);
}

/**
 * Clients of a service read the start of the message, so the code goes there too.
 * @param {unknown} thrown
 * @param {string} [step] the label of the step that threw it
 */
function errorOf(thrown, step) {
  const described = describeError(thrown);
  const { message } = described;
  const prefix = /^([A-Z]+(?:_[A-Z]+)+)\b/.exec(message)?.[1];
  let code = described.code === 'SCRIPT_ERROR' && prefix ? prefix : described.code;
  if (message.includes('LOGIN_REQUIRED')) code = 'LOGIN_REQUIRED';
  return { code, message: prefix === code ? message : `${code}: ${message}`, site: described.site ?? step };
}
