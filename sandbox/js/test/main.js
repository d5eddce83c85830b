// What `tabwarden test` runs. By `input.task`, it reads the config, lists a file's tests, or runs some of them.

import { input } from '../core/supervisor.js';
import native from '../core/native.js';
import { expect } from '../expect/index.js';
import { badInput } from '../page/arguments.js';
import { settings } from '../page/settings.js';
import { browser } from './browser.js';
import { describeConfig, projectsOf } from './config.js';
import { root } from './declare.js';
import { installNodeGlobals } from './node.js';
import { Group, isSkipped } from './run.js';
import { SNAPSHOT_MATCHERS } from './snapshots.js';

/** @typedef {import('./declare.js').Entry} Entry */

/**
 * The suite whose tests must share a job with this one: they are serial, or share what a `beforeAll` makes.
 * @param {Entry} test
 * @param {any} project
 */
function companyOf(test, project) {
  const mode = test.setting('mode') ?? (project.fullyParallel ? 'parallel' : undefined);
  /** @param {Entry} suite */
  const binds = ({ settings, hooks }) =>
    settings.mode === 'serial' ||
    (mode !== 'parallel' && (settings.mode === 'default' || hooks.beforeAll.length + hooks.afterAll.length > 0));
  return test.path.find(binds);
}

/** @param {any} project @param {{ grep?: string, grepInvert?: string }} options */
function list(project, { grep, grepInvert }) {
  /** @param {string} text As on Playwright's command line: a pattern between slashes has its own flags. */
  const pattern = text =>
    new RegExp(.../** @type {[string, string]} */ (/^\/(.*)\/([a-z]*)$/.exec(text)?.slice(1) ?? [text, 'i']));
  /** @param {RegExp | RegExp[]} patterns @param {string} text */
  const finds = (patterns, text) => [patterns].flat().some(one => text.search(one) >= 0);
  const tests = root.tests();
  const companies = tests.map(test => companyOf(test, project) ?? test);
  const seen = new Set();
  return tests.flatMap((test, number) => {
    const titles = test.titles();
    if (seen.has(titles.join('\0')))
      throw badInput(`two tests are named "${titles.join(' › ')}" (${test.site}); rename one`);
    seen.add(titles.join('\0'));
    const text = [project.name, input.file, ...titles, ...test.path.flatMap(({ tags }) => tags)].join(' ');
    const isWanted = [project.grep, grep && pattern(grep)].every(wanted => !wanted || finds(wanted, text));
    if (
      !isWanted ||
      [project.grepInvert, grepInvert && pattern(grepInvert)].some(unwanted => unwanted && finds(unwanted, text))
    )
      return [];
    const only = test.path.findLast(({ isOnly }) => isOnly);
    return {
      number,
      titles,
      lines: test.path.slice(1).map(({ site }) => Number(site?.split(':').pop()) || 0),
      // An `only` inside a suite that has one narrows it.
      isOnly:
        !!only &&
        (only === test || !only.tests().some(other => other.path.slice(only.path.length).some(({ isOnly }) => isOnly))),
      isSkipped: isSkipped(test),
      company: companies.indexOf(companies[number]),
      isSerial: test.path.some(({ settings }) => settings.mode === 'serial'),
      retries: test.setting('retries'),
      projectRetries: project.retries,
    };
  });
}

/** @param {import('./config.js').Setting} setting */
async function run(setting) {
  const [all, group] = [root.tests(), new Group(setting, input)];
  /** @type {Entry[]} */
  const tests = input.tests.map((/** @type {number} */ number) => all[number]);
  if (tests.includes(/** @type {any} */ (undefined)) || tests[0].titles().join(' › ') !== input.title) {
    throw badInput(`the test "${input.title}" is not there when its file loads again; a title must not be random`);
  }
  const results = [];
  for (const [at, test] of tests.entries()) results.push(await group.run(test, input.tests[at], tests.slice(at + 1)));
  const [error] = results.flatMap(result => result.errors ?? []);
  native.finish({
    result: native.toJson(results, 'the results'),
    failure: error && { code: 'TEST_FAILED', message: error.message, site: error.sites[0] },
  });
}

/**
 * @param {any} options The command line's.
 * @param {(() => Promise<any>) | undefined} loadConfig
 * @param {Record<string, () => Promise<unknown>>} loadSpec
 */
export async function main(options, loadConfig, loadSpec) {
  installNodeGlobals({ ...options.env, .../** @type {any} */ (globalThis).secrets });
  const config = (await loadConfig?.())?.default ?? {};
  if (input.task === 'config') return describeConfig(config, input.files);
  const project = projectsOf(config)[input.project];
  project.timeout = options.timeout ?? project.timeout;
  project.use.baseURL = input.url;
  Object.assign(settings, { browser, expectTimeout: project.expect.timeout ?? settings.expectTimeout });
  expect.extend(SNAPSHOT_MATCHERS);
  await loadSpec[input.file]();
  return input.task === 'list'
    ? list(project, input.isFiltered ? options : {})
    : run({ config, project, updatesSnapshots: options.updatesSnapshots });
}
