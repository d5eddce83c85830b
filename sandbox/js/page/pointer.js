// Pointer actions: aim in the page, send real input, and ask the page's guard whether it had to stop that input.

import { check } from './arguments.js';
import { Deadline, pause } from './deadline.js';
import { MODIFIER_BITS } from './keyboard.js';
import { keyNamed } from './keys.js';
import { isDocumentGone, ownersOf, runOn } from './target.js';

/** @typedef {import('./target.js').Target} Target */
/** @typedef {import('./arguments.js').Options} Options */
/** @typedef {import('./mouse.js').Point} Point */

/** Guards outlive no call for long, but a tab may outlive this script, so the ids do not start at 1. */
let lastGuard = 0;

const RETRY_MS = [0, 20, 50, 100];

/**
 * Calls `send` with a point that reaches the target, again if the page's guard stopped the input.
 * Gives where the element was, or undefined if it was `checked` as wanted and nothing was sent.
 * @param {Target} target
 * @param {{ states: string[], hover?: boolean, checked?: boolean, unguarded?: boolean }} needs
 * @param {Options} options
 * @param {Deadline} deadline
 * @param {(point: Point) => Promise<unknown>} send
 */
export async function pointAt(target, needs, { force, position, trial, modifiers, noWaitAfter }, deadline, send) {
  const tab = target.frame._tab;
  const keys = modifiers?.map((/** @type {string} */ name) =>
    keyNamed(check('each of options.modifiers', name, ['Alt', 'Control', 'ControlOrMeta', 'Meta', 'Shift'])),
  );
  for (let attempt = 0; ; attempt++) {
    const guard = force || trial || needs.unguarded ? undefined : (lastGuard = (lastGuard || Math.floor(Math.random() * 2 ** 40)) + 1);
    const { value, frameId, documentId } = await runOn(target, 'aim', { ...needs, force, position, guard }, deadline);
    if (!value) return undefined;
    /** @type {object[]} */
    const guarded = [{ frameId, documentId }];
    // Input that loads another page, or closes this one, has arrived.
    const release = () =>
      Promise.all(
        (guard ? guarded.splice(0) : []).map(where =>
          tab.run('releaseGuard', { guard }, where, noWaitAfter ? new Deadline(250) : undefined).then(
            reply => reply.value,
            () => null,
          ),
        ),
      );
    let [point, reason] = [value, ''];
    try {
      try {
        for (const owner of frameId ? await ownersOf(tab, frameId, deadline) : []) {
          guarded.push({ frameId: owner.frameId });
          ({ point, reason } = (
            await tab.run('aimAtFrame', { point, force, guard, hover: needs.hover }, owner, deadline)
          ).value);
          if (reason) break;
        }
      } catch (error) {
        if (!isDocumentGone(error)) throw error;
        reason = 'to be attached: its frame went away';
      }
      if (!reason && deadline.passed) reason = 'to be ready: it was, but too late';
      if (!reason && !trial) await holding(target, keys, deadline, () => send(point));
    } catch (error) {
      release();
      throw error;
    }
    const stopped = (await release()).find(Boolean);
    reason ||= stopped;
    if (!reason) return { frameId, documentId, point: value };
    await pause(Math.min(RETRY_MS[attempt] ?? 100, deadline.left));
    // Too little time for another try would only lose the reason.
    if (deadline.left < 100) throw deadline.error(`${target.label} ${reason}`);
  }
}

/**
 * @param {Target} target
 * @param {import('./keys.js').Key[] | undefined} keys
 * @param {Deadline} deadline
 * @param {() => Promise<unknown>} action
 */
async function holding({ frame }, keys, deadline, action) {
  const { keyboard } = frame.page();
  /** The strokes that leave exactly these modifiers down. @param {number} bits */
  const strokesTo = bits =>
    Object.entries(MODIFIER_BITS)
      .filter(([, bit]) => (bits ^ keyboard._modifiers) & bit)
      .map(([name, bit]) => keyboard._event(keyNamed(name), !!(bits & bit)));
  const [before, wanted] = [keyboard._modifiers, keys?.reduce((bits, { key }) => bits | MODIFIER_BITS[key], 0)];
  if (wanted === undefined || wanted === before) return action();
  try {
    await frame._tab.send(strokesTo(wanted), deadline);
    return await action();
  } finally {
    await frame._tab.send(strokesTo(before));
  }
}

/**
 * @param {Target} source
 * @param {Target} destination
 * @param {Options} options
 * @param {Deadline} deadline
 */
export async function drag(source, destination, { sourcePosition, targetPosition, force, trial, steps }, deadline) {
  const { _tab: tab } = source.frame;
  const { mouse } = source.frame.page();
  const needs = { states: ['visible'], unguarded: true };
  await pointAt(source, needs, { force, trial, position: sourcePosition }, deadline, point =>
    tab.send([mouse._moveEvent(point), mouse._buttonEvent(true, {})], deadline),
  );
  try {
    await pointAt(destination, needs, { force, trial, position: targetPosition }, deadline, async point => {
      await mouse._move(point, steps, deadline);
      // Many pages begin their drag on the first move, and follow the pointer from the second.
      if (steps === undefined) await mouse._move(point, 1, deadline);
    });
  } catch (error) {
    await Promise.allSettled(source.frame.page().frames().map(frame => frame._runIfReady('endDrag', {})));
    throw error;
  } finally {
    if (!trial) await mouse.up();
  }
}
