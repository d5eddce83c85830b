// The `$` functions that work on every match.
import { knownOptions } from '../core/arguments.js';
import { amount, badArgument, fields, noContainers, text } from './arguments.js';
import { pause } from './tab.js';

/** @typedef {import('./tab.js').Tab} Tab */
/** @typedef {(tab: Tab, containerSel: unknown, what: unknown, settings: unknown) => Promise<unknown>} ListFunction */

/** @type {(tab: Tab, sel: unknown) => Promise<number>} */
export const $count = (tab, sel) => tab.read('count', { selector: anyText('$count: sel', sel) });

/** @type {(tab: Tab, sel: unknown) => Promise<object[]>} */
export const $list = (tab, sel) => tab.read('list', { selector: anyText('$list: sel', sel) });

/**
 * A string that is no selector matches nothing here, but anything else is the script's mistake.
 * @param {string} name
 * @param {unknown} value
 */
function anyText(name, value) {
  if (typeof value !== 'string') throw badArgument(name, 'a CSS selector', value);
  return value;
}

/** @type {(caller: string, multi: boolean) => ListFunction} */
const extractor = (caller, multi) => async (tab, containerSel, fieldMap, settings) => {
  const selector = text(`${caller}: containerSel`, containerSel);
  const { allowEmpty } = knownOptions(`${caller}: options`, settings, ['allowEmpty']);
  const records = await tab.read('records', { selector, fields: fields(caller, fieldMap), multi });
  if (records.length === 0 && !allowEmpty) throw await tab.withNearest(noContainers(caller, selector), selector);
  return records;
};

export const $extractList = extractor('$extractList', false);
export const $extractListMulti = extractor('$extractListMulti', true);

/** @type {ListFunction} */
export const $clickInList = async (tab, containerSel, subSel, settings) => {
  const selector = text('$clickInList: containerSel', containerSel);
  const css = text('$clickInList: subSel', subSel);
  const given = knownOptions('$clickInList: options', settings, ['delayMs']);
  const delayMs = amount('$clickInList: delayMs', given.delayMs, 500);
  const containers = await tab.hold('matches', { selector });
  const errors = [];
  for (const [index, container] of containers.entries()) {
    const reason = await tab.move('clickWithin', { css }, [container]).catch(error => {
      if (error?.code === 'TARGET_CHANGED') return 'container no longer in the page';
      if (error?.code === 'BAD_INPUT') return error.message;
      throw error;
    });
    if (reason) errors.push({ index, reason });
    else if (delayMs) await pause(delayMs);
  }
  return { clicked: containers.length - errors.length, errors };
};
