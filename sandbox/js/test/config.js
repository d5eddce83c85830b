// What is read from `playwright.config.*`.

import { badInput, defined } from '../page/arguments.js';
import { fileGlob } from './glob.js';

/** @typedef {{ config: any, project: any, updatesSnapshots: boolean }} Setting */

const USUAL_TIMEOUT_MS = 30_000;
const USUAL_FILES = /\.(spec|test)\.[cm]?[jt]sx?$/i;
/** Keys that change what a run does, and that we do not follow. */
const UNREAD = [
  'globalSetup',
  'globalTeardown',
  'webServer',
  'repeatEach',
  'snapshotDir',
  'snapshotPathTemplate',
  'maxFailures',
  'teardown',
];

/** Each project, with what it takes from the top of the file. @param {any} config @returns {any[]} */
export function projectsOf(config) {
  const { projects, ...common } = config;
  return (projects?.length ? projects : [{}]).map((/** @type {any} */ own) => ({
    timeout: USUAL_TIMEOUT_MS,
    retries: 0,
    ...defined(common),
    name: '',
    ...defined(own),
    use: { ...common.use, ...own.use },
    expect: { ...common.expect, ...own.expect },
  }));
}

/** @param {unknown} patterns Globs and regular expressions. @param {string} file */
function matches(patterns, file) {
  return [patterns].flat().some(pattern => {
    if (pattern instanceof RegExp) return `/${file}`.search(pattern) >= 0;
    if (typeof pattern !== 'string') throw badInput('testMatch and testIgnore take globs and regular expressions');
    return fileGlob(pattern).test(file);
  });
}

/** What the supervisor needs for its plan. @param {any} config @param {string[]} files Paths from the config's folder. */
export function describeConfig(config, files) {
  const projects = projectsOf(config).map(
    ({ name, testDir = '.', testMatch = USUAL_FILES, testIgnore = [], use, dependencies = [] }) => {
      const folder = `${testDir}/`.replace(/^(\.\/+)+/, '').replace(/\/+$/, '/');
      return {
        name,
        dependencies,
        browser: use.browserName ?? use.defaultBrowserType ?? 'chromium',
        baseUrl: use.baseURL || undefined,
        files: files.filter(file => file.startsWith(folder) && matches(testMatch, file) && !matches(testIgnore, file)),
      };
    },
  );
  const unread = UNREAD.filter(key => projectsOf(config).some(project => project[key] && project[key] !== 1));
  return {
    projects,
    unread,
    workers: Number.isInteger(config.workers) && config.workers > 0 ? config.workers : undefined,
    forbidsOnly: !!config.forbidOnly,
    failsOnFlaky: !!config.failOnFlakyTests,
  };
}
