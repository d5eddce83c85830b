// The steps of a trace: the page as it is after each action and assertion.

import { currentStack, siteOf } from '../core/errors.js';
import { checkOptions, lackingMembers } from './arguments.js';

/** A page that shows a dialog, or is busy, gives no picture. */
const SNAPSHOT_MS = 1500;
const LONGEST_TITLE = 300;

/** `test` is set while steps are kept, and names what they belong to. */
export const tracing = { test: /** @type {string | undefined} */ (undefined) };

let isInStep = false;

/**
 * Runs `work`, and if the script's own code asked for it, keeps the page as it leaves it.
 * @template T
 * @param {import('./page.js').Page | undefined} page
 * @param {() => string} describe
 * @param {() => Promise<T>} work
 * @returns {Promise<T>}
 */
export function asStep(page, describe, work) {
  const { test } = tracing;
  const site = test === undefined || isInStep ? undefined : siteOf({ stack: currentStack() });
  if (!site || !page) return work();
  /** @param {any} [failure] */
  const keep = async failure => {
    const [title, error] = [describe().slice(0, LONGEST_TITLE), failure && String(failure.message)].map(text => text?.toWellFormed());
    await page._tab.prepare('test.snapshot', { test, title, site, error, timeoutMs: SNAPSHOT_MS }).catch(() => {});
  };
  isInStep = true;
  try {
    return work().then(
      value => keep().then(() => value),
      error => keep(error).then(() => Promise.reject(error)),
    );
  } finally {
    isInStep = false;
  }
}

/** @param {{ title?: string }} [options] */
async function start(options) {
  const kinds = /** @type {const} */ ({ name: 'string', title: 'string', screenshots: 'boolean', snapshots: 'any', sources: 'boolean' });
  tracing.test ??= checkOptions(options, kinds).title ?? '';
}

/** @param {{ path?: string }} [options] */
async function stop(options) {
  const { path } = checkOptions(options, { path: 'string' });
  if (path) console.warn(`${path} is not written, as the steps are in the job's trace; tabwarden trace shows it`);
  tracing.test = undefined;
}

/** `context.tracing`. */
export const contextTracing = Object.assign(Object.create(lackingMembers('tracing')), { start, stop, startChunk: start, stopChunk: stop });
