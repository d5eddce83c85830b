// What a spec imports from '@playwright/test'.

import { expect } from '../expect/index.js';
import { playwright } from './browser.js';
import { makeTest } from './declare.js';
import { BUILT_IN } from './fixtures.js';

export { devices } from './devices.js';

export const test = makeTest([BUILT_IN]);

/** @param {any} earlier @param {any} later */
function merged(earlier, later) {
  const whole = { ...earlier, ...later, use: { ...earlier.use, ...later.use }, expect: { ...earlier.expect, ...later.expect } };
  if (earlier.webServer && later.webServer) whole.webServer = [earlier.webServer, later.webServer].flat();
  if (!earlier.projects || !later.projects) return whole;
  const projects = new Map(earlier.projects.map((/** @type {any} */ project) => [project.name, project]));
  for (const project of later.projects) {
    const same = projects.get(project.name);
    projects.set(project.name, { ...same, ...project, use: { ...same?.use, ...project.use } });
  }
  return { ...whole, projects: [...projects.values()] };
}

/** @param {any[]} configs */
export const defineConfig = (...configs) => configs.reduce(merged);

/** @param {any[]} tests */
export const mergeTests = (...tests) => makeTest([...new Set(tests.flatMap(one => one._layers))]);

/** Matchers that are added to one `expect` are in all. */
export const mergeExpects = () => expect;

export default Object.assign(test, playwright, { default: test, test, expect, defineConfig, mergeTests, mergeExpects });
