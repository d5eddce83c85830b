// What a locator or an element handle points at, and how a call gets there through frames and navigations.

import native from '../core/native.js';
import { fault } from '../core/supervisor.js';
import { hasCode, pause } from './deadline.js';
import { unanswered } from './tab.js';

/** @typedef {import('./selector.js').Step} Step */
/** @typedef {import('./deadline.js').Deadline} Deadline */
/** @typedef {{ nodeId: number, documentId: string }} NodeRef */
/**
 * @typedef {object} Target
 * @property {import('./frame.js').Frame} frame
 * @property {NodeRef} [root] The element of a handle, where the steps start.
 * @property {Step[][]} hops Each finds an iframe, in which the next goes on.
 * @property {Step[]} steps
 * @property {boolean} strict
 * @property {string} label
 * @property {string} [selector] As the script gave it.
 */
/** @typedef {{ value: any, frameId: number, documentId: string }} Reply */

/** How long to leave a frame that is coming or going. */
const FRAME_RETRY_MS = 20;

/** @param {unknown} error */
export const isDocumentGone = error => hasCode(error, 'TARGET_CHANGED', 'DOCUMENT_UNAVAILABLE');

/**
 * Puts the locator into what the page said.
 * @param {any} error
 * @param {Deadline} deadline
 * @param {string} subject
 */
function explained(error, deadline, subject) {
  if (unanswered.has(error))
    return deadline.error(
      `${subject}: the page is busy, navigating, or showing a dialog that no listener has answered`,
    );
  if (hasCode(error, 'WAIT_TIMEOUT')) return deadline.error(`${subject} ${error.message}`);
  if (!hasCode(error, 'STRICT_MODE_VIOLATION')) return error;
  const advice = 'Narrow it down with filter(), or choose with first() or nth().';
  return fault(error.code, `Error: strict mode violation: ${subject} resolved to ${error.message}\n${advice}`);
}

/**
 * What the page has in the place of a target that matches nothing, as a further line of the error.
 * @param {Target} target
 * @returns {Promise<string> | string}
 */
export function nearest({ frame, root, hops, steps }) {
  const where = { tabId: frame._tab.isDefault ? undefined : frame._tab.id, frameId: frame._id, nodes: root && [root.nodeId], documentId: root?.documentId };
  return hops.length ? '' : native.require('core/nearest.js').nearestTo(steps, where);
}

/**
 * Runs an in-page operation on a target. Without `wait`, a frame that is not there gives undefined.
 * @param {Target} target
 * @param {string} op
 * @param {object} args
 * @param {Deadline} deadline
 * @param {{ wait?: boolean, returnsNodes?: boolean }} [options]
 * @returns {Promise<Reply | undefined>}
 */
export async function tryOn(target, op, args, deadline, { wait, returnsNodes } = {}) {
  const { frame, root, hops, steps, strict, label } = target;
  const tab = frame._tab;
  for (;;) {
    let frameId = frame._id;
    let subject = `the iframe of ${label}`;
    const where = root
      ? { nodes: [root.nodeId], documentId: root.documentId, what: label }
      : { repeat: true, what: label };
    try {
      for (const hop of hops) {
        const found = await tab.run(
          'findFrame',
          { steps: hop, strict: true, wait },
          { ...where, frameId, returnsNodes: true },
          deadline,
        );
        frameId = found.value[0]?.frameId ?? -1;
        if (frameId < 0) break;
      }
      subject = label;
      if (frameId >= 0) {
        const { value, documentId } = await tab.run(
          op,
          { ...args, steps, strict },
          { ...where, frameId, returnsNodes },
          deadline,
        );
        return { value, frameId, documentId };
      }
    } catch (error) {
      const canRetry = isDocumentGone(error) && hops.length && !frame.isDetached();
      if (!canRetry) {
        const failure = explained(error, deadline, subject);
        if (failure.message?.endsWith('nothing matches it') && !deadline.isSlice) failure.message += await nearest(target);
        throw failure;
      }
    }
    if (!wait) return undefined;
    if (deadline.passed) throw deadline.error(`the iframe of ${label} to have a document`);
    await pause(FRAME_RETRY_MS);
  }
}

/**
 * @param {Target} target
 * @param {string} op
 * @param {object} args
 * @param {Deadline} deadline
 * @param {{ returnsNodes?: boolean }} [options]
 */
export function runOn(target, op, args, deadline, options) {
  /** @param {Deadline} time */
  const attempt = time => /** @type {Promise<Reply>} */ (tryOn(target, op, args, time, { ...options, wait: true }));
  const handlers = op === 'read' || Reflect.get(args, 'force') ? undefined : target.frame.page()._handlers;
  return handlers ? handlers.between(deadline, attempt) : attempt(deadline);
}

/**
 * What a locator shows: the `count` of its elements, or one of the page's reads of them as `values`.
 * @typedef {{ count: number, values: any[] }} Sample
 */
/** @typedef {{ read?: string, name?: string, all?: boolean }} Reading */

/**
 * @param {Target} target
 * @param {Reading} reading
 * @param {Deadline} deadline
 * @returns {Promise<Sample>}
 */
export async function sample(target, reading, deadline) {
  const reply = await tryOn(target, 'sample', reading, deadline);
  return reply?.value ?? (reading.read ? { values: [] } : { count: 0 });
}

/**
 * Waits until `test` accepts a sample. The page answers whenever the sample changes.
 * @param {Target} target
 * @param {Reading} reading
 * @param {(sample: Sample) => boolean} test
 * @param {Deadline} deadline
 */
export function sampleUntil(target, reading, test, deadline) {
  /** @param {Deadline} time */
  const attempt = time => sampleWithin(target, reading, test, time);
  return target.frame.page()._handlers?.between(deadline, attempt, ({ met }) => met) ?? attempt(deadline);
}

/**
 * @param {Target} target
 * @param {Reading} reading
 * @param {(sample: Sample) => boolean} test
 * @param {Deadline} deadline
 * @returns {Promise<{ met: boolean, seen: Sample }>}
 */
async function sampleWithin(target, reading, test, deadline) {
  // However short the timeout, the page gets one look.
  const first = target.frame._deadline({ timeout: Math.max(deadline.left, 1000) });
  await target.frame._tab.open()?.then(() => deadline.restart());
  let seen = await sample(target, reading, first);
  while (!test(seen)) {
    if (deadline.passed) return { met: false, seen };
    try {
      const reply = await tryOn(target, 'sample', { ...reading, seen }, deadline);
      if (!reply) await pause(FRAME_RETRY_MS);
      seen = reply?.value ?? (await sample(target, reading, target.frame._deadline()));
    } catch (error) {
      if (hasCode(error, 'WAIT_TIMEOUT')) return { met: false, seen };
      throw error;
    }
  }
  return { met: true, seen };
}

/**
 * The elements that hold a frame, from its own up to the one in the main frame.
 * @param {import('./tab.js').Tab} tab
 * @param {number} frameId
 * @param {Deadline} deadline
 */
export async function ownersOf(tab, frameId, deadline) {
  const owners = [];
  while (frameId !== 0) {
    const { parentFrameId, nodeId } = await tab.call('dom.frameOwner', { frameId }, deadline);
    owners.push({ frameId: (frameId = parentFrameId), nodes: [nodeId] });
  }
  return owners;
}

/** @typedef {{ x: number, y: number, width: number, height: number }} Box */

/**
 * A box of a frame, in the main frame's viewport.
 * @param {import('./tab.js').Tab} tab
 * @param {Reply} reply
 * @param {Deadline} deadline
 * @returns {Promise<Box | null>}
 */
export async function boxInViewport(tab, { value: box, frameId }, deadline) {
  for (const owner of box ? await ownersOf(tab, frameId, deadline) : []) {
    const { x, y, scale } = (await tab.run('framePlacement', {}, owner, deadline)).value;
    box = { x: x + box.x * scale, y: y + box.y * scale, width: box.width * scale, height: box.height * scale };
  }
  return box;
}
