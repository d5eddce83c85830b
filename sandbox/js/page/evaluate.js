// Runs a script's function in the page, and carries values both ways.

import { engine, fault, limits } from '../core/supervisor.js';
import { badInput } from './arguments.js';
import { Deadline, hasCode } from './deadline.js';
import { decode, encode, run } from './in-page.js';

/** @typedef {import('./frame.js').Frame} Frame */
/** @typedef {string | Function} PageFunction */

/** Not drawn as the module loads, which is before its job is known. */
let jobId = '';
let lastName = 0;

/**
 * A name that no page and no other job can be using.
 * @param {string} role
 */
export const hiddenName = role => `tw${(jobId ||= Math.random().toString(36).slice(2))}${role}`;

export const uniqueName = () => hiddenName(`${++lastName}`);

/** The hidden global that holds what handles refer to. */
export const storeName = () => hiddenName('store');

/** @param {string} source */
function isExpression(source) {
  try {
    return !!new Function(`(${source}\n)`);
  } catch {
    return false;
  }
}

/**
 * An expression for the function or its value.
 * @param {PageFunction} pageFunction
 */
export function sourceOf(pageFunction) {
  if (typeof pageFunction === 'string') {
    const expression = pageFunction.trim().replace(/;+$/, '');
    return isExpression(expression) ? expression : `(0, eval)(${JSON.stringify(pageFunction)})`;
  }
  if (typeof pageFunction !== 'function') throw badInput('pageFunction must be a function, or a string of JavaScript');
  const source = String(pageFunction);
  if (/\[native code\]\s*\}$/.test(source))
    throw badInput('pageFunction is built in or bound, so it has no source; wrap it in an arrow function');
  // A method's source lacks the keyword.
  return source.replace(/^(async\s+)?(?!function\b|async\b)[\w$]+\s*\(/, '$1function (');
}

/** @param {{ value: any, isPlain: boolean }} encoded */
export const decoded = encoded => decode(encoded, (_, text) => text);

/** @param {unknown[]} values @param {Frame} [frame] Without one, handles are refused. */
export function encoded(values, frame) {
  /** @type {number[]} */
  const nodes = [];
  let documentId;
  const copy = encode(values, value => {
    if (typeof value === 'function')
      throw badInput(`Attempting to serialize unexpected value: ${String(value).slice(0, 80)}\nAn argument holds a function, which cannot be sent to the page; pass data.`);
    if (value?._isLocator)
      throw badInput('an argument holds a locator; pass await locator.elementHandle(), or use locator.evaluate');
    if (!value?._isHandle) return undefined;
    // The browser gives an element to any frame that may reach it.
    if (value._frame !== frame && !(value._node && value._frame.page() === frame?.page()))
      throw badInput('JSHandles can be evaluated only in the context they were created!\nAn argument holds a handle of another frame; evaluate in the frame that it came from');
    if (value._key) return { $: 'held', v: value._key };
    if (!value._node) return encode(value._value, () => undefined).value;
    if (value._frame === frame) documentId = value._node.documentId;
    return { $: 'node', v: nodes.push(value._node.nodeId) - 1 };
  });
  return { values: copy, nodes, documentId };
}

const RUNNER = `(${run})(${encode}, ${decode}, `.replace(/\/\*\*[^]*?\*\/|^ +(\/\/.*)?/gm, '');

/**
 * It declares no names, which would hide the page's globals.
 * @param {string} source
 */
const inRunner = source => `function () { return ${RUNNER}() => (${source}\n), arguments[0], arguments[1], arguments[2]); }`;

/**
 * Gives the page's reply, which `decoded` reads.
 * @param {Frame} frame
 * @param {string} source
 * @param {unknown[]} values
 * @param {{ keep?: string, polling?: number | string, channel?: string, count?: number, css?: string,
 *   documentId?: string }} [mode]
 * @param {Deadline} [deadline]
 */
export async function callInPage(frame, source, values, mode = {}, deadline = new Deadline(limits.wait_ms)) {
  const { values: sent, nodes, documentId = mode.documentId } = encoded(values, frame);
  const params = {
    function: engine === 'html' ? source : inRunner(source),
    args: { ...mode, values: sent, store: storeName() },
    what: mode.polling ? 'the function to give a truthy value' : 'the function to return',
    repeat: !!mode.polling,
  };
  try {
    return (await frame._tab.call('dom.evaluate', { ...params, nodes, documentId, frameId: frame._id }, deadline))
      .value;
  } catch (error) {
    if (!hasCode(error, 'TARGET_CHANGED')) throw error;
    throw fault(
      'TARGET_CHANGED',
      'Execution context was destroyed, most likely because of a navigation.\nWait for the new page, then find its elements again.',
    );
  }
}

/**
 * @param {Frame} frame
 * @param {PageFunction} pageFunction
 * @param {unknown[]} values
 * @returns {Promise<any>}
 */
export const evaluate = async (frame, pageFunction, values) =>
  decoded(await callInPage(frame, sourceOf(pageFunction), values));
