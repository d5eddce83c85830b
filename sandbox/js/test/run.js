// Running the tests of one job, with their hooks and fixtures.

import native from '../core/native.js';
import { waitingMatchers } from '../expect/index.js';
import { missedVariables } from '../node/process.js';
import { pause } from '../page/deadline.js';
import { callbackErrors } from '../page/emitter.js';
import { settings } from '../page/settings.js';
import { tracing } from '../page/steps.js';
import { contexts, leftOver } from './browser.js';
import { Fixtures, define, last, namesOf } from './fixtures.js';
import { TestInfo, running } from './info.js';

/** @typedef {import('./declare.js').Entry} Entry */
/** @typedef {import('./declare.js').Hook} Hook */

const SCREENSHOT_MS = 2000;
/** How long a test's end waits for matchers that it did not await. */
const [LAST_TURNS, LAST_TURN_MS] = [100, 20];

/** Rejections that a test has already been failed for. */
const blamed = new Set();

/** @param {TestInfo} info */
function blameForStrayErrors(info) {
  for (const error of [...callbackErrors.splice(0), ...native.unhandled().filter(reason => !blamed.has(reason))]) {
    blamed.add(error);
    info._fail(error);
  }
}

/** An option that is a mode, or has one. @param {any} option @returns {string} */
const modeOf = option => option?.mode ?? option;

/** @param {string} mode @param {number} retry */
const isTraced = (mode, retry) =>
  ({ off: false, 'on-first-retry': retry === 1, 'retry-with-trace': retry === 1, 'on-all-retries': retry > 0, 'retain-on-first-failure': retry === 0 })[mode] ?? true;

/** What we lack says nothing of the site, so it is never an expected failure. @param {TestInfo} info */
function isAsExpected(info) {
  if (info.errors.some(({ code }) => code === 'UNSUPPORTED')) info.expectedStatus = 'passed';
  return info.status === info.expectedStatus;
}

export class Group {
  /** The suites whose `beforeAll` has run, the outermost first. @type {Entry[]} */
  #entered = [];
  /** Suites whose `beforeAll` failed or skipped, with the reason for a skip. @type {Map<Entry, string | undefined>} */
  #abandoned = new Map();
  #shared;
  #setting;
  #job;

  /** @param {import('./config.js').Setting} setting @param {any} job */
  constructor(setting, job) {
    this.#setting = setting;
    this.#job = job;
    this.#shared = new Fixtures({ config: setting.config, project: setting.project, workerIndex: job.workerIndex, parallelIndex: job.parallelIndex });
  }

  /** @param {import('./declare.js').Layer[]} layers @param {Entry} place */
  #pool(layers, place) {
    return define([...layers, ...place.path.flatMap(({ uses }) => uses)], this.#setting.project.use);
  }

  /** Each has its own time and its own fixtures. @param {Entry} suite @param {'beforeAll' | 'afterAll'} kind @param {TestInfo} info */
  async #runOnce(suite, kind, info) {
    const timeout = info.timeout;
    for (const { body, layers } of suite.hooks[kind]) {
      const [fixtures, pool] = [new Fixtures(info, this.#shared), this.#pool(layers, suite)];
      await info._within(async () => {
        const autos = [...pool.values()]
          .filter(({ auto, scope }) => auto && scope === 'worker')
          .map(({ name }) => name);
        await fixtures.get(['_options', ...autos], pool);
        await body(await fixtures.get(namesOf(body), pool), info);
      });
      await fixtures.tearDown(error => info._fail(error));
      info.timeout = timeout;
      if (kind === 'beforeAll' && info.status !== 'passed') return void this.#abandoned.set(suite, info.annotations.at(-1)?.description);
    }
  }

  /** @param {TestInfo} info @param {boolean | undefined} fullPage */
  async #photograph(info, fullPage) {
    const pages = [...contexts.difference(leftOver)]
      .flatMap(context => context.pages())
      .filter(page => page.mainFrame().url() !== 'about:blank' || page._hasContent);
    for (const page of pages.slice(-3)) {
      const body = await page.screenshot({ timeout: SCREENSHOT_MS, fullPage }).catch(() => undefined);
      if (body) info._attach('screenshot', { body, contentType: 'image/png' });
    }
  }

  /** @param {Entry} test @param {TestInfo} info @param {any} screenshot The option. */
  async #runBody(test, info, screenshot) {
    const suites = test.path.slice(0, -1);
    const [fixtures, pool] = [new Fixtures(info, this.#shared), this.#pool(test.layers, test)];
    /** @param {Function} body @param {import('./declare.js').Layer[]} layers */
    const call = async (body, layers = test.layers) =>
      body(
        await fixtures.get(
          namesOf(body),
          layers.every(layer => test.layers.includes(layer))
            ? pool
            : this.#pool([...new Set([...layers, ...test.layers])], test),
        ),
        info,
      );
    let hasBegun = false;
    await info._within(async () => {
      for (const { type, condition, description } of suites.flatMap(({ conditions }) => conditions))
        info[type](await call(condition), description);
      await fixtures.get(
        [...pool.values()].filter(({ auto }) => auto).map(({ name }) => name),
        pool,
      );
      hasBegun = true;
      for (const { body, layers } of suites.flatMap(({ hooks }) => hooks.beforeEach)) await call(body, layers);
      await call(/** @type {Function} */ (test.body));
    });
    blameForStrayErrors(info);
    const hasFailed = info.errors.length > 0 && !isAsExpected(info);
    if (modeOf(screenshot) === 'on' || (hasFailed && modeOf(screenshot) !== 'off')) await this.#photograph(info, screenshot.fullPage);
    const after = hasBegun ? suites.toReversed().flatMap(({ hooks }) => hooks.afterEach) : [];
    await info._within(async () => {
      for (const { body, layers } of after) await call(body, layers).catch(error => info._fail(error));
      // A matcher that nothing awaited fails when its page is closed.
      last.isRunning = (last.isRunning || !isAsExpected(info)) && waitingMatchers.count === 0;
      await fixtures.tearDown(error => info._fail(error));
      for (let turns = 0; waitingMatchers.count > 0 && turns < LAST_TURNS; turns++) await pause(LAST_TURN_MS);
    });
    blameForStrayErrors(info);
  }

  /** Skips on a condition that needs no test's fixtures, before any `beforeAll` runs. @param {Entry} test @param {TestInfo} info */
  async #skipEarly(test, info) {
    const [fixtures, pool] = [new Fixtures(info, this.#shared), this.#pool(test.layers, test)];
    for (const { type, condition, description } of test.path.flatMap(({ conditions }) => conditions)) {
      const names = namesOf(condition);
      if (['skip', 'fixme'].includes(type) && names.every(name => pool.get(name)?.scope === 'worker'))
        info[type](await condition(await fixtures.get(names, pool), info), description);
    }
    return fixtures.get(['screenshot', 'trace'], pool);
  }

  /** @param {Entry} test @param {{ number: number, retry: number }} asked @param {Entry[]} later The tests that are still to run. */
  async run(test, asked, later) {
    const [info, startTime] = [new TestInfo(test, this.#setting, this.#job, asked), new Date().toISOString()];
    const abandonedBy = (/** @type {Entry} */ other) => other.path.find(suite => this.#abandoned.has(suite));
    const skipping = abandonedBy(test);
    /** @type {Record<string, any>} */
    let options = {};
    running.info = info;
    missedVariables.clear();
    settings.usualTimeout = () => info._timeLeft;
    for (const { type } of [...info.annotations]) if (type === 'fail' || type === 'slow') info[type]();
    await info._within(async () => {
      if (skipping) info.skip(true, this.#abandoned.get(skipping));
      options = await this.#skipEarly(test, info);
    });
    const traced = info.status === 'passed' && isTraced(modeOf(options.trace), info.retry);
    tracing.test = traced ? test.titles().join(' › ') : undefined;
    for (const suite of test.path.slice(this.#entered.length, -1)) {
      if (info.status !== 'passed') break;
      this.#entered.push(suite);
      await this.#runOnce(suite, 'beforeAll', info);
    }
    last.isRunning = later.length === 0;
    const earlier = new Set(contexts);
    if (info.status === 'passed') await this.#runBody(test, info, options.screenshot);
    for (const context of contexts.difference(earlier)) leftOver.add(context);

    const next = later.find(other => !abandonedBy(other));
    while (this.#entered.length && !(isAsExpected(info) && next?.path.includes(this.#entered[this.#entered.length - 1]))) {
      await this.#runOnce(/** @type {Entry} */ (this.#entered.pop()), 'afterAll', info);
    }
    if (!next || !isAsExpected(info)) await info._within(() => this.#shared.tearDown(error => info._fail(error)));
    blameForStrayErrors(info);
    running.info = undefined;

    const isUnexpected = !isAsExpected(info);
    const errors = info.errors.length || !isUnexpected ? info.errors : [{ message: 'Expected to fail, but passed.', sites: [] }];
    /** @param {unknown} value */
    const text = value => (value === undefined ? value : String(value).slice(0, 2000).toWellFormed());
    return {
      ...{ status: info.status, expectedStatus: info.expectedStatus, isUnexpected, isFinal: info._isFinal },
      ...{ startTime, durationMs: info.duration, timeout: info.timeout },
      errors: errors.slice(0, 20),
      annotations: info.annotations.slice(0, 100).map(({ type, description }) => ({ type: `${type}`, description: text(description) })),
      attachments: info.attachments.filter(({ path }) => typeof path === 'string'),
      hasTrace: traced && (isUnexpected || !/^retain-on-(first-)?failure$/.test(modeOf(options.trace))),
      abandons: later.filter(abandonedBy).length,
      missed: [...missedVariables],
    };
  }
}
