// The global `expect`, as in Playwright's test runner.

import { checkArity, strict } from '../core/arguments.js';
import { atCallSite, beforeFinish, fault } from '../core/supervisor.js';
import { check, checkOptions, defined, lackingMembers } from '../page/arguments.js';
import { unlessAborted } from '../page/deadline.js';
import { settings } from '../page/settings.js';
import { asStep } from '../page/steps.js';
import { PATTERNS, equals } from './equality.js';
import { print } from './print.js';
import { retry } from './retry.js';
import { VALUE_MATCHERS, isExpectedError, passOnLack } from './values.js';
import { WEB_MATCHERS } from './web.js';

/** @typedef {import('./values.js').Verdict} Verdict */
/** @typedef {import('../page/arguments.js').Options} Options */
/** @typedef {(this: any, received: any, ...args: any[]) => Verdict | Promise<Verdict>} Matcher */
/** @typedef {{ message?: string, soft?: boolean, timeout?: number }} Configuration */
/**
 * @typedef {Configuration & { subject: any, isNot?: boolean, promise?: 'resolves' | 'rejects', poll?: Options }} Claim
 */

/** Those of pages and locators that have no verdict yet. */
export const waitingMatchers = { count: 0 };

/** @type {Record<string, string>} */
const HINTS = { toBe: ' // Object.is equality', toEqual: ' // deep equality', toStrictEqual: ' // deep equality', toContain: ' // indexOf' };

/** @param {number} timeout */
const predicateLog = timeout => `\n\nCall Log:\n- Timeout ${timeout}ms exceeded while waiting on the predicate`;

const INTERVALS = [100, 250, 500, 1000];

/** @type {Record<string, import('../page/arguments.js').Kind>} */
const RETRYING = { timeout: 'milliseconds', intervals: 'array' };

/**
 * The failures of `expect.soft` so far. They fail the job when the script ends.
 * @type {Error[]}
 */
export const softFailures = [];

beforeFinish(() => {
  const [first, ...others] = softFailures;
  if (!first) return;
  if (others.length)
    first.message = [
      `${softFailures.length} soft expectations failed.`,
      ...softFailures.slice(0, 20).map(({ message }) => message),
    ].join('\n\n');
  throw first;
});

/** For the messages of a script's own matchers. */
const utils = {
  stringify: print,
  printExpected: print,
  printReceived: print,
  EXPECTED_COLOR: String,
  RECEIVED_COLOR: String,
  /** @param {unknown} expected @param {unknown} received */
  diff: (expected, received) => `Expected: ${print(expected)}\nReceived: ${print(received)}`,
  /**
   * @param {string} name
   * @param {string} received
   * @param {string} expected
   * @param {Options} [options]
   */
  matcherHint: (name, received = 'received', expected = 'expected', options) =>
    `expect(${received}).${options?.isNot ? 'not.' : ''}${name}(${expected})`,
};

/**
 * @param {Claim} claim
 * @param {string} name
 * @param {Verdict} verdict
 * @param {unknown} value
 */
function failure({ subject, isNot, promise, message: note }, name, verdict, value) {
  const { expected, received = () => print(value), detail, message, kind, timeout, isMissing } = verdict;
  const what = subject?._isLocator ? 'locator' : subject?._isPage ? 'page' : subject?._isApiResponse ? 'response' : 'received';
  const isWeb = Object.hasOwn(WEB_MATCHERS, name);
  const called = `${name}(${expected && !(isWeb && name.startsWith('toBe')) ? 'expected' : ''})`;
  const call = [`expect(${what})`, promise, isNot && 'not', called].filter(Boolean).join('.') + (isWeb ? ' failed' : (HINTS[name] ?? ''));
  // The labels and their spaces are Playwright's, as tests look for them.
  const gap = kind || isMissing ? ' ' : '  ';
  const lines = [
    subject?._isLocator && isWeb && `Locator:${gap}${subject}`,
    expected && `Expected${kind ? ` ${kind}` : ''}: ${isNot ? 'not ' : ''}${expected()}`,
    !isMissing && `${kind ? 'Received string:'.padEnd(`Expected ${kind}:`.length) : 'Received:'} ${received()}`,
    timeout !== undefined && `Timeout:${gap}${timeout}ms`,
    isMissing && 'Error: element(s) not found',
    verdict.nearest,
    detail?.(),
  ];
  const text = message ? (typeof message === 'function' ? message() : message) : `${call}\n\n${lines.filter(Boolean).join('\n')}`;
  return fault('EXPECT_FAILED', note ? `${note}\n\n${text}` : text);
}

/**
 * @param {Claim} claim
 * @param {string} name
 * @param {Matcher} matcher
 * @param {unknown[]} args
 */
function assert(claim, name, matcher, args) {
  const { subject, isNot = false, promise, poll, soft, timeout = settings.expectTimeout } = claim;
  /** @param {unknown} value */
  const judge = value => matcher.call({ isNot, promise: promise ?? '', timeout, equals, utils }, value, ...args);
  /** @param {Verdict} verdict @param {unknown} value */
  const conclude = (verdict, value) => {
    if (check(`the "pass" that ${name} gives`, verdict?.pass, 'boolean') === isNot)
      throw failure(claim, name, verdict, value);
  };
  /** @param {any} error */
  const report = error => {
    if (!soft || error?.code !== 'EXPECT_FAILED') throw error;
    softFailures.push(error);
  };

  async function onceSettled() {
    const [outcome] = await Promise.allSettled([typeof subject === 'function' ? subject() : subject]);
    const value = outcome.status === 'fulfilled' ? outcome.value : outcome.reason;
    if (outcome.status === 'rejected') passOnLack(value);
    if ((outcome.status === 'fulfilled') !== (promise === 'resolves')) {
      throw failure(
        claim,
        name,
        { pass: false, received: () => `a promise that was ${outcome.status} with ${print(value)}` },
        value,
      );
    }
    conclude(
      promise === 'rejects' && name.startsWith('toThrow') ? isExpectedError(value, args[0]) : await judge(value),
      value,
    );
  }

  /** @param {Options} options */
  async function polled({ timeout: limit = timeout, intervals = INTERVALS }) {
    /** @type {any} */
    let last = failure(
      claim,
      name,
      { pass: false, received: () => 'nothing: the function had not returned' },
      undefined,
    );
    const { met } = await retry(limit, intervals, async () => {
      const value = await subject();
      try {
        conclude(await judge(value), value);
        return true;
      } catch (error) {
        last = error;
        return false;
      }
    });
    if (!met) throw fault('EXPECT_FAILED', last.message + predicateLog(limit));
  }

  if (poll) return atCallSite(() => polled(poll)).catch(report);
  if (promise) return atCallSite(onceSettled).catch(report);
  if (Object.hasOwn(WEB_MATCHERS, name) || name === 'toHaveScreenshot') {
    waitingMatchers.count++;
    const page = subject?._isPage ? subject : subject?._isLocator ? subject.page() : undefined;
    const describe = () => `expect(${subject._isPage ? 'page' : subject}).${isNot ? 'not.' : ''}${name}(${args.map(print).join(', ')})`;
    const awaited = async () => conclude(await judge(subject), subject);
    const judged = asStep(page, describe, () => atCallSite(() => unlessAborted(/** @type {any} */ (args.at(-1))?.signal, awaited)));
    return judged.catch(report).finally(() => waitingMatchers.count--);
  }
  const verdict = judge(subject);
  if (verdict instanceof Promise) return atCallSite(async () => conclude(await verdict, subject)).catch(report);
  try {
    return conclude(verdict, subject);
  } catch (error) {
    return report(error);
  }
}

/**
 * @this {{ isNot: boolean }}
 * @param {Function} callback
 * @param {Options} [options]
 * @returns {Promise<Verdict>}
 */
async function toPass(callback, options) {
  check('the received value', callback, 'function');
  const { timeout = 0, intervals = INTERVALS } = { ...settings.toPass, ...defined(checkOptions(options, RETRYING)) };
  let last = 'the function had not returned';
  const { met } = await retry(timeout, intervals, async () => {
    try {
      await callback();
      last = 'the function did not throw';
      return !this.isNot;
    } catch (error) {
      passOnLack(error);
      last = error instanceof Error ? error.message : print(error);
      return this.isNot;
    }
  });
  return { pass: met !== this.isNot, message: last + predicateLog(timeout) };
}

/** What `expect(value)` gives has these members. */
const members = Object.create(lackingMembers('expect(…)'));

/** @param {Claim} claim */
const expectation = claim => Object.assign(Object.create(members), { _claim: claim });

for (const [name, change] of Object.entries({
  not: { isNot: true },
  resolves: { promise: 'resolves' },
  rejects: { promise: 'rejects' },
})) {
  Object.defineProperty(members, name, {
    get() {
      return expectation({ ...this._claim, ...change });
    },
  });
}

/**
 * @param {Record<string, Matcher>} matchers
 * @param {boolean} [areBuiltIn] A script's own matchers take what they like.
 */
function addMatchers(matchers, areBuiltIn) {
  for (const [name, matcher] of Object.entries(matchers)) {
    check(`the matcher ${name}`, matcher, 'function');
    // Of ours, only toHaveProperty has a rest parameter, to tell a missing value from undefined.
    const count = areBuiltIn ? matcher.length - (name === 'toHaveProperty' ? 0 : 1) : Infinity;
    members[name] = function (/** @type {unknown[]} */ ...args) {
      return assert(this._claim, name, matcher, checkArity(args, count, name));
    };
  }
}

addMatchers({ ...VALUE_MATCHERS, ...WEB_MATCHERS, toPass }, true);

/** @param {boolean} isNot */
const patterns = isNot =>
  Object.fromEntries(
    Object.entries(PATTERNS).map(([name, test]) => [
      name,
      strict(
        `expect.${name}`,
        (/** @type {unknown[]} */ ...args) => ({
          asymmetricMatch: (/** @type {unknown} */ received) => test(received, ...args) !== isNot,
          toString: () => `expect.${isNot ? 'not.' : ''}${name}(${args.map(print).join(', ')})`,
        }),
        test.length - 1,
      ),
    ]),
  );

/** @param {string | Options} [given] @returns {Options} */
const withMessage = given => (typeof given === 'string' ? { message: given } : (given ?? {}));

/** @param {Configuration} configuration @returns {any} */
function configured(configuration) {
  /** @param {unknown} subject @param {string | Options} [message] */
  const begin = (subject, message) =>
    expectation({ ...configuration, ...checkOptions(withMessage(message), { message: 'string' }), subject });
  const expect = strict('expect', begin);
  Object.assign(expect, patterns(false), {
    not: patterns(true),
    /** @param {unknown} subject @param {string | Options} [options] */
    poll(subject, options) {
      const { message = configuration.message, ...poll } = checkOptions(withMessage(options), {
        ...RETRYING,
        message: 'string',
      });
      return expectation({
        ...configuration,
        message,
        poll,
        subject: check('the argument of expect.poll', subject, 'function'),
      });
    },
    /** @param {Options} options */
    configure: options =>
      configured({ ...configuration, ...checkOptions(options, { timeout: 'milliseconds', message: 'string', soft: 'boolean' }) }),
    /** @param {Record<string, Matcher>} matchers */
    extend(matchers) {
      addMatchers(check('matchers', matchers, 'object'));
      return expect;
    },
  });
  for (const name of ['poll', 'configure', 'extend']) {
    Reflect.set(expect, name, strict(`expect.${name}`, Reflect.get(expect, name)));
  }
  /** @type {unknown} */
  let soft;
  Object.defineProperty(expect, 'soft', { get: () => (soft ??= configured({ ...configuration, soft: true })) });
  return Object.setPrototypeOf(expect, lackingMembers('expect', Function.prototype));
}

export const expect = configured({});
