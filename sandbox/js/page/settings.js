// What a test runner may change before a script starts.

import { firstUrl, input, limits } from '../core/supervisor.js';

export const settings = {
  /**
   * What relative URLs and URL patterns start from.
   * @type {string | undefined}
   */
  get baseURL() {
    return [input.url, firstUrl].find(url => typeof url === 'string' && url && url !== 'about:blank');
  },
  set baseURL(value) {
    Object.defineProperty(this, 'baseURL', { value, writable: true });
  },
  testIdAttribute: 'data-testid',
  expectTimeout: 5000,
  /** Of an action or a navigation that names none. */
  usualTimeout: () => limits.navigation_ms,
  /** Set for a program that was written for Playwright. @type {unknown} */
  browser: null,
  isSpec: false,
  /** The usual options of `toPass`. @type {object | undefined} */
  toPass: undefined,
  /** How an aria template matches children, unless it says. @type {string | undefined} */
  ariaChildren: undefined,
};
