// The matchers that compare with a file. New baselines go out under /artifacts, and the supervisor puts them in place.

import { fault } from '../core/supervisor.js';
import { softFailures } from '../expect/index.js';
import { WEB_MATCHERS } from '../expect/web.js';
import fs from '../node/fs.js';
import path from '../node/path.js';
import { badInput } from '../page/arguments.js';
import { Deadline, pause } from '../page/deadline.js';
import { bytesOf, textOf } from '../page/files.js';
import { baselinePath } from './baseline-path.js';
import { running } from './info.js';
import pictures from './native-pictures.js';

/** @typedef {import('../page/arguments.js').Options} Options */
/** @typedef {{ isNot: boolean, timeout: number }} Mood */

const PAUSES_MS = [0, 100, 250, 500, 1000];
const KINDS = /** @type {const} */ ({ toHaveScreenshot: 'screenshot', toMatchSnapshot: 'snapshot', toMatchAriaSnapshot: 'aria' });

/** @param {Uint8Array} one @param {Uint8Array} other */
const areSame = (one, other) => one.length === other.length && one.every((byte, at) => byte === other[at]);

/** The baseline that a matcher's arguments name. */
class Baseline {
  /** @param {keyof typeof KINDS} matcher @param {any[]} given @param {string} ending */
  constructor(matcher, given, ending) {
    const isNamed = typeof given[0] === 'string' || Array.isArray(given[0]);
    const info = (this.info = running.require(matcher));
    const { name = isNamed ? given[0] : undefined, ...options } = given[isNamed ? 1 : 0] ?? {};
    const { pathTemplate, ...configured } = info.project.expect[matcher] ?? {};
    /** @type {Options} */
    this.options = { ...configured, ...options };
    this.path = baselinePath(info, KINDS[matcher], name, ending);
    if (!this.path.startsWith('/project/')) throw badInput(`the baseline ${this.path} is outside the project; correct its template`);
    this.label = path.relative(info._root, this.path);
    this.stem = name ? path.parse([name].flat().join('-')).name : path.parse(this.path).name;
    /** @type {string} */
    this.mode = info.config.updateSnapshots;
    this.isIgnored = !!info.project.ignoreSnapshots;
    /** @type {Uint8Array | undefined} */
    this.expected = !this.isIgnored && fs.existsSync(this.path) ? fs.readFileSync(this.path) : undefined;
  }

  /** @param {Uint8Array} expected @param {Uint8Array} actual @returns {{ problem?: string, difference?: Uint8Array }} */
  compare(expected, actual) {
    if (areSame(expected, actual)) return {};
    if (!this.path.endsWith('.png')) {
      const [one, other] = [expected, actual].map(bytes => JSON.stringify(textOf(bytes).slice(0, 2000)));
      return { problem: `Expected: ${one}\nReceived: ${other}` };
    }
    const { threshold = 0.2, maxDiffPixels, maxDiffPixelRatio } = this.options;
    const { sizes, different, difference } = pictures.compare(expected, actual, threshold);
    if (different === undefined) {
      const [one, other] = sizes.map(([width, height]) => `${width}px by ${height}px`);
      return { problem: `Expected an image ${one}, received ${other}.` };
    }
    const area = sizes[0][0] * sizes[0][1];
    const allowed = Math.min(maxDiffPixels ?? Infinity, maxDiffPixelRatio === undefined ? Infinity : maxDiffPixelRatio * area);
    const problem = `${different} pixels (${((100 * different) / area).toFixed(2)}% of all) are different.`;
    return different > (allowed === Infinity ? 0 : allowed) ? { problem, difference } : {};
  }

  /** Gives the verdict on a baseline that is missing or is to be replaced. @param {Uint8Array} actual */
  write(actual) {
    const missing = `A snapshot doesn't exist at ${this.label}`;
    if (this.mode === 'none') return { pass: false, message: `${missing}.` };
    fs.writeFileSync(`/artifacts/baselines/${this.path.slice('/project/'.length)}`, actual);
    if (this.mode !== 'default') return { pass: true };
    // The test goes on, so that one run writes all of its baselines.
    softFailures.push(fault('EXPECT_FAILED', `${missing}, writing actual.\nThere was no baseline. Look at the new one, and run again.`));
    this.info._isFinal = true;
    return { pass: true };
  }

  /** @param {Uint8Array} actual @param {boolean} isNot */
  judge(actual, isNot) {
    const { expected, mode } = this;
    const { problem, difference } = expected ? this.compare(expected, actual) : {};
    if (isNot) {
      const message = `Expected a difference from ${this.label}, which ${expected ? 'is the same' : 'does not exist'}.`;
      return { pass: !problem, message };
    }
    if (!expected || (mode === 'all' && !areSame(expected, actual)) || (mode === 'changed' && problem)) return this.write(actual);
    if (!problem) return { pass: true };
    const contentType = this.path.endsWith('.png') ? 'image/png' : undefined;
    for (const [kind, body] of Object.entries({ expected, actual, difference })) {
      if (body) this.info._attach(`${this.stem} ${kind}`, { body, contentType });
    }
    return { pass: false, message: `It does not match ${this.label}.\n${problem}\nIf it is right as it is, run with --update-snapshots.` };
  }
}

export const SNAPSHOT_MATCHERS = {
  /** @this {Mood} @param {any} subject @param {any[]} given */
  async toHaveScreenshot(subject, ...given) {
    const baseline = new Baseline('toHaveScreenshot', given, 'png');
    if (baseline.isIgnored) return { pass: !this.isNot };
    const { threshold, maxDiffPixels, maxDiffPixelRatio, stylePath = [], timeout = this.timeout, ...options } = baseline.options;
    const style = [stylePath].flat().map(file => fs.readFileSync(path.resolve(baseline.info._root, file), 'utf8')).join('\n');
    const [{ expected }, deadline] = [baseline, new Deadline(timeout)];
    /** @type {Uint8Array | undefined} */
    let before;
    // A page is judged once two pictures in a row agree.
    for (let tries = 0; ; tries++) {
      const actual = await subject.screenshot({ animations: 'disabled', scale: 'css', style, ...options, timeout: Math.max(deadline.left, 1000) });
      const isSettled = before && !baseline.compare(before, actual).problem;
      if (isSettled || (!this.isNot && expected && !baseline.compare(expected, actual).problem)) return baseline.judge(actual, this.isNot);
      if (deadline.passed && before)
        return { pass: this.isNot, message: `The picture kept changing for ${timeout}ms; hide what moves with the option "mask".` };
      before = actual;
      await pause(PAUSES_MS[Math.min(tries, PAUSES_MS.length - 1)]);
    }
  },

  /** @this {Mood} @param {any} value @param {any[]} given */
  toMatchSnapshot(value, ...given) {
    const actual = bytesOf('the received value', value);
    const ending = typeof value === 'string' ? 'txt' : actual[1] === 0x50 ? 'png' : actual[1] === 0xd8 ? 'jpg' : 'dat';
    const baseline = new Baseline('toMatchSnapshot', given, ending);
    return baseline.isIgnored ? { pass: !this.isNot } : baseline.judge(actual, this.isNot);
  },

  /** @this {Mood} @param {any} subject @param {any[]} given */
  async toMatchAriaSnapshot(subject, ...given) {
    /** @param {string} template @param {Options} [options] */
    const match = (template, options) => WEB_MATCHERS.toMatchAriaSnapshot.call(this, subject, template, options);
    if (running.info?.project.ignoreSnapshots) return { pass: !this.isNot };
    if (given[0] === '') throw badInput('a spec is never rewritten, so an empty template stays empty; give { name } for a file');
    if (typeof given[0] === 'string') return match(given[0], given[1]);
    const baseline = new Baseline('toMatchAriaSnapshot', given, 'aria.yml');
    const { expected, mode, options } = baseline;
    const verdict = expected && (await match(textOf(expected), { timeout: options.timeout }));
    if (this.isNot) return verdict ?? { pass: true, message: `${baseline.label} does not exist.` };
    if (verdict && mode !== 'all' && (verdict.pass || mode !== 'changed')) return verdict;
    return baseline.write(bytesOf('the snapshot', await subject.ariaSnapshot()));
  },
};
