// What the worker's event loop calls. With its imports, this is all that runs for a script that touches no global.
import { callSites, inFlight, pageListeners, timers } from './calls.js';
import { installGlobals } from './globals.js';
import { finishIfDone, lingering, mainModule, resultJson, start, unhandledFailure, variables } from './job.js';
import native from './native.js';

export { reject, resolve } from './calls.js';
export { siteOf } from './errors.js';
export { fail } from './job.js';

const ENTRY = 'user:entry';
const NO_RETURN = Symbol();

installGlobals();

/**
 * @param {Record<string, any>} input
 * @param {Record<string, string>} secrets
 * @param {Record<string, string>} env
 * @param {unknown} service a step service's definition
 * @param {string | undefined} openUrl what the default tab shows, where that is not `input.url`
 * @param {string} engine
 */
export function begin(input, secrets, env, service, openUrl, engine) {
  Object.assign(variables, env, secrets);
  Object.assign(globalThis, { input, secrets: Object.freeze(secrets) });
  const run = service === undefined ? runScript : () => native.require('core/service.js').run(service, input);
  void start(input, openUrl ?? input.url, engine, run);
}

async function runScript() {
  const entry = await import(ENTRY);
  const result = await (entry.__body ? runBody(entry.__body) : runModule(entry));
  return { result: resultJson(result) };
}

/** @param {(module: object, exports: object, end: symbol) => () => Promise<unknown>} body */
async function runBody(body) {
  const returned = await body(mainModule, mainModule.exports, NO_RETURN)();
  if (returned !== NO_RETURN) return returned;
  const { exports } = mainModule;
  const main = [exports, exports?.default, exports?.main].find(value => typeof value === 'function');
  if (main) return callMain(main, exports);
  await endWithoutResult();
  return exports;
}

/** @param {Record<string, any>} exports */
async function runModule(exports) {
  const main = [exports.default, exports.main].find(value => typeof value === 'function');
  if (main) return callMain(main);
  await endWithoutResult();
  return 'default' in exports ? exports.default : { ...exports };
}

/** A function that has a parameter gets the globals, to take apart as a test does its fixtures. @param {Function} main @param {unknown} [owner] */
function callMain(main, owner) {
  return main.length > 0 ? main.call(owner, native.require('core/fixtures.js').fixtures) : main.call(owner);
}

const isBusy = () => inFlight.size > 0 || timers.values().some(timer => !timer.isIdle);

/** The usual cause of unfinished work is a `main()` that nothing awaits. */
function endWithoutResult() {
  if (lingering.isWanted) return new Promise(end => (lingering.end = () => end(undefined)));
  if (isBusy() || callSites.size > 0) native.require('core/report.js').warnOfUnfinishedWork();
}

/** No promise job is left, so only a reply, an event or a timer can make the script go on. */
export function idle() {
  if (lingering.end && !isBusy()) {
    lingering.end();
    lingering.end = undefined;
    return;
  }
  if (finishIfDone() || inFlight.size + timers.size + pageListeners.size > 0) return;
  const message = 'the script awaits a promise that can never settle: no call or timer is left to settle it';
  native.finish({ failure: unhandledFailure() ?? { code: 'SCRIPT_ERROR', message } });
}

/** @param {number} id */
export function fire(id) {
  timers.get(id)?.fire();
}

/** @param {unknown} event */
export function dispatch(event) {
  for (const listener of [...pageListeners]) listener(event);
}

/** Completes "the script was …" for a job that has run out of time. */
export function activity() {
  return native.require('core/report.js').activity();
}
