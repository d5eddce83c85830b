// What a spec imports from '@playwright/test'.

import { expect } from '../expect/index.js';
import { browser, request } from './browser.js';
import { makeTest } from './declare.js';
import { devices } from './devices.js';
import { BUILT_IN } from './fixtures.js';

export { devices, expect, request };

export const test = makeTest([BUILT_IN]);
export default test;

/** There is one browser, and it is already running. */
export const chromium = { launch: async () => browser, name: () => 'chromium' };

/** @param {any[]} configs */
export const defineConfig = (...configs) =>
  configs.reduce((all, next) => ({
    ...all,
    ...next,
    use: { ...all.use, ...next.use },
    expect: { ...all.expect, ...next.expect },
  }));

/** @param {any[]} tests */
export const mergeTests = (...tests) => makeTest([...new Set(tests.flatMap(one => one._layers))]);

/** Matchers that are added to one `expect` are in all. */
export const mergeExpects = () => expect;
