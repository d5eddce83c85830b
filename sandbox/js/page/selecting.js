// `$`, `$$`, `$eval`, `$$eval` and `waitForSelector`, for frames, handles and locators alike.

import { fault } from '../core/supervisor.js';
import { TIMEOUT, checkOptions } from './arguments.js';
import { ElementActions } from './element.js';
import { callInPage, decoded, evaluate, sourceOf, uniqueName } from './evaluate.js';
import { nearest, tryOn } from './target.js';

/** @typedef {import('./target.js').Target} Target */
/** @typedef {import('./evaluate.js').PageFunction} PageFunction */

/** @type {Record<string, import('./arguments.js').Kind>} */
export const WAIT_FOR = { ...TIMEOUT, state: ['attached', 'detached', 'visible', 'hidden'] };

/** @param {Target} target @param {boolean} all */
export async function findHandles(target, all) {
  const reply = await tryOn(target, 'find', { all }, target.frame._deadline(), { returnsNodes: true });
  return reply ? target.frame._handlesOf(reply) : [];
}

/** @param {Target} target @param {import('./arguments.js').Options} [options] */
export async function waitForHandle(target, options) {
  const { state = 'visible' } = checkOptions(options, { ...WAIT_FOR, strict: 'boolean' });
  const [element, deadline] = [new ElementActions(target), target.frame._deadline(options)];
  if (state === 'attached' || state === 'visible')
    return element._resolve(deadline, state === 'visible' ? [state] : []);
  await element._waitForState(state, deadline);
  return null;
}

/**
 * @param {Target} target
 * @param {PageFunction} pageFunction
 * @param {unknown} arg
 */
export async function evaluateOnFirst(target, pageFunction, arg) {
  const source = sourceOf(pageFunction);
  const [handle] = await findHandles(target, false);
  if (handle) return decoded(await callInPage(handle._frame, source, [handle, arg]));
  throw fault('ELEMENT_NOT_FOUND', `Failed to find element matching selector "${target.selector}"\nlocator.evaluate waits for one.${await nearest(target)}`);
}

/**
 * @param {Target} target
 * @param {PageFunction} pageFunction
 * @param {unknown} arg
 */
export async function evaluateOnAll(target, pageFunction, arg) {
  const [source, channel] = [sourceOf(pageFunction), uniqueName()];
  const offer = await tryOn(target, 'offer', { channel }, target.frame._deadline());
  if (!offer) return evaluate(target.frame, pageFunction, [[], arg]);
  const frame = target.frame.page()._frame(offer.frameId);
  const reply = await callInPage(frame, source, [[], arg], {
    channel,
    ...offer.value,
    documentId: offer.documentId,
  });
  return reply.missed ? evaluate(frame, pageFunction, [await findHandles(target, true), arg]) : decoded(reply);
}
