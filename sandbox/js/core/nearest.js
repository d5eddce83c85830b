// Adds to the error for a selector that matches nothing what the page has in its place.
import { engine, syscall } from './supervisor.js';

const LOOK_MS = 1000;

/**
 * Gives a further line for the message, or nothing. It never fails.
 * @param {object[]} steps of a locator
 * @param {object} where parameters of `dom.call`
 * @returns {Promise<string>}
 */
export async function nearestTo(steps, where) {
  // There, a wait for what is missing ends the attempt.
  if (engine === 'html') return '';
  const call = { library: 'suggest', op: 'nearest', args: { steps }, timeoutMs: LOOK_MS, ...where };
  const { value = [] } = await syscall('dom.call', call).catch(() => ({}));
  return value.length ? `\nThe page has: ${value.join('; ')}` : '';
}

/**
 * The same for a CSS selector.
 * @param {string} selector
 * @param {number} [tabId]
 */
export const nearestToCss = (selector, tabId) =>
  nearestTo([{ kind: 'css', native: selector, list: [[{ combinator: ' ', css: selector, pseudos: [] }]] }], { tabId });
