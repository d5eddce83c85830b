// The options of a context and of a browser: which the supervisor must know, and which cannot be had here.

import { badInput, checkOptions, defined, unsupported } from '../page/arguments.js';
import { readText } from '../page/files.js';

/** @typedef {import('../page/arguments.js').Options} Options */

/** Options that could change a verdict, with what they are when unset, and what to do instead. */
const LACKING = {
  acceptDownloads: [true, 'downloads are always accepted'],
  clientCertificates: [undefined, 'put a proxy that holds the certificate in front of the site'],
  locateOnlyVisible: [false, 'add visible() to the locators'],
  proxy: [undefined, 'pass --proxy'],
};

export const MEDIA = ['colorScheme', 'contrast', 'forcedColors', 'reducedMotion'];

/** @type {Record<string, import('../page/arguments.js').Kind>} */
export const CONTEXT_OPTIONS = {
  ...Object.fromEntries([...MEDIA, ...Object.keys(LACKING)].map(name => [name, 'any'])),
  actionTimeout: 'milliseconds',
  baseURL: 'string',
  bypassCSP: 'boolean',
  deviceScaleFactor: 'number',
  extraHTTPHeaders: 'strings',
  geolocation: 'object',
  hasTouch: 'boolean',
  httpCredentials: 'any',
  ignoreHTTPSErrors: 'boolean',
  isMobile: 'boolean',
  javaScriptEnabled: 'boolean',
  locale: 'string',
  navigationTimeout: 'milliseconds',
  offline: 'boolean',
  permissions: 'array',
  recordHar: 'object',
  recordVideo: 'object',
  screen: 'object',
  serviceWorkers: ['allow', 'block'],
  storageState: 'any',
  strictSelectors: 'boolean',
  timezoneId: 'string',
  unknownDevice: 'string',
  userAgent: 'string',
  viewport: 'object',
};

/** Switches that concern the browser's process or its window, and nothing that a page does. */
const IDLE_SWITCH = new RegExp(
  `^--(${`no-sandbox no-zygote no-first-run no-default-browser-check single-process headless incognito mute-audio
    start-maximized start-fullscreen window-size window-position use-gl use-angle enable-gpu enable-logging log-level
    font-render-hinting auto-open-devtools-for-tabs disable-blink-features=AutomationControlled
    disable-(setuid-sandbox|dev-shm-usage|gpu[\\w-]*|extensions|infobars|software-rasterizer|accelerated-2d-canvas)
    disable-(background[\\w-]*|renderer-backgrounding|sync|translate|default-apps|breakpad|search-engine-choice-screen)`
    .split(/\s+/)
    .join('|')})(=|$)`,
);

/** The browser is already running. Gives the options of a context that do what its switches would. @param {Options} launch */
export function checkLaunchOptions({ args = [], proxy }) {
  if (proxy) throw unsupported('launchOptions.proxy', 'pass --proxy');
  const insecure = '--ignore-certificate-errors';
  const other = args.find((/** @type {string} */ arg) => arg !== insecure && !IDLE_SWITCH.test(arg));
  if (other) throw unsupported(`the browser's switch ${other}`, 'it could change what pages do, so remove it');
  return args.includes(insecure) ? { ignoreHTTPSErrors: true } : {};
}

/** Gives them without those that are unset. @param {Options} given */
export function checkContextOptions(given) {
  const { defaultBrowserType, ...rest } = Object.fromEntries(Object.entries(given).filter(([, value]) => value !== null));
  const options = defined(checkOptions(rest, CONTEXT_OPTIONS));
  for (const [name, [unset, advice]] of Object.entries(LACKING)) {
    if ((options[name] ?? unset) !== unset) throw unsupported(`the option ${name}`, String(advice));
  }
  if (options.unknownDevice) throw badInput(`the device "${options.unknownDevice}" is not known; give a viewport instead`);
  if (options.recordVideo) console.warn('recordVideo is ignored; a trace has a picture of each step');
  return options;
}

/** The parameters of `context.open`. There are none for a context like the job's own. @param {Options} options */
export async function askedBy(options) {
  const { viewport, screen, userAgent, locale, timezoneId: timezone, storageState, httpCredentials } = options;
  /** @param {{ width: number, height: number } | undefined} size */
  const written = size => size && `${size.width}x${size.height}`;
  const features = defined({
    isMobile: options.isMobile || undefined,
    hasTouch: options.hasTouch || undefined,
    deviceScaleFactor: options.deviceScaleFactor,
    screen: written(screen),
    bypassesCsp: options.bypassCSP || undefined,
    disablesScripts: options.javaScriptEnabled === false || undefined,
    ignoresHttpsErrors: options.ignoreHTTPSErrors || undefined,
    httpCredentials:
      httpCredentials &&
      checkOptions(httpCredentials, { username: 'string', password: 'string', origin: 'string', send: ['always', 'unauthorized'] }),
  });
  const state = typeof storageState === 'string' ? JSON.parse(await readText(storageState)) : storageState;
  const hasFeatures = Object.keys(features).length > 0;
  return defined({ viewport: written(viewport), userAgent, locale, timezone, state, features: hasFeatures ? features : undefined });
}
