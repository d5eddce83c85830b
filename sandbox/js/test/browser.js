// `browser` and `request`: contexts for tests. The first plain one is the job's own, and each other is a further one.

import { syscall } from '../core/supervisor.js';
import { badInput, lackingMembers, unsupported } from '../page/arguments.js';
import { BrowserContext } from '../page/context.js';
import { readText } from '../page/files.js';
import { running } from './info.js';

/** @typedef {import('../page/arguments.js').Options} Options */

/** Options that a test could not pass without, with what they are when unset, and what to do instead. */
const LACKING = {
  geolocation: [undefined, 'set navigator.geolocation in an init script'],
  httpCredentials: [undefined, 'pass --auth ORIGIN=USER:PASSWORD'],
  javaScriptEnabled: [true, 'scripts always run'],
  offline: [false, 'abort requests with page.route'],
  proxy: [undefined, 'pass --proxy'],
};

const MEDIA = ['colorScheme', 'contrast', 'forcedColors', 'reducedMotion'];

export const CONTEXT_OPTIONS = [
  ...['baseURL', 'extraHTTPHeaders', 'locale', 'storageState', 'timezoneId', 'unknownDevice', 'userAgent', 'viewport'],
  ...['actionTimeout', 'navigationTimeout', ...MEDIA, ...Object.keys(LACKING)],
];

/** @type {Set<BrowserContext>} */
export const contexts = new Set();

/** The options of the running test, which `newContext` starts from. */
export const defaults = { options: /** @type {Options} */ ({}) };

let isOwnContextFree = true;

/** @param {Options | undefined} given @param {boolean} mayBeOwn */
async function open(given, mayBeOwn) {
  const options = { ...defaults.options, ...given };
  for (const [name, [unset, advice]] of Object.entries(LACKING)) {
    if ((options[name] ?? unset) !== unset) throw unsupported(`the option ${name}`, String(advice));
  }
  if (options.unknownDevice)
    throw badInput(`the size of the device "${options.unknownDevice}" is not known; give a viewport instead`);
  const { viewport, userAgent, locale, timezoneId: timezone, storageState } = options;
  const state = typeof storageState === 'string' ? JSON.parse(await readText(storageState)) : storageState;
  const asked = {
    viewport: viewport ? `${viewport.width}x${viewport.height}` : undefined,
    userAgent,
    locale,
    timezone,
    state,
  };
  const isOwn = mayBeOwn && isOwnContextFree && Object.values(asked).every(value => value == null);
  isOwnContextFree &&= !isOwn;
  const context = new BrowserContext(isOwn ? undefined : await syscall('context.open', asked));
  const media = MEDIA.filter(name => options[name]).map(name => [name, options[name]]);
  if (media.length) context._media = Object.fromEntries(media);
  context._timeouts = {
    action: options.actionTimeout || undefined,
    navigation: options.navigationTimeout || undefined,
  };
  context.request._baseURL = options.baseURL;
  if (options.extraHTTPHeaders) await context.setExtraHTTPHeaders(options.extraHTTPHeaders);
  contexts.add(context);
  return context.on('close', () => contexts.delete(context));
}

export const browser = Object.assign(Object.create(lackingMembers('browser')), {
  /** @param {Options} [options] */
  newContext: options => open(options, true),
  /** @param {Options} [options] */
  async newPage(options) {
    const context = await open(options, true);
    return (await context.newPage()).on('close', () => context.close());
  },
  contexts: () => [...contexts].filter(context => context.pages().length),
  browserType: () => ({ name: () => 'chromium' }),
  isConnected: () => true,
  close: async () => void (await Promise.all([...contexts].map(context => context.close()))),
});

export const request = {
  /** It has cookies of its own, and starts no browser. @param {Options} [options] */
  async newContext(options) {
    running.require('request.newContext');
    const context = await open(options, false);
    return Object.assign(context.request, { dispose: () => context.close() });
  },
};
