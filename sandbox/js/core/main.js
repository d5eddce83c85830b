// What the worker's event loop calls. With its imports, this is all that runs for a script that touches no global.
import { callSites, inFlight, pageListeners, timers } from './calls.js';
import { installGlobals } from './globals.js';
import { finishIfDone, resultJson, start, unhandledFailure } from './job.js';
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
 * @param {unknown} service a step service's definition
 * @param {string | undefined} openUrl what the default tab shows, where that is not `input.url`
 * @param {string} engine
 */
export function begin(input, secrets, service, openUrl, engine) {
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
  /** @type {{exports: any}} */
  const module = { exports: {} };
  const returned = await body(module, module.exports, NO_RETURN)();
  if (returned !== NO_RETURN) return returned;
  const { exports } = module;
  if (typeof exports === 'function') return exports();
  if (typeof exports?.default === 'function') return exports.default();
  if (typeof exports?.main === 'function') return exports.main();
  warnIfBusy();
  return exports;
}

/** @param {Record<string, any>} exports */
function runModule(exports) {
  const main = [exports.default, exports.main].find(value => typeof value === 'function');
  if (main) return main();
  warnIfBusy();
  return 'default' in exports ? exports.default : { ...exports };
}

/** The usual cause is a `main()` that nothing awaits. */
function warnIfBusy() {
  if (inFlight.size + timers.size + callSites.size > 0) native.require('core/report.js').warnOfUnfinishedWork();
}

/** No promise job is left, so only a reply, an event or a timer can make the script go on. */
export function idle() {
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
