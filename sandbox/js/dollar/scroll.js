// The `$` functions that scroll.
import { badArgument, optionalText, text } from './arguments.js';
import { pause } from './tab.js';

/**
 * @typedef {import('./tab.js').Tab} Tab
 * @typedef {import('./tab.js').Held} Held
 * @typedef {{ y: number, height: number, visible: number, point?: { x: number, y: number } }} Position
 */

const MAX_MOVES = 15;
const MOVE_SHARE = 0.85;
const MOVE_GAP_MS = 350;
const MAX_IDLE_MOVES = 3;
const MAX_BARREN_MS = 3000;
const MAX_WHEEL_TURNS = 3;

/** @type {(tab: Tab, deltaY: unknown, sel: unknown) => Promise<unknown>} */
export const $scrollBy = (tab, deltaY, sel) => {
  const pixels = Math.trunc(Number(deltaY ?? 0));
  if (!Number.isFinite(pixels)) throw badArgument('$scrollBy: deltaY', 'a number of pixels', deltaY);
  return tab.move('scrollBy', { selector: optionalText('$scrollBy: sel', sel), pixels });
};

/** @type {(tab: Tab, sel: unknown) => Promise<unknown>} */
export const $scrollIntoView = (tab, sel) =>
  tab.move('scrollIntoView', { selector: text('$scrollIntoView: sel', sel) });

/** @type {(tab: Tab, sel: unknown) => Promise<unknown>} */
export const $scrollToBottom = async (tab, sel) => {
  const selector = optionalText('$scrollToBottom: sel', sel);
  let descent = await descend(tab, await tab.hold('scrollRoot', { selector }));
  let usedFallback = false;
  if (!differs(descent.start, descent.end)) {
    // Many pages keep their feed in an element that scrolls on its own.
    const other = await tab.hold('tallestScroller', {});
    usedFallback = other.length > 0 && other[0].nodeId !== descent.root[0].nodeId;
    if (usedFallback) descent = await descend(tab, other);
  }
  const { root, start, moves } = descent;
  let { end, stalled } = descent;
  let wheelTurns = 0;
  // Some feeds load only on a real wheel event.
  for (; stalled && end.point && wheelTurns < MAX_WHEEL_TURNS; wheelTurns++) {
    await tab.sendMouse({ type: 'mouseWheel', ...end.point, deltaX: 0, deltaY: Math.ceil(end.visible * MOVE_SHARE) });
    await pause(MOVE_GAP_MS);
    const before = end;
    end = await step(tab, root, 0);
    stalled = !differs(before, end);
    // What the wheel brought in lies below, and a position that has not changed would be read as the feed's end.
    if (!stalled) end = await step(tab, root, MOVE_SHARE);
  }
  return {
    scrolled: end.y !== start.y,
    prevY: start.y,
    newY: end.y,
    prevScrollHeight: start.height,
    newScrollHeight: end.height,
    stalled,
    attempts: moves,
    wheelTurns,
    usedFallback,
  };
};

/** @type {(tab: Tab, root: Held[], share: number) => Promise<Position>} */
const step = (tab, root, share) => tab.move('scrollStep', { share }, root);

/** @type {(a: Position, b: Position) => boolean} */
const differs = (a, b) => a.y !== b.y || a.height !== b.height;

/**
 * @param {Tab} tab
 * @param {Held[]} root
 */
async function descend(tab, root) {
  const start = await step(tab, root, 0);
  let [end, moves, idleMoves, grewAt, stalled] = [start, 0, 0, performance.now(), false];
  for (; moves < MAX_MOVES && !stalled; moves++) {
    const before = end;
    await step(tab, root, MOVE_SHARE);
    await pause(MOVE_GAP_MS);
    end = await step(tab, root, 0);
    idleMoves = differs(before, end) ? 0 : idleMoves + 1;
    if (end.height > before.height) grewAt = performance.now();
    stalled = idleMoves >= MAX_IDLE_MOVES || performance.now() - grewAt >= MAX_BARREN_MS;
  }
  return { root, start, end, moves, stalled };
}
