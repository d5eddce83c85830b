// Who is compared, and how each is started.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { file, tabwarden } from '../support/contender.mjs';

/**
 * @typedef {object} Contender
 * @property {string} group those that get the same pages, and isolate them alike
 * @property {string} label
 * @property {string} [peer] none for tabwarden
 * @property {string} [script]
 * @property {string[]} [options]
 * @property {number} [scale] how many times the usual pages it gets, so that its start counts for little
 * @property {boolean} [shared]
 * @property {boolean} [tuned]
 */

const FRESH = 'Rendered by script, each in a clean context';
const SHARED = 'Rendered by script, with tabs and cookies reused';
export const SERVED = 'Rendered by the server';

const AUTO = { label: 'tabwarden --engine auto', script: 'as-taught.js', options: ['--engine', 'auto'] };
const LIGHTPANDA = { label: 'Bare Lightpanda', peer: 'lightpanda', scale: 15 };

/** @type {Record<string, Contender>} */
export const CONTENDERS = {
  'tabwarden-auto': { group: FRESH, ...AUTO, scale: 15 },
  lightpanda: { group: FRESH, ...LIGHTPANDA },
  'tabwarden-wiped': { group: FRESH, label: 'tabwarden --isolation wiped', options: ['--isolation', 'wiped'] },
  tabwarden: { group: FRESH, label: 'tabwarden' },
  floor: { group: FRESH, label: 'Bare DevTools', peer: 'floor' },
  'playwright-tuned': { group: FRESH, label: 'Playwright, tuned', peer: 'playwright', tuned: true },
  playwright: { group: FRESH, label: 'Playwright', peer: 'playwright' },
  'tabwarden-shared': { group: SHARED, label: 'tabwarden --isolation shared', options: ['--isolation', 'shared'] },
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
  'tabwarden-auto-static': { group: SERVED, ...AUTO, scale: 50 },
  'tabwarden-static': { group: SERVED, label: 'tabwarden, fetch and parse', script: 'no-browser.js', scale: 25 },
  'lightpanda-static': { group: SERVED, ...LIGHTPANDA },
  'crawlee-cheerio': { group: SERVED, label: 'Crawlee with Cheerio', peer: 'cheerio', scale: 25 },
  'playwright-static': { group: SERVED, label: 'Playwright', peer: 'playwright' },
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
  options.push(...(contender.options ?? []), ...(jobs ? ['-j', `${jobs}`] : []));
  return tabwarden(`speed/${contender.script ?? 'in-browser.js'}`, options, ['url', ...urls]);
}
