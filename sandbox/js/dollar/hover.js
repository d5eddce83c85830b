// The `$` functions that hover with the real mouse.
import { knownOptions } from '../core/arguments.js';
import { fault, limits } from '../core/supervisor.js';
import { amount, badArgument, fields, noContainers, optionalText, text } from './arguments.js';

/**
 * @typedef {import('./tab.js').Tab} Tab
 * @typedef {import('./tab.js').Held} Held
 * @typedef {{ popover: string | undefined, waitMs: number, dismiss: boolean }} Manner
 */

const MANNER = ['timeoutMs', 'dismiss'];
const RANGES = ['containerIndex', 'containerRange', 'maxContainers'];

/** @type {(tab: Tab, anchorSel: unknown, popoverSel: unknown, settings: unknown) => Promise<unknown>} */
export const $hover = async (tab, anchorSel, popoverSel, settings) => {
  const selector = text('$hover: anchorSel', anchorSel);
  const given = knownOptions('$hover: options', settings, ['index', ...MANNER]);
  const manner = mannerOf('$hover: ', { ...given, popoverSel });
  const index = given.index ?? 0;
  amount('$hover: index', index, 0);
  const anchors = await tab.hold('matches', { selector });
  if (anchors.length === 0) throw fault('ELEMENT_NOT_FOUND', `ELEMENT_NOT_FOUND: ${selector}`);
  if (!anchors[Number(index)]) {
    const message = `INDEX_OUT_OF_RANGE: index is ${index}, but ${selector} has matches 0 to ${anchors.length - 1}`;
    throw fault('INDEX_OUT_OF_RANGE', message);
  }
  const { card, reason } = await hoverInTurn(tab, anchors[Number(index)], manner);
  const hoverReason = card.hovered ? null : reason;
  return { ...card, hoverDispatched: card.hovered, hoverReason, ...(reason && { reason }) };
};

/** @type {(tab: Tab, containerSel: unknown, fieldMap: unknown, settings: unknown) => Promise<unknown>} */
export const $extractWithHover = async (tab, containerSel, fieldMap, settings) => {
  const selector = text('$extractWithHover: containerSel', containerSel);
  const wanted = fields('$extractWithHover', fieldMap);
  const given = knownOptions('$extractWithHover: options', settings, ['hover', 'allowEmpty', ...RANGES]);
  const hover = knownOptions('$extractWithHover: hover', given.hover, ['anchorSel', 'popoverSel', ...MANNER]);
  const css = text('$extractWithHover: hover.anchorSel', hover.anchorSel);
  const manner = mannerOf('$extractWithHover: hover.', hover);
  const [start, end] = rangeOf(given);

  const containers = (await tab.hold('matches', { selector })).slice(start, end);
  const records = await tab.move('recordsOf', { fields: wanted }, containers);
  if (records.length === 0 && !given.allowEmpty) throw noContainers('$extractWithHover', selector);
  for (const [at, container] of containers.entries()) {
    const anchors = await tab.hold('within', { css }, [container]).catch(error => {
      if (error?.code === 'BAD_INPUT' || error?.code === 'TARGET_CHANGED') return [];
      throw error;
    });
    records[at].hovercards = [];
    for (const [anchorIndex, anchor] of anchors.entries()) {
      const { card, reason, anchorHref, anchorText } = await hoverInTurn(tab, anchor, manner);
      records[at].hovercards.push({ ...card, reason, anchorIndex, anchorHref, anchorText });
    }
  }
  return records;
};

/**
 * @param {string} prefix
 * @param {Record<string, unknown>} given
 * @returns {Manner}
 */
function mannerOf(prefix, { popoverSel, timeoutMs, dismiss }) {
  return {
    popover: optionalText(`${prefix}popoverSel`, popoverSel),
    waitMs: amount(`${prefix}timeoutMs`, timeoutMs, 0) || 4500,
    dismiss: dismiss !== false,
  };
}

/** @param {Record<string, any>} given */
function rangeOf({ containerIndex, containerRange, maxContainers }) {
  const name = '$extractWithHover: ';
  if ([containerIndex, containerRange, maxContainers].filter(value => value != null).length > 1) {
    throw fault('BAD_INPUT', `${name}give only one of containerIndex, containerRange and maxContainers`);
  }
  const index = amount(`${name}containerIndex`, containerIndex, undefined);
  if (index !== undefined) return [index, containerIndex < 0 ? index : index + 1];
  const range = containerRange ?? [0, amount(`${name}maxContainers`, maxContainers, undefined)];
  if (!Array.isArray(range) || range.length !== 2) throw badArgument(`${name}containerRange`, '[start, end]', range);
  return range.map(bound => amount(`${name}containerRange`, bound, undefined));
}

/** @type {typeof hoverOver} */
function hoverInTurn(tab, anchor, manner) {
  const turn = tab.mouse.then(() => hoverOver(tab, anchor, manner));
  tab.mouse = turn.catch(() => {});
  return turn;
}

/**
 * @param {Tab} tab
 * @param {Held} anchor
 * @param {Manner} manner
 */
async function hoverOver(tab, anchor, { popover, waitMs, dismiss }) {
  /** @param {any} error */
  const unlessGone = error => {
    if (error?.code === 'TARGET_CHANGED') return { reason: 'anchor_gone' };
    throw error;
  };
  const aim = await tab.move('aim', { popover }, [anchor]).catch(unlessGone);
  let seen = { reason: aim.reason ?? 'anchor_not_visible', html: null, discovered: false };
  if (aim.point) {
    await tab.sendMouse({ type: 'mouseMoved', ...aim.point });
    seen = await tab.move('popover', { popover, waitMs }, [anchor], waitMs + limits.call_ms).catch(unlessGone);
    if (dismiss) await tab.sendMouse({ type: 'mouseMoved', x: 1, y: 1 });
  }
  const card = {
    hovered: !!aim.point,
    htmlSnippet: seen.html ?? null,
    popoverSelector: seen.discovered ? '[auto-discovered popover]' : (popover ?? null),
    autoDiscovered: !!seen.discovered,
  };
  return { card, reason: seen.reason ?? null, anchorHref: aim.href ?? '', anchorText: aim.text ?? '' };
}
