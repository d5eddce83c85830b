// Running the tests of one job, with their hooks and fixtures.

import { fs } from '../core/fs.js';
import native from '../core/native.js';
import { waitingMatchers } from '../expect/index.js';
import { pause } from '../page/deadline.js';
import { callbackErrors } from '../page/emitter.js';
import { settings } from '../page/settings.js';
import { contexts } from './browser.js';
import { Fixtures, define, last, namesOf } from './fixtures.js';
import { TestInfo, running } from './info.js';
import { pending } from './snapshots.js';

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

/** @param {Entry} test */
export const isSkipped = test =>
  test.path.some(({ annotations }) => annotations.some(({ type }) => type === 'skip' || type === 'fixme'));

export class Group {
  /** The suites whose `beforeAll` has run, the outermost first. @type {Entry[]} */
  #entered = [];
  /** Suites whose `beforeAll` failed or skipped. @type {Set<Entry>} */
  #abandoned = new Set();
  #shared;
  #setting;
  #job;

  /** @param {import('./config.js').Setting} setting @param {any} job */
  constructor(setting, job) {
    this.#setting = setting;
    this.#job = job;
    this.#shared = new Fixtures({ ...setting, workerIndex: job.number, parallelIndex: job.number });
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
      if (kind === 'beforeAll' && info.status !== 'passed') return void this.#abandoned.add(suite);
    }
  }

  /** @param {TestInfo} info */
  async #photograph(info) {
    const pages = [...contexts]
      .flatMap(context => context.pages())
      .filter(page => page.mainFrame().url() !== 'about:blank');
    for (const page of pages.slice(-3)) {
      const path = info.outputPath(`failure-${info.attachments.length}.png`);
      const bytes = await page.screenshot({ timeout: SCREENSHOT_MS }).catch(() => undefined);
      if (!bytes) continue;
      await fs.writeFile(path, bytes);
      info.attachments.push({ name: 'screenshot', path, contentType: 'image/png' });
    }
  }

  /** @param {Entry} test @param {TestInfo} info */
  async #runBody(test, info) {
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
      await Promise.all(pending.splice(0));
    });
    blameForStrayErrors(info);
    if (info.errors.length && info.status !== info.expectedStatus) await this.#photograph(info);
    const after = hasBegun ? suites.toReversed().flatMap(({ hooks }) => hooks.afterEach) : [];
    await info._within(async () => {
      for (const { body, layers } of after) await call(body, layers).catch(error => info._fail(error));
      // A matcher that nothing awaited fails when its page is closed.
      last.isRunning &&= waitingMatchers.count === 0;
      await fixtures.tearDown(error => info._fail(error));
      for (let turns = 0; waitingMatchers.count > 0 && turns < LAST_TURNS; turns++) await pause(LAST_TURN_MS);
    });
    blameForStrayErrors(info);
  }

  /** @param {Entry} test @param {number} number @param {Entry[]} later The tests that are still to run. */
  async run(test, number, later) {
    const info = new TestInfo(test, this.#setting, this.#job, number);
    const isLeftOut = (/** @type {Entry} */ other) =>
      isSkipped(other) || other.path.some(suite => this.#abandoned.has(suite));
    if (isLeftOut(test))
      return {
        number,
        status: 'skipped',
        reason: info.annotations.find(({ description }) => description)?.description,
      };
    running.info = info;
    settings.usualTimeout = () => info._timeLeft;
    for (const { type } of [...info.annotations]) if (type === 'fail' || type === 'slow') info[type]();
    for (const suite of test.path.slice(this.#entered.length, -1)) {
      this.#entered.push(suite);
      await this.#runOnce(suite, 'beforeAll', info);
      if (info.status !== 'passed') break;
    }
    last.isRunning = later.length === 0;
    if (info.status === 'passed') await this.#runBody(test, info);

    // What we lack says nothing of the site.
    const isLacking = () => info.errors.some(({ code }) => code === 'UNSUPPORTED');
    const isAsExpected = () => info.status === info.expectedStatus && !isLacking();
    const serial = test.path.find(({ settings }) => settings.mode === 'serial');
    if (serial && !isAsExpected()) this.#abandoned.add(serial);
    const next = later.find(other => !isLeftOut(other));
    // After a failure, the next test starts from hooks that have run afresh.
    while (this.#entered.length && !(isAsExpected() && next?.path.includes(this.#entered[this.#entered.length - 1]))) {
      await this.#runOnce(/** @type {Entry} */ (this.#entered.pop()), 'afterAll', info);
    }
    if (!next) await info._within(() => this.#shared.tearDown(error => info._fail(error)));
    running.info = undefined;

    const errors =
      info.status === 'passed' && !isAsExpected()
        ? [{ code: 'TEST_FAILED', message: 'It was expected to fail, and passed.', sites: [] }]
        : info.errors;
    const status = info.status === 'skipped' ? 'skipped' : isAsExpected() ? 'passed' : 'failed';
    const reason = info.annotations.findLast(({ description }) => description)?.description;
    return {
      number,
      status,
      reason,
      durationMs: info.duration,
      errors: status === 'failed' ? errors.slice(0, 20) : [],
      attachments: info.attachments,
    };
  }
}
