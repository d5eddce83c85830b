// A context's permissions. Chromium has one clipboard for all sessions, so the page is given the script's own instead.

import { badInput, unsupported } from './arguments.js';
import { hiddenName } from './evaluate.js';
import { clipboard } from './keyboard.js';

/** Playwright's names, and the browser's. @type {Record<string, string>} */
const OF_BROWSER = {
  accelerometer: 'sensors',
  'ambient-light-sensor': 'sensors',
  'background-sync': 'backgroundSync',
  geolocation: 'geolocation',
  gyroscope: 'sensors',
  'local-network-access': 'localNetworkAccess',
  magnetometer: 'sensors',
  notifications: 'notifications',
  'payment-handler': 'paymentHandler',
  'screen-wake-lock': 'wakeLockScreen',
  'storage-access': 'storageAccess',
};
const OF_CLIPBOARD = ['clipboard-read', 'clipboard-write'];
const OF_MACHINE = ['camera', 'local-fonts', 'microphone', 'midi', 'midi-sysex'];

/**
 * Runs in the page.
 * @param {string} name The function that asks the script.
 */
function useOwnClipboard(name) {
  const window = /** @type {any} */ (globalThis);
  if (!window.Clipboard) return;
  /** @param {unknown[]} args */
  const ask = (...args) => window[name](...args);
  const read = async () => (await ask('read')) ?? Promise.reject(new window.DOMException('Read permission denied.', 'NotAllowedError'));
  Object.assign(window.Clipboard.prototype, {
    readText: async () => (await read())['text/plain'] ?? '',
    writeText: (/** @type {unknown} */ text) => ask('write', { 'text/plain': `${text}` }),
    async read() {
      const blobs = Object.entries(await read()).map(([type, text]) => [type, new window.Blob([text], { type })]);
      return blobs.length ? [new window.ClipboardItem(Object.fromEntries(blobs))] : [];
    },
    /** @param {any[]} items */
    async write([item]) {
      /** @param {string} type */
      const entryOf = async type =>
        type.startsWith('text/') ? [type, await (await item.getType(type)).text()] : Promise.reject(new Error(`${type} cannot be copied here`));
      await ask('write', Object.fromEntries(await Promise.all(item.types.map(entryOf))));
    },
  });
  window.addEventListener('copy', (/** @type {any} */ { defaultPrevented, clipboardData: data }) => {
    const given = defaultPrevented && data.types.map((/** @type {string} */ type) => [type, data.getData(type)]);
    ask('write', given ? Object.fromEntries(given) : { 'text/plain': `${window.getSelection()}` });
  });
  const { query } = window.Permissions.prototype;
  window.Permissions.prototype.query = async function (/** @type {any} */ wanted) {
    const status = await query.call(this, wanted);
    const isGranted = /^clipboard-/.test(wanted.name) && (await ask('query', wanted.name));
    return isGranted ? Object.defineProperty(status, 'state', { value: 'granted' }) : status;
  };
}

export class Permissions {
  #context;
  /** By origin, of which `undefined` is every one. @type {Map<string | undefined, Set<string>>} */
  #granted = new Map();
  #hasClipboard = false;

  /** @param {import('./context.js').BrowserContext} context */
  constructor(context) {
    this.#context = context;
  }

  /** @param {string[]} names @param {string | undefined} url */
  async grant(names, url) {
    for (const name of names) {
      if (OF_MACHINE.includes(name)) throw unsupported(`the permission ${name}`, 'it would open this machine to the page');
      if (!Object.hasOwn(OF_BROWSER, name) && !OF_CLIPBOARD.includes(name)) throw badInput(`Unknown permission: ${name}`);
    }
    const origin = url && new URL(url).origin;
    this.#granted.set(origin, new Set([...(this.#granted.get(origin) ?? []), ...names]));
    if (!this.#hasClipboard && names.some(name => OF_CLIPBOARD.includes(name))) await this.#shareClipboard();
    await this.#send();
  }

  async clear() {
    this.#granted.clear();
    await this.#send();
  }

  #send() {
    const permissions = [...this.#granted].map(([origin, names]) => ({
      origin,
      permissions: [...names, ...(this.#granted.get(undefined) ?? [])].flatMap(name => OF_BROWSER[name] ?? []),
    }));
    return this.#context._configure({ permissions });
  }

  async #shareClipboard() {
    this.#hasClipboard = true;
    const name = hiddenName('clipboard');
    await this.#context.exposeBinding(name, ({ frame }, what, given) => {
      /** @param {string} permission */
      const has = permission => [undefined, URL.parse(frame.url())?.origin].some(origin => this.#granted.get(origin)?.has(permission));
      if (what === 'write') clipboard.data = given;
      return what === 'query' ? has(given) : what === 'read' && has('clipboard-read') ? clipboard.data : undefined;
    });
    await this.#context._install(`(${useOwnClipboard})("${name}")`);
  }
}
