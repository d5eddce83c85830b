// The life of the job: its input, and the conditions under which it may end.
import { failureOf } from './errors.js';
import native from './native.js';

/** @type {Record<string, any>} */
export let input = {};

/**
 * What the default tab shows, or will once it is loaded.
 * @type {unknown}
 */
export let firstUrl;

/** What `process.env` starts with. @type {Record<string, string>} */
export const variables = {};

/** The entry's `module`. @type {{ exports: any }} */
export const mainModule = { exports: {} };

/** A program that was written for Node goes on after its last line, while it has calls or timers. */
export const lingering = { isWanted: false, end: /** @type {(() => void) | undefined} */ (undefined) };

/** What loads the job's pages. */
export let engine = 'chromium';

/** @type {(() => unknown)[]} */
const lastSteps = [];

/** @type {import('./native.js').Ending | undefined} */
let ending;

/** Work whose loss would be silent, and which the job therefore waits for. */
export const unfinished = { count: 0 };

/**
 * `callback` is awaited after the script has returned. If it throws, the job fails.
 * @param {() => unknown} callback
 */
export function beforeFinish(callback) {
  lastSteps.push(callback);
}

/**
 * @param {Record<string, any>} row
 * @param {unknown} url
 * @param {string} pageEngine
 * @param {() => Promise<import('./native.js').Ending>} run
 */
export async function start(row, url, pageEngine, run) {
  [input, firstUrl, engine] = [row, url, pageEngine];
  try {
    const outcome = await run();
    if (!outcome.failure) for (const step of lastSteps) await step();
    ending = outcome;
  } catch (thrown) {
    try {
      fail(thrown);
    } catch {
      fail('the script threw an error that cannot be read');
    }
  }
}

/** @param {unknown} thrown */
export function fail(thrown) {
  native.finish({ failure: failureOf(thrown) });
}

/**
 * The earliest rejection that nothing has handled. It counts only at the end, since a script may start several
 * calls and come to their errors one by one.
 */
export function unhandledFailure() {
  const reasons = native.unhandled();
  if (reasons.length === 0) return undefined;
  const failure = failureOf(reasons[0]);
  return { ...failure, message: `a promise was rejected, and nothing awaited or caught it: ${failure.message}` };
}

/** Ends the job if it is ready to end, and says whether it was. */
export function finishIfDone() {
  if (ending === undefined || (unfinished.count > 0 && !ending.failure)) return false;
  const failure = ending.failure ? undefined : unhandledFailure();
  native.finish(failure ? { failure, pages: ending.pages } : ending);
  return true;
}

/** @param {unknown} result */
export function resultJson(result) {
  let json;
  try {
    json = native.toJson(result, 'the result');
  } catch (error) {
    throw native.require('core/data.js').explain(error, 'the result');
  }
  // What JSON cannot hold leaves these traces, so most results need no second look.
  if (result !== undefined && (json === undefined || json.includes('{}'))) {
    native.require('core/data.js').refuseLoss(result, 'the result');
  }
  return json;
}
