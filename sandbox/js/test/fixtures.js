// Fixtures: which a function asks for, their setting up in order, and their tearing down.

import { badInput, unsupported } from '../page/arguments.js';
import { settings } from '../page/settings.js';
import { browser, defaults, playwright } from './browser.js';
import { CONTEXT_OPTIONS, checkLaunchOptions } from './context-options.js';
import { running } from './info.js';

/** @typedef {import('./declare.js').Layer} Layer */
/** @typedef {{ name: string, make: unknown, scope: string, auto: boolean, option: boolean, timeout?: number,
 *   base?: Definition }} Definition */
/** @typedef {{ make: unknown, needs: unknown[], value: unknown, tearDown: () => Promise<unknown> }} Instance */

/** Set when nothing will follow the running test, so that the job's own end can dispose of its context. */
export const last = { isRunning: false };

/** A fixture of ours names what it needs, and does not take them apart. @param {string[]} needs @param {Function} make */
const needing = (needs, make) => Object.assign(make, { _needs: needs });

const OPTION_NAMES = Object.keys(CONTEXT_OPTIONS);

/** What a test is shown of an option that nothing sets. The context then has what the run's flags say. @type {Layer} */
const UNSET = {
  ...{ acceptDownloads: true, bypassCSP: false, hasTouch: false, isMobile: false, javaScriptEnabled: true, offline: false },
  viewport: { width: 1280, height: 720 },
};

/** @param {unknown} value */
const workerOption = value => [value, { option: true, scope: 'worker' }];

/** @param {any} given @param {Function} use */
function gatherOptions({ browserName, launchOptions, testIdAttribute, ...given }, use) {
  if (browserName !== 'chromium') throw unsupported(`the browser ${browserName}`, "for its device alone, add browserName: 'chromium'");
  const own = Object.entries(given).filter(([name, value]) => value !== UNSET[name]);
  defaults.options = { ...checkLaunchOptions(launchOptions), ...Object.fromEntries(own) };
  Object.assign(settings, { baseURL: given.baseURL, testIdAttribute });
  return use(defaults.options);
}

/** @type {Layer} */
export const BUILT_IN = {
  ...Object.fromEntries(
    OPTION_NAMES.map(name => [
      name,
      [needing(['contextOptions'], (/** @type {any} */ { contextOptions }, /** @type {Function} */ use) => use(contextOptions[name] ?? UNSET[name])), { option: true }],
    ]),
  ),
  contextOptions: [{}, { option: true }],
  testIdAttribute: ['data-testid', { option: true }],
  channel: workerOption(undefined),
  connectOptions: workerOption(undefined),
  headless: workerOption(true),
  launchOptions: workerOption({}),
  screenshot: workerOption('only-on-failure'),
  trace: workerOption('off'),
  video: workerOption('off'),
  defaultBrowserType: workerOption('chromium'),
  browserName: workerOption(needing(['defaultBrowserType'], (/** @type {any} */ given, /** @type {Function} */ use) => use(given.defaultBrowserType))),
  browser: [browser, { scope: 'worker' }],
  playwright: [playwright, { scope: 'worker' }],
  _options: [needing([...OPTION_NAMES, 'browserName', 'launchOptions', 'testIdAttribute'], gatherOptions), { auto: true }],
  context: needing(['_options', 'browser'], async (/** @type {any} */ given, /** @type {Function} */ use) => {
    const context = await given.browser.newContext();
    await use(context);
    if (!last.isRunning || context._beforeClose.length) await context.close();
  }),
  page: needing(['context'], async (/** @type {any} */ { context }, /** @type {Function} */ use) =>
    use(await context.newPage()),
  ),
  request: needing(['_options'], async (/** @type {unknown} */ _, /** @type {Function} */ use) => {
    const client = await playwright.request.newContext();
    await use(client);
    await client.dispose();
  }),
};

/** The names that a function takes out of its first parameter. @param {any} body @returns {string[]} */
export function namesOf(body) {
  if (body._needs) return body._needs;
  const source = String(body).replace(/\/\*[^]*?\*\/|\/\/.*/g, '');
  const [, first, rest] = /^(?:async\b)?\s*(?:function\b)?[\s*]*[\w$]*\s*\(\s*([^])([^]*)/.exec(source) ?? [];
  if (first === ')') return [];
  if (first !== '{')
    throw badInput('the first parameter of a test, a hook or a fixture must take fixtures apart, as in ({ page })');
  const names = [''];
  let depth = 0;
  for (const letter of rest) {
    depth += Number('{[('.includes(letter)) - Number('}])'.includes(letter));
    if (depth < 0) break;
    if (depth === 0 && letter === ',') names.push('');
    else names[names.length - 1] += letter;
  }
  if (names.some(name => name.includes('...')))
    throw badInput('fixtures must each be named; a rest parameter cannot have them');
  return names
    .map(name =>
      name
        .split(/[:=]/)[0]
        .trim()
        .replace(/^['"]|['"]$/g, ''),
    )
    .filter(Boolean);
}

/** @param {any} value */
const hasOptions = value =>
  Array.isArray(value) &&
  value.length === 2 &&
  ['scope', 'auto', 'option', 'timeout', 'title', 'box'].some(key => value[1]?.[key] !== undefined);

/**
 * Each fixture's latest definition, which leads to those that it overrides.
 * @param {Layer[]} layers
 * @param {Layer} configured The config's values, which count for options alone.
 */
export function define(layers, configured) {
  /** @type {Map<string, Definition>} */
  const pool = new Map();
  for (const [name, given] of layers.flatMap(layer => Object.entries(layer))) {
    const base = pool.get(name);
    const [make, { scope = base?.scope ?? 'test', auto = base?.auto ?? false, option = false, timeout = base?.timeout }] = hasOptions(given)
      ? given
      : [given, {}];
    // An option that is set to undefined goes back to what the config says.
    let original = make === undefined && !option ? base : undefined;
    while (original && !original.option) original = original.base;
    const definition = original ?? { name, make, scope, auto, option, timeout, base };
    pool.set(
      name,
      option && configured[name] !== undefined
        ? { ...definition, make: configured[name], base: definition }
        : definition,
    );
  }
  return pool;
}

/** The fixtures of one test, or those that all tests of a job share. */
export class Fixtures {
  /** @type {Instance[]} */
  #instances = [];
  #info;
  #shared;

  /** @param {unknown} info What a fixture gets as its third argument. @param {Fixtures} [shared] */
  constructor(info, shared) {
    this.#info = info;
    this.#shared = shared;
  }

  /** @param {string[]} names @param {Map<string, Definition>} pool @param {Definition[]} waiting Those that asked. */
  async get(names, pool, waiting = []) {
    /** @type {Record<string, unknown>} */
    const values = {};
    const asker = waiting.at(-1);
    for (const name of names) {
      const definition = name === asker?.name ? asker.base : pool.get(name);
      if (!definition)
        throw badInput(
          `there is no fixture "${name}"${asker ? `, which "${asker.name}" asks for` : ''}; add it with test.extend`,
        );
      if (waiting.includes(definition))
        throw badInput(`fixtures wait for each other: ${[...waiting, definition].map(it => it.name).join(', ')}`);
      if (asker?.scope === 'worker' && definition.scope !== 'worker')
        throw badInput(`worker fixture "${asker.name}" cannot depend on a test fixture "${name}"`);
      const owner = definition.scope === 'worker' ? (this.#shared ?? this) : this;
      values[name] = await owner.#valueOf(definition, pool, [...waiting, definition]);
    }
    return values;
  }

  /** @param {Definition} definition @param {Map<string, Definition>} pool @param {Definition[]} waiting */
  async #valueOf({ name, make, timeout }, pool, waiting) {
    if (typeof make !== 'function') return make;
    const given = await this.get(namesOf(make), pool, waiting);
    const needs = Object.values(given);
    const known = this.#instances.find(
      it => it.make === make && it.needs.every((need, at) => Object.is(need, needs[at])),
    );
    if (known) return known.value;
    /** @type {PromiseWithResolvers<{ value: unknown }>} */
    const ready = Promise.withResolvers();
    /** @type {PromiseWithResolvers<void>} */
    const released = Promise.withResolvers();
    const life = Promise.try(() =>
      make(given, (/** @type {unknown} */ value) => (ready.resolve({ value }), released.promise), this.#info),
    );
    life.then(() => ready.reject(badInput(`the fixture "${name}" ended without calling use()`)), ready.reject);
    /** @template T @param {Promise<T>} work */
    const timed = work => (timeout === undefined || !running.info ? work : running.info._apart(name, timeout, work));
    const { value } = await timed(ready.promise);
    this.#instances.push({ make, needs, value, tearDown: () => (released.resolve(), timed(life)) });
    return value;
  }

  /** @param {(error: unknown) => void} onError */
  async tearDown(onError) {
    for (const instance of this.#instances.splice(0).reverse()) await instance.tearDown().catch(onError);
  }
}
