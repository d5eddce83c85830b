// `toHaveScreenshot` and `toMatchSnapshot`. Baselines come in under /context, and new ones go out under /artifacts.

import { fs } from '../core/fs.js';
import { softFailures } from '../expect/index.js';
import { fault } from '../core/supervisor.js';
import { badInput } from '../page/arguments.js';
import { Deadline, pause } from '../page/deadline.js';
import { bytesOf, textOf } from '../page/files.js';
import { fileSafe, running } from './info.js';
import pictures from './native-pictures.js';

/** @typedef {import('../page/arguments.js').Options} Options */
/** @typedef {import('./info.js').TestInfo} TestInfo */

const PAUSES_MS = [0, 100, 250, 500, 1000];

/** @param {Uint8Array} one @param {Uint8Array | undefined} other */
const areSame = (one, other) => one.length === other?.length && one.every((byte, at) => byte === other[at]);

/** Each run of ASCII that is no letter, digit or hyphen becomes a hyphen. @param {string} text */
const plain = text => text.replace(/[^a-zA-Z\d\u0080-\uffff-]+/g, '-');

/** A long title keeps its ends, around a hash of the whole. @param {string} title */
const shortened = title =>
  title.length > 100 ? `${title.slice(0, 46)}-${pictures.sha1(title.toWellFormed()).slice(0, 5)}-${title.slice(-47)}` : title;

/** The baseline that a matcher's arguments name, at the path that Playwright would give it. */
class Baseline {
  /** @param {string} matcher @param {any[]} given @param {string} ending */
  constructor(matcher, given, ending) {
    const isNamed = typeof given[0] === 'string' || Array.isArray(given[0]);
    const info = (this.info = running.require(matcher));
    const { name = isNamed ? given[0] : undefined, ...options } = given[isNamed ? 1 : 0] ?? {};
    /** @type {Options} */
    this.options = { ...info.project.expect[matcher], ...options };
    const whole = name ? [name].flat().join('/') : `${shortened([...info.titlePath.slice(1), ++info._pictures].join(' '))}.${ending}`;
    const [, stem, own] = /^(.+?)(?:\.([^./]+))?$/s.exec(whole) ?? [];
    if (Array.isArray(name) && stem.split('/').some(part => ['', '.', '..'].includes(part)))
      throw badInput(`the baseline "${whole}" is not inside its spec's folder of snapshots; give plain names`);
    const parts = [Array.isArray(name) ? stem : plain(stem), plain(info.project.name), fileSafe(info._site ?? '')];
    this.name = parts.filter(Boolean).join('-');
    this.ending = own;
    this.path = `${info.file}-snapshots/${this.name}-linux${own ? `.${own}` : ''}`;
  }

  /** @returns {Promise<Uint8Array | undefined>} */
  read = async () => ((await fs.exists(`/context/${this.path}`)) ? fs.readBytes(`/context/${this.path}`) : undefined);

  /** @param {Uint8Array} expected @param {Uint8Array} actual @returns {{ problem?: string, difference?: Uint8Array }} */
  compare(expected, actual) {
    if (areSame(expected, actual)) return {};
    if (this.ending !== 'png')
      return {
        problem: `Expected: ${JSON.stringify(textOf(expected).slice(0, 2000))}\nReceived: ${JSON.stringify(textOf(actual).slice(0, 2000))}`,
      };
    const { threshold = 0.2, maxDiffPixels, maxDiffPixelRatio } = this.options;
    const { sizes, different, difference } = pictures.compare(expected, actual, threshold);
    if (different === undefined)
      return {
        problem: `Expected a picture of ${sizes[0].join(' by ')}, and received one of ${sizes[1].join(' by ')}.`,
      };
    const area = sizes[0][0] * sizes[0][1];
    const allowed = Math.min(
      maxDiffPixels ?? Infinity,
      maxDiffPixelRatio === undefined ? Infinity : maxDiffPixelRatio * area,
    );
    const problem = `${different} pixels (${((100 * different) / area).toFixed(2)}% of all) are different.`;
    return different > (allowed === Infinity ? 0 : allowed) ? { problem, difference } : {};
  }

  /** @param {Uint8Array | undefined} expected @param {Uint8Array} actual @param {boolean} isNot */
  async judge(expected, actual, isNot) {
    const { problem, difference } = expected
      ? this.compare(expected, actual)
      : { problem: 'there is no baseline', difference: undefined };
    if (isNot)
      return {
        pass: !expected || !problem,
        message: `Expected a difference from ${this.path}, which ${expected ? 'is the same' : 'does not exist'}.`,
      };
    if (!problem) return { pass: true };
    const { updatesSnapshots } = this.info._setting;
    if (!expected || updatesSnapshots) {
      await fs.writeFile(`/artifacts/baselines/${this.path}`, actual);
      // The test goes on, so that one run writes all of its baselines.
      if (!updatesSnapshots)
        softFailures.push(
          fault('EXPECT_FAILED', `There was no baseline, so ${this.path} has been written. Look at it, and run again.`),
        );
      return { pass: true };
    }
    for (const [kind, bytes] of Object.entries({ expected, actual, difference })) {
      if (bytes)
        await this.info.attach(`${this.name} ${kind}`, {
          body: bytes,
          contentType: this.ending === 'png' ? 'image/png' : undefined,
        });
    }
    return {
      pass: false,
      message: `It does not match ${this.path}.\n${problem}\nIf it is right as it is, run with --update-snapshots.`,
    };
  }
}

export const SNAPSHOT_MATCHERS = {
  /** @this {{ isNot: boolean, timeout: number }} @param {any} subject @param {any[]} given */
  async toHaveScreenshot(subject, ...given) {
    const baseline = new Baseline('toHaveScreenshot', given, 'png');
    const { threshold, maxDiffPixels, maxDiffPixelRatio, timeout = this.timeout, ...options } = baseline.options;
    const [expected, deadline] = [await baseline.read(), new Deadline(timeout)];
    /** @type {Uint8Array | undefined} */
    let before;
    // A page is judged once two pictures in a row agree.
    for (let tries = 0; ; tries++) {
      const actual = await subject.screenshot({
        animations: 'disabled',
        ...options,
        timeout: Math.max(deadline.left, 1000),
      });
      const isSettled = before && !baseline.compare(before, actual).problem;
      if (isSettled || (!this.isNot && expected && !baseline.compare(expected, actual).problem))
        return baseline.judge(expected, actual, this.isNot);
      if (deadline.passed && before)
        return {
          pass: this.isNot,
          message: `The picture kept changing for ${timeout}ms; hide what moves with the option "mask".`,
        };
      before = actual;
      await pause(PAUSES_MS[Math.min(tries, PAUSES_MS.length - 1)]);
    }
  },

  /** It is not awaited, so its verdict comes at the test's end. @this {{ isNot: boolean }} @param {any} value @param {any[]} given */
  toMatchSnapshot(value, ...given) {
    const baseline = new Baseline('toMatchSnapshot', given, typeof value === 'string' ? 'txt' : 'png');
    const [actual, error] = [bytesOf('the received value', value), fault('EXPECT_FAILED', '')];
    const judging = baseline.read().then(expected => baseline.judge(expected, actual, this.isNot));
    pending.push(
      judging.then(({ pass, message }) => pass === this.isNot && softFailures.push(Object.assign(error, { message }))),
    );
    return { pass: !this.isNot };
  },
};

/** @type {Promise<unknown>[]} */
export const pending = [];
