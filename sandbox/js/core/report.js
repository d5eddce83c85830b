// Says what a script is waiting for.
import { callSites, inFlight, timers } from './calls.js';
import { siteOf, withSite } from './errors.js';
import { unhandledFailure } from './job.js';
import native from './native.js';

const NAMED_AT_MOST = 3;
const LONGEST_SUBJECT = 200;

/** Calls that the job waits for by itself. */
const isAwaitedAnyway = (/** @type {string} */ op) => op === 'enqueue' || op.startsWith('fs.');

/** @param {import('./calls.js').Call} call */
function describe({ op, subject }) {
  const about = typeof subject === 'string' ? subject.slice(0, LONGEST_SUBJECT) : '';
  if (/^(dom|page|context)\./.test(op)) return about || 'the page';
  return `${isAwaitedAnyway(op) ? '' : 'sys.'}${op}${about && ` for ${about}`}`;
}

/** @param {import('./calls.js').Call[]} calls */
function list(calls) {
  // A façade's later calls are made with no script on the stack.
  const facadeSite = [...callSites].map(siteOf).findLast(Boolean);
  const waits =
    calls.length > 0 ? calls.map(call => ({ what: describe(call), stack: call.stack })) : [...timers.values()].filter(timer => !timer.isIdle);
  const named = waits.slice(0, NAMED_AT_MOST).map(wait => withSite(wait.what, siteOf(wait) ?? facadeSite));
  if (waits.length > NAMED_AT_MOST) named.unshift(`${waits.length} things, among them ${named.shift()}`);
  if (named.length === 0 && facadeSite) named.push(withSite('the page', facadeSite));
  return named.join(', ').toWellFormed();
}

/** Completes "the script was …". */
export function activity() {
  const waits = list([...inFlight.values()].filter(call => call.op !== 'step.deadline' && call.op !== 'test.snapshot'));
  if (!waits) return undefined;
  const failure = unhandledFailure();
  return `waiting for ${waits}${failure ? `; before that, ${withSite(failure.message, failure.site)}` : ''}`;
}

export function warnOfUnfinishedWork() {
  const waits = list([...inFlight.values()].filter(call => !isAwaitedAnyway(call.op)));
  if (waits) native.print('warn', `the script ended with no return, which cancels ${waits}; is an await missing?`);
}
