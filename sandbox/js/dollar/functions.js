// Binds the `$` functions to a tab.
import { checkArity } from '../core/arguments.js';
import { atCallSite } from '../core/supervisor.js';
import * as elements from './elements.js';
import * as hover from './hover.js';
import * as lists from './lists.js';
import * as openTab from './open-tab.js';
import * as scroll from './scroll.js';

/** @param {import('./tab.js').Tab} tab */
export function functionsOn(tab) {
  /** @type {Record<string, (tab: import('./tab.js').Tab, ...values: any[]) => Promise<unknown>>} */
  const unbound = { ...elements, ...lists, ...scroll, ...hover, ...openTab };
  /** @type {Record<string, (...values: any[]) => Promise<unknown>>} */
  const bound = {};
  for (const [name, work] of Object.entries(unbound)) {
    bound[name] = (...values) => atCallSite(() => work(tab, ...checkArity(values, work.length - 1, name)));
  }
  return bound;
}
