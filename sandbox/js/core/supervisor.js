// All that a façade needs of the sandbox.
import { callSites, facadeSite, pageListeners } from './calls.js';
import { currentStack, failureOf, fault, siteOf, withSite } from './errors.js';
import { unfinished } from './job.js';
import native from './native.js';

export { syscall } from './calls.js';
export { fault } from './errors.js';
export { limits } from './facts.js';
export { beforeFinish, engine, firstUrl, input } from './job.js';

/**
 * Hears every `PageEvent`. A listener that throws fails the job.
 * @param {(event: any) => void} listener
 * @returns {() => void} removes the listener
 */
export function onPageEvent(listener) {
  pageListeners.add(listener);
  return () => void pageListeners.delete(listener);
}

/**
 * Runs `work`, and gives its error the script's line of this call, unless the error has a line of its own.
 * @template T
 * @param {() => T | Promise<T>} work
 * @returns {Promise<T>}
 */
export async function atCallSite(work) {
  const site = { stack: currentStack() };
  callSites.add(site);
  try {
    return await work();
  } catch (error) {
    if (error instanceof Error && siteOf(error) === undefined) Reflect.set(error, 'stack', site.stack);
    throw error;
  } finally {
    callSites.delete(site);
  }
}

/**
 * The job does not complete before `work` has, even if the script forgets to await it.
 * @template T
 * @param {() => T | Promise<T>} work
 * @returns {Promise<T>}
 */
export function mustFinish(work) {
  unfinished.count++;
  return Promise.try(work).finally(finished);
}

function finished() {
  unfinished.count--;
}

/**
 * Has the supervisor end the attempt, whatever the script catches.
 * @param {string} what completes "the engine cannot do …"
 * @returns {never}
 */
export function needsBrowser(what) {
  const site = siteOf({ stack: currentStack() }) ?? facadeSite();
  native.notify(JSON.stringify({ needsBrowser: { what: what.slice(0, 300).toWellFormed(), site } }));
  throw fault('NEEDS_BROWSER', what);
}

/**
 * A thrown value as a job's record would give it.
 * @param {unknown} thrown
 */
export function describeError(thrown) {
  const { code, message, site } = failureOf(thrown);
  return { code, message: withSite(message, site), site };
}

/**
 * A non-strict async function, whose errors name `label` and a line of `source`.
 * @param {string} source
 * @param {string[]} parameterNames
 * @param {string} label
 * @returns {(...values: any[]) => Promise<any>}
 */
export function compileBody(source, parameterNames, label) {
  // The inner function leaves the body free to declare a variable with a parameter's name.
  const code = `((${parameterNames.join()}) => async function () {${source}\n})`;
  const bind = native.evaluate(code.toWellFormed(), label.toWellFormed());
  return (...values) => bind(...values)();
}

/**
 * @param {Uint8Array} bytes
 * @returns {string}
 */
export function toBase64(bytes) {
  return /** @type {any} */ (bytes).toBase64();
}

/**
 * @param {string} text
 */
export const fromBase64 = text => asBuffer(/** @type {any} */ (Uint8Array).fromBase64(text));

/** @type {object | undefined} */
let bufferPrototype;

/**
 * All bytes that a script is handed are Buffers.
 * @param {Uint8Array} bytes that nothing else refers to
 * @returns {Uint8Array}
 */
export function asBuffer(bytes) {
  return Object.setPrototypeOf(bytes, (bufferPrototype ??= native.require('node/buffer.js').Buffer.prototype));
}
