// Who is compared, and how each is started.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { file, tabwarden } from '../support/contender.mjs';

/**
 * @typedef {object} Contender
 * @property {string} group those that give jobs the same isolation
 * @property {string} label
 * @property {string} [peer] none for tabwarden
 * @property {string} [isolation]
 * @property {boolean} [shared]
 * @property {boolean} [tuned]
 */

const FRESH = 'Each page in a clean context';
const SHARED = 'Tabs and cookies reused';
export const NO_BROWSER = 'No browser';

/** @type {Record<string, Contender>} */
export const CONTENDERS = {
  'tabwarden-wiped': { group: FRESH, label: 'tabwarden --isolation wiped', isolation: 'wiped' },
  tabwarden: { group: FRESH, label: 'tabwarden' },
  floor: { group: FRESH, label: 'Bare DevTools', peer: 'floor' },
  'playwright-tuned': { group: FRESH, label: 'Playwright, tuned', peer: 'playwright', tuned: true },
  playwright: { group: FRESH, label: 'Playwright', peer: 'playwright' },
  'tabwarden-shared': { group: SHARED, label: 'tabwarden --isolation shared', isolation: 'shared' },
  'floor-shared': { group: SHARED, label: 'Bare DevTools', peer: 'floor', shared: true },
  'playwright-shared-tuned': {
    group: SHARED,
    label: 'Playwright, tuned',
    peer: 'playwright',
    shared: true,
    tuned: true,
  },
  'playwright-shared': { group: SHARED, label: 'Playwright', peer: 'playwright', shared: true },
  crawlee: { group: SHARED, label: 'Crawlee with Playwright', peer: 'crawlee' },
  'tabwarden-static': { group: NO_BROWSER, label: 'tabwarden' },
  'crawlee-cheerio': { group: NO_BROWSER, label: 'Crawlee with Cheerio', peer: 'cheerio' },
};

/**
 * @param {Contender} contender
 * @param {{ origin: string, item: string, fields: object }} site
 * @param {string[]} urls
 * @param {number} jobs 0 leaves it to tabwarden
 * @returns {import('../support/contender.mjs').Command}
 */
export function commandOf(contender, { origin, item, fields }, urls, jobs) {
  if (contender.peer) {
    return scratch => {
      const plan = join(scratch, 'plan.json');
      writeFileSync(plan, JSON.stringify({ ...contender, urls, jobs, item, fields }));
      return [process.execPath, file('speed/peer.mjs'), plan];
    };
  }
  const options = ['--allow', origin, '--set', `item=${item}`, '--set', `fields=${JSON.stringify(fields)}`];
  options.push('--isolation', contender.isolation ?? 'fresh', ...(jobs ? ['-j', `${jobs}`] : []));
  return tabwarden(contender.group === NO_BROWSER ? 'speed/no-browser.js' : 'speed/in-browser.js', options, [
    'url',
    ...urls,
  ]);
}
