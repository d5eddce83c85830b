// Calls to the supervisor, and everything else that a script can be waiting for.
import { currentStack, fault, siteOf } from './errors.js';
import { limits } from './facts.js';
import { engine } from './job.js';
import native from './native.js';

/**
 * @typedef {object} Call
 * @property {string} op
 * @property {string | undefined} params JSON text, until the call is sent or abandoned
 * @property {unknown} subject what the call is about, for a timeout's message
 * @property {string | undefined} stack
 * @property {(value: any) => void} resolve
 * @property {(error: unknown) => void} reject
 * @property {number} id 0 until the call is sent
 */

/** For these, the supervisor gives the html engine the document, and the guest does the rest. */
const IN_DOCUMENT = ['dom.call', 'dom.evaluate', 'eval', 'waitFor'];

/** @type {Map<number, Call>} */
export const inFlight = new Map();

/**
 * Calls that wait their turn, oldest first.
 * @type {Set<Call>}
 */
const queued = new Set();

/** @type {Map<number, {fire: () => void, what: string, stack: string | undefined, isIdle?: boolean}>} */
export const timers = new Map();

/** @type {Set<(event: any) => void>} */
export const pageListeners = new Set();

/**
 * Where the script called each façade that has not answered yet.
 * @type {Set<{stack: string | undefined}>}
 */
export const callSites = new Set();

/**
 * Asks the supervisor. The promise rejects with an Error that has a `code`.
 * @param {string} op
 * @param {any} [params]
 * @param {{abandonOn?: Promise<unknown>}} [options] the call is given up when `abandonOn` settles
 * @returns {Promise<any>}
 */
export function syscall(op, params, options) {
  const { promise, resolve, reject } = Promise.withResolvers();
  /** @type {Call} */
  const call = { op, params: undefined, subject: undefined, stack: currentStack(), resolve, reject, id: 0 };
  try {
    call.params = native.toJson(params, `the parameters of ${op}`) ?? 'null';
    call.subject = params?.what ?? params?.selector ?? params?.url;
  } catch (/** @type {any} */ error) {
    reject(error?.code ? error : fault('BAD_INPUT', `the parameters of ${op} are not JSON data: ${error?.message}`));
    return promise;
  }
  if (inFlight.size < limits.calls_in_flight || inFlight.size === 0) send(call);
  else queued.add(call);
  if (options?.abandonOn) {
    const giveUp = () => abandon(call, promise);
    options.abandonOn.then(giveUp, giveUp);
  }
  if (engine !== 'html' || !IN_DOCUMENT.includes(op)) return promise;
  return promise.then(shown => native.require('html/index.js').answer(op, params, shown, call.stack));
}

/**
 * As `syscall`, but it blocks the script.
 * @param {string} op
 * @param {object} params
 */
export function syscallSync(op, params) {
  return native.callAndWait(op, native.toJson(params, `the parameters of ${op}`) ?? 'null', siteOf({ stack: currentStack() }));
}

/** A façade's later calls have no script on the stack. While façades of several lines wait, the line is not known. */
export function facadeSite() {
  let found;
  for (const holder of callSites) {
    const site = siteOf(holder);
    if (found && site && site !== found) return undefined;
    found ??= site;
  }
  return found;
}

/** @param {Call} call */
function send(call) {
  try {
    call.id = native.call(call.op, /** @type {string} */ (call.params), siteOf(call) ?? facadeSite());
    inFlight.set(call.id, call);
  } catch (/** @type {any} */ error) {
    fail(call, error?.code ?? 'SYS_FAILED', error?.message);
  }
  call.params = undefined;
}

/**
 * @param {Call} call
 * @param {Promise<unknown>} promise
 */
function abandon(call, promise) {
  // Nobody need be listening to a call that was given up.
  promise.catch(() => {});
  if (queued.delete(call)) fail(call, 'SYS_ABORTED', `${call.op} was abandoned before it was sent`);
  else if (inFlight.has(call.id)) native.abandon(call.id);
}

/**
 * @param {Call} call
 * @param {string} code
 * @param {string} message
 * @param {string} [reason]
 */
function fail(call, code, message, reason) {
  const error = Object.assign(fault(code, message), reason && { reason });
  error.stack = call.stack;
  call.reject(error);
}

/**
 * Takes an answered call off the books, and gives its place to the next.
 * @param {number} id
 */
function take(id) {
  const call = inFlight.get(id);
  if (!inFlight.delete(id) || queued.size === 0) return call;
  const taken = inFlight.size;
  for (const next of queued) {
    queued.delete(next);
    send(next);
    if (inFlight.size > taken) break;
  }
  return call;
}

/**
 * @param {number} id
 * @param {any} value
 */
export function resolve(id, value) {
  const call = take(id);
  if (call?.op === 'fetch') completeFetched(value);
  if (call?.op === 'fetch' || call?.op.startsWith('tabs.')) {
    for (const described of [value].flat()) if (described?.loadId) native.require('core/reads.js').watchReads(described);
  }
  call?.resolve(value);
}

/** The latest fetches, so that `DOMParser` can tell where a text came from. */
export const recentFetches = /** @type {{ text: string, url: string, charset: string }[]} */ ([]);
const RECENT_FETCHES = 64;
const RECENT_CHARS = 8 << 20;

/** @param {Record<string, any>} fetched */
function completeFetched(fetched) {
  const { text, url, charset, textError } = fetched;
  // A script that returns the whole response must not store its cookies by that.
  if (fetched.setCookies) Object.defineProperty(fetched, 'setCookies', { enumerable: false });
  if (fetched.base64 === null) deriveBase64(fetched, text);
  if (text) {
    let chars = 0;
    recentFetches.unshift({ text, url, charset });
    const excess = recentFetches.findIndex((it, at) => (chars += it.text.length) > RECENT_CHARS && at > 0);
    recentFetches.splice(excess < 0 ? RECENT_FETCHES : excess);
  }
  if (!textError) return;
  delete fetched.textError;
  Object.defineProperty(fetched, 'text', {
    get() {
      throw fault(textError[0], textError[1]);
    },
    configurable: true,
  });
}

/**
 * The supervisor sends a UTF-8 body once, as text, since few scripts read both forms.
 * @param {object} fetched
 * @param {string} text
 */
function deriveBase64(fetched, text) {
  /** @type {unknown} */
  let base64;
  Object.defineProperty(fetched, 'base64', {
    get: () => (base64 ??= native.require('web/native-text.js').default.encode(text).toBase64()),
    set(value) {
      base64 = value;
    },
  });
}

/**
 * @param {number} id
 * @param {string} code
 * @param {string} message
 * @param {string} [reason]
 */
export function reject(id, code, message, reason) {
  const call = take(id);
  if (call) fail(call, code, message, reason);
}
