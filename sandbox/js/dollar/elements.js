// The `$` functions that work on the first match.
import { knownOptions } from '../core/arguments.js';
import { amount, attribute, badArgument, optionalText, text } from './arguments.js';
import { isTimeout, pause } from './tab.js';

/** @typedef {import('./tab.js').Tab} Tab */

const WAIT_MS = 30_000;
const BRIEF_WAIT_MS = 5000;

/** The time that one look at the page may take, however short its caller's wait. */
const LOOK_MS = 2000;

/** @type {(tab: Tab, sel: unknown) => Promise<unknown>} */
export const $ = (tab, sel) => tab.read('element', { selector: text('$: sel', sel) }, WAIT_MS);

/** @type {(tab: Tab, sel: unknown, prop: unknown) => Promise<unknown>} */
export const $check = (tab, sel, prop) => {
  const args = { selector: text('$check: sel', sel), prop: text('$check: prop', prop, "a property's name") };
  return tab.read('property', args, WAIT_MS);
};

/** @type {(tab: Tab, sel: unknown, attr: unknown, timeoutMs: unknown) => Promise<unknown>} */
export const $extract = (tab, sel, attr, timeoutMs) => {
  const args = { selector: text('$extract: sel', sel), attr: attribute('$extract: attr', attr) };
  return readBriefly(tab, 'extract', args, amount('$extract: timeoutMs', timeoutMs, 0) || BRIEF_WAIT_MS);
};

/** @type {(tab: Tab, sel: unknown, timeoutMs: unknown) => Promise<unknown>} */
export const $exists = (tab, sel, timeoutMs) => {
  const selector = text('$exists: sel', sel);
  return readBriefly(tab, 'exists', { selector }, amount('$exists: timeoutMs', timeoutMs, BRIEF_WAIT_MS));
};

/**
 * A short wait can end while the page is busy or between documents. That says nothing about the element, so the
 * page gets one more look.
 * @param {Tab} tab
 * @param {string} op
 * @param {{ selector: string }} args
 * @param {number} waitMs
 */
async function readBriefly(tab, op, args, waitMs) {
  try {
    if (waitMs > 0) return await tab.read(op, args, waitMs);
  } catch (error) {
    if (!isTimeout(error)) throw error;
  }
  await tab.arrived();
  return tab.read(op, { ...args, once: true }, LOOK_MS);
}

/** @type {(tab: Tab, sel: unknown, delayMs: unknown) => Promise<true>} */
export const $wait = async (tab, sel, delayMs) => {
  const selector = optionalText('$wait: sel', sel, 'a CSS selector, or null to sleep for delayMs');
  const delay = amount('$wait: delayMs', delayMs, 0);
  if (selector) await tab.read('wait', { selector }, WAIT_MS);
  if (delay) await pause(delay);
  return true;
};

/** @type {(tab: Tab, sel: unknown) => Promise<true>} */
export const $click = (tab, sel) => actOnceThere(tab, 'click', { selector: text('$click: sel', sel) });

/** @type {(tab: Tab, sel: unknown, value: unknown) => Promise<true>} */
export const $type = (tab, sel, value) => {
  const selector = text('$type: sel', sel);
  if (!['string', 'number', 'boolean'].includes(typeof value)) throw badArgument('$type: text', 'a string', value);
  return actOnceThere(tab, 'type', { selector, text: String(value) });
};

/**
 * @param {Tab} tab
 * @param {string} op
 * @param {{ selector: string, text?: string }} args
 * @returns {Promise<true>}
 */
async function actOnceThere(tab, op, args) {
  let deadline;
  while (!(await tab.act(op, args))) {
    deadline ??= performance.now() + WAIT_MS;
    await readBriefly(tab, 'wait', { selector: args.selector }, deadline - performance.now());
  }
  return true;
}

/** @type {(tab: Tab, sel: unknown, settings: unknown) => Promise<boolean>} */
export const $waitForStable = async (tab, sel, settings) => {
  const given = knownOptions('$waitForStable: options', settings, ['attr', 'interval', 'stableChecks', 'maxMs']);
  const args = { selector: text('$waitForStable: sel', sel), attr: attribute('$waitForStable: attr', given.attr) };
  const interval = amount('$waitForStable: interval', given.interval, 0) || 1500;
  const stableChecks = amount('$waitForStable: stableChecks', given.stableChecks, 2);
  const maxMs = amount('$waitForStable: maxMs', given.maxMs, 20_000);
  let previous = await tab.read('sample', args);
  const deadline = performance.now() + maxMs;
  for (let repeats = 0; !previous || repeats < stableChecks; ) {
    const left = deadline - performance.now();
    await pause(Math.min(interval, left));
    if (left < interval) return false;
    const sample = await tab.read('sample', args);
    repeats = sample === previous ? repeats + 1 : 0;
    previous = sample;
  }
  return true;
};
