// `browser`, `request` and `chromium`. The first plain context is the job's own, and each other is a further one.

import { lingering } from '../core/job.js';
import native from '../core/native.js';
import { syscall } from '../core/supervisor.js';
import { check, checkOptions, lackingMembers, unsupported } from '../page/arguments.js';
import { BrowserContext } from '../page/context.js';
import { TimeoutError, hasCode } from '../page/deadline.js';
import { Emitter } from '../page/emitter.js';
import { publish } from '../page/publish.js';
import { settings } from '../page/settings.js';
import { MEDIA, askedBy, checkContextOptions, checkLaunchOptions } from './context-options.js';
import { devices } from './devices.js';

/** @typedef {import('../page/arguments.js').Options} Options */

const NO_SERVICE_WORKERS = 'if (navigator.serviceWorker) navigator.serviceWorker.register = async () => {}';

/** @type {Set<BrowserContext>} */
export const contexts = new Set();

/** Those that earlier tests have left open. They are closed when there is no room for another. @type {Set<BrowserContext>} */
export const leftOver = new Set();

export const defaults = {
  /** Those of the running test, which `newContext` starts from. */
  options: /** @type {Options} */ ({}),
  /** Every plain context is the job's own, as `--connect` and `--isolation shared` ask. */
  sharesContext: false,
};

let isOwnContextFree = true;

/** @param {object} asked @returns {Promise<number>} */
async function openFurther(asked) {
  try {
    return await syscall('context.open', asked);
  } catch (error) {
    const [oldest] = leftOver;
    if (!oldest || !hasCode(error, 'TOO_LARGE')) throw error;
    await oldest.close();
    return openFurther(asked);
  }
}

/** @param {Options} given @param {Browser} [owner] Without one, it has no pages. */
async function open(given, owner) {
  const options = checkContextOptions({ ...defaults.options, ...given });
  const asked = await askedBy(options);
  const isOwn = !!owner && (isOwnContextFree || defaults.sharesContext) && !Object.keys(asked).length;
  const usesDefaultTab = isOwn && isOwnContextFree;
  isOwnContextFree &&= !isOwn;
  const context = new BrowserContext(isOwn ? undefined : await openFurther(asked), usesDefaultTab);
  contexts.add(context);
  context.on('close', () => [contexts, leftOver].forEach(set => set.delete(context)));
  const media = MEDIA.filter(name => options[name]).map(name => [name, options[name]]);
  Object.assign(context, { _browser: owner, _options: options, _media: media.length ? Object.fromEntries(media) : undefined });
  context._timeouts = { action: options.actionTimeout || undefined, navigation: options.navigationTimeout || undefined };
  if (options.extraHTTPHeaders) await context.setExtraHTTPHeaders(options.extraHTTPHeaders);
  if (!owner) return context;
  if (options.geolocation) await context.setGeolocation(options.geolocation);
  if (options.offline) await context.setOffline(true);
  if (options.permissions) await context.grantPermissions(options.permissions);
  if (options.serviceWorkers === 'block') await context.addInitScript(NO_SERVICE_WORKERS);
  if (options.recordHar) await native.require('page/har.js').record(context, context, options.recordHar);
  return context;
}

/** One user's view of the browser that is already running. */
class Browser extends Emitter {
  #options;
  #isClosed = false;

  /** @param {Options} options What its contexts start from. */
  constructor(options) {
    super(['disconnected'], () => {});
    this.#options = options;
  }

  /** @param {Options} [options] */
  async newContext(options) {
    return open({ ...this.#options, ...check('options', options ?? {}, 'object') }, this);
  }

  /** @param {Options} [options] */
  async newPage(options) {
    const context = await this.newContext(options);
    return (await context.newPage()).on('close', () => context.close());
  }

  contexts() {
    return [...contexts].filter(context => context._browser === this);
  }

  browserType() {
    return playwright.chromium;
  }

  isConnected() {
    return !this.#isClosed;
  }

  /** @param {Options} [options] */
  async close(options) {
    await Promise.all(this.contexts().map(context => context.close(options)));
    this.#isClosed = true;
    this._emit('disconnected', this);
  }
}

publish(Browser, 'browser');

export const browser = new Browser({});

/** @template {object} T @param {string} name @param {T} members @returns {T} */
const withLacking = (name, members) => Object.assign(Object.create(lackingMembers(name)), members);

/** @param {string} name */
const browserType = name =>
  withLacking(name, {
    name: () => name,
    /** @param {Options} [options] */
    async launch(options) {
      if (name !== 'chromium') throw unsupported(name, 'only Chromium runs here');
      const { args, proxy, headless, ...others } = check('options', options ?? {}, 'object');
      const ignored = Object.keys(others).concat(headless === false ? 'headless (pass --headed)' : []);
      if (ignored.length) console.warn(`the browser is already running, so these options of launch are ignored: ${ignored.join(', ')}`);
      lingering.isWanted = true;
      settings.browser ??= browser;
      return new Browser(checkLaunchOptions({ args, proxy }));
    },
  });

export const playwright = {
  chromium: browserType('chromium'),
  firefox: browserType('firefox'),
  webkit: browserType('webkit'),
  devices,
  errors: { TimeoutError },
  request: withLacking('request', {
    /** It has cookies of its own, and starts no browser. @param {Options} [given] */
    async newContext(given) {
      const { timeout, failOnStatusCode, maxRedirects, ...options } = check('options', given ?? {}, 'object');
      const context = await open(options);
      const own = { timeout, failOnStatusCode, maxRedirects };
      context.request._defaults = checkOptions(own, { timeout: 'milliseconds', failOnStatusCode: 'boolean', maxRedirects: 'integer' });
      return Object.assign(context.request, { dispose: () => context.close() });
    },
  }),
  selectors: withLacking('selectors', {
    /** @param {string} name */
    setTestIdAttribute: name => void (settings.testIdAttribute = check('attributeName', name, 'string')),
  }),
};
