// `devices`, by Playwright's names.

import native from '../core/native.js';

/** @type {Record<string, object> | undefined} */
let known;

function all() {
  /** @type {typeof import('./device-table.js')} */
  const { DEVICES, USER_AGENTS } = native.require('test/device-table.js');
  return (known ??= Object.fromEntries(
    DEVICES.map(([name, defaultBrowserType, agent, deviceScaleFactor, isMobile, hasTouch, ...sides]) => {
      const [viewport, screen] = [0, 2].map(at => ({ width: sides[at], height: sides[at + 1] }));
      const kind = { isMobile: !!isMobile, hasTouch: !!hasTouch, defaultBrowserType };
      return [name, { userAgent: USER_AGENTS[agent], viewport, screen, deviceScaleFactor, ...kind }];
    }),
  ));
}

/** A name that is newer than our list must not quietly stand for a desktop. @type {Record<string, object>} */
export const devices = new Proxy(
  {},
  {
    get: (_, name) => Reflect.get(all(), name) ?? (typeof name === 'string' && /^[A-Zi]/.test(name) ? { unknownDevice: name } : undefined),
    has: (_, name) => name in all(),
    ownKeys: () => Object.keys(all()),
    getOwnPropertyDescriptor: (_, name) => Object.getOwnPropertyDescriptor(all(), name),
  },
);
