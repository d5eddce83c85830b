// Runs the text of a step, or of `$openTab`'s body, with `$` functions of its own.
import { compileBody, fault } from '../core/supervisor.js';
import { functionsOn } from './functions.js';
import { Tab } from './tab.js';

/**
 * What a script sees as `__input__`, `__stepResults__` and `__lastResult__`.
 * @typedef {{ input: unknown, stepResults: unknown, lastResult: unknown }} Variables
 */

/** @param {unknown} value */
const copied = value => JSON.parse(JSON.stringify(value) ?? 'null');

/**
 * @param {string} label
 * @param {number} timeoutMs
 */
export function timeoutMessage(label, timeoutMs) {
  return `SCRIPT_TIMEOUT: ${label} did not end within ${timeoutMs} ms`;
}

/**
 * @param {string} source
 * @param {string} label names the script in errors
 * @returns {(tab: Tab, variables: Variables, timeoutMs: number) => Promise<any>} revokes `tab` if time runs out
 */
export function compileStep(source, label) {
  const names = ['__input__', '__stepResults__', '__lastResult__', ...Object.keys(functionsOn(new Tab()))];
  const body = compileBody(source, names, label);
  return async (tab, { input, stepResults, lastResult }, timeoutMs) => {
    const { promise: overdue, reject } = Promise.withResolvers();
    const timer = setTimeout(() => {
      tab.revoke();
      reject(fault('SCRIPT_TIMEOUT', timeoutMessage(label, timeoutMs)));
    }, timeoutMs);
    try {
      const running = body(...copied([input, stepResults, lastResult]), ...Object.values(functionsOn(tab)));
      return copied(await Promise.race([running, overdue]));
    } finally {
      clearTimeout(timer);
    }
  };
}
