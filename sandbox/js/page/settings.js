// What a test runner may change before a script starts.

import { input } from '../core/host.js';

export const settings = {
  /**
   * What relative URLs and URL patterns start from.
   * @type {string | undefined}
   */
  baseURL: typeof input.url === 'string' && input.url ? input.url : undefined,
  testIdAttribute: 'data-testid',
  expectTimeout: 5000,
};
