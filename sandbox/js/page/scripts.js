// Init scripts, and the script's functions that a page may call.

import { engine, needsBrowser } from '../core/supervisor.js';
import { badInput, check, checkExclusive, checkOptions } from './arguments.js';
import { decoded, encoded, evaluate, hiddenName, sourceOf, storeName } from './evaluate.js';
import { readText } from './files.js';
import { bind, decode, encode, interceptFileChoosers } from './in-page.js';

/** @typedef {import('./frame.js').Frame} Frame */
/** @typedef {(source: { context: unknown, page: unknown, frame: Frame }, ...args: any[]) => unknown} Binding */

/** The first argument of the console calls that are really calls of a binding. */
export const bindingMark = () => hiddenName('mark');

export const fileChooserBinding = () => hiddenName('chooser');

/**
 * @param {any} script
 * @param {unknown} arg
 * @returns {Promise<string> | string}
 */
export function initScriptOf(script, arg) {
  if (typeof script === 'function')
    return `(${sourceOf(script)})((${decode})(${JSON.stringify(encoded([arg]).values)})[0]);`;
  if (arg !== undefined) throw badInput('arg needs a script that is a function');
  if (typeof script === 'string') return script;
  const { content, path } = checkOptions(check('script', script, 'object'), { content: 'string', path: 'string' });
  checkExclusive(script, 'content', 'path');
  return content ?? readText(path);
}

/** @param {string} name */
export const bindingScript = name => `(${bind})(${encode}, ${JSON.stringify(name)}, "${bindingMark()}")`;

export const fileChooserScript = () => `(${interceptFileChoosers})("${fileChooserBinding()}", "${storeName()}")`;

/**
 * @param {Map<string, Binding>} bindings
 * @param {string} name
 * @param {Binding} binding
 */
export function addBinding(bindings, name, binding) {
  if (engine !== 'chromium') needsBrowser('a function for the page to call');
  if (bindings.has(check('name', name, 'string')))
    throw badInput(`Function "${name}" has been already registered; choose another name`);
  bindings.set(name, binding);
}

const ANSWER = `([name, mark, id, failed, value]) => {
  const waiting = globalThis[name][mark];
  waiting[id][failed ? 'reject' : 'resolve'](value);
  delete waiting[id];
}`;

/**
 * The page wrote `message`, so it may be anything.
 * @param {Frame} frame
 * @param {string} message
 * @param {(name: string) => Binding | undefined} find
 */
export async function answerBinding(frame, message, find) {
  const { name, id, values } = JSON.parse(message);
  const page = frame.page();
  const call = async () => find(name)?.({ context: page.context(), page, frame }, ...decoded(values));
  // The page gets an error's message, but not the script's stack.
  const outcome = await call().then(
    value => [false, value],
    error => [true, Object.assign(new Error(error?.message ?? error), { stack: '' })],
  );
  await evaluate(frame, ANSWER, [[name, bindingMark(), id, ...outcome]]);
}
