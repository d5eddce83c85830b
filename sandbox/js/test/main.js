// What `tabwarden test` runs. By `input.task`, it reads the config, finds or lists tests, sets up, or runs some tests.

import { variables } from '../core/job.js';
import native from '../core/native.js';
import { working } from '../core/paths.js';
import { input, syscall } from '../core/supervisor.js';
import { expect } from '../expect/index.js';
import { machine } from '../node/os.js';
import path from '../node/path.js';
import { missedVariables } from '../node/process.js';
import { badInput, check } from '../page/arguments.js';
import { settings } from '../page/settings.js';
import './api.js';
import { browser, contexts, defaults } from './browser.js';
import { describeConfig, globalFiles, resolveConfig, specsAmong } from './config.js';
import { root } from './declare.js';
import { listTests } from './list.js';
import { Group } from './run.js';
import { SNAPSHOT_MATCHERS } from './snapshots.js';

/** The supervisor ends this wait when the tests have ended. */
const LONGEST_WAIT_MS = 2 ** 31 - 1;

/** A compiled module may keep its default inside its exports. @param {any} exports */
const defaultOf = exports => exports.default?.default ?? exports.default ?? exports;

/** @param {Record<string, string>} before */
const changedVariables = before => Object.fromEntries(Object.entries(variables).filter(([name, value]) => before[name] !== value));

/** @param {any} config @param {string} folder @param {(file: string) => Promise<unknown>} load */
async function setUp(config, folder, load) {
  /** @param {string} file */
  const call = async file => check(`the default export of ${file}`, defaultOf(await load(file)), 'function')(config);
  const before = { ...variables };
  /** @type {(() => unknown)[]} */
  const teardowns = globalFiles(config, 'globalTeardown', folder).map(file => () => call(file)).reverse();
  const errors = [];
  try {
    for (const file of globalFiles(config, 'globalSetup', folder)) {
      const returned = await call(file);
      if (typeof returned === 'function') teardowns.push(returned);
    }
    const report = { env: changedVariables(before), missed: [...missedVariables] };
    await syscall('test.report', { report, timeoutMs: LONGEST_WAIT_MS });
  } catch (error) {
    errors.push(error);
  }
  for (const teardown of teardowns.reverse()) await Promise.try(teardown).catch(error => errors.push(error));
  await Promise.allSettled([...contexts].map(context => context.close()));
  if (errors.length) throw errors[0];
}

/** Stops at the first failure, so that the rest get a new runtime. @param {import('./config.js').Setting} setting */
async function run(setting) {
  const [all, group] = [root.tests(), new Group(setting, input)];
  const secrets = Object.values(Reflect.get(globalThis, 'secrets'));
  const tests = input.tests.map((/** @type {any} */ { number, title }) => {
    const own = all[number]?.titles().join(' › ');
    // The supervisor's copy of a title has its secrets masked.
    if (own === title || secrets.some(secret => own?.includes(secret))) return all[number];
    throw badInput(`the test "${title}" is not there when its file loads again; a title must not be random`);
  });
  const results = [];
  let error;
  for (let at = 0; at < tests.length && !error; at++) {
    const report = await group.run(tests[at], input.tests[at], tests.slice(at + 1));
    results.push(report);
    await syscall('test.report', { report });
    if (report.isUnexpected) error = report.errors[0];
  }
  native.finish({
    result: native.toJson(results, 'the results'),
    failure: error && { code: 'TEST_FAILED', message: error.message, site: error.sites[0] },
  });
}

/**
 * @param {import('./config.js').RunOptions} options
 * @param {Record<string, () => Promise<unknown>>} loaders By their files' paths from the config's folder.
 */
export async function main(options, loaders) {
  /** @param {string} file */
  const load = file => loaders[path.relative(options.root, path.resolve(options.root, file))]();
  /** @param {unknown} value */
  const answer = value => ({ value, missed: [...missedVariables] });
  [working.folder, machine.cores, defaults.sharesContext] = [options.working, options.cores, options.sharesContext];
  Object.assign(settings, { browser, isSpec: true });
  expect.extend(SNAPSHOT_MATCHERS);
  if (!input.task) Object.assign(variables, { TEST_WORKER_INDEX: `${input.workerIndex}`, TEST_PARALLEL_INDEX: `${input.parallelIndex}` });

  const before = { ...variables };
  const given = options.config ? check("the config's default export", defaultOf(await load(options.config)), 'object') : {};
  const config = resolveConfig(given, { ...options, usualWorkers: input.workers ?? options.usualWorkers });
  const project = config.projects[input.project];
  if (input.url) for (const { use } of project ? [project] : config.projects) use.baseURL = input.url;
  switch (input.task) {
    case 'config':
      return answer({ ...describeConfig(given, config, options), env: changedVariables(before) });
    case 'match':
      return answer(specsAmong(project, input.files, options.root));
    case 'setup':
      return setUp(config, options.root, load);
    case 'list':
      await load(input.file);
      return answer(listTests(config, path.join(options.root, input.file), options.overrides));
  }
  const { timeout = settings.expectTimeout, toPass, toMatchAriaSnapshot } = project.expect;
  Object.assign(settings, { expectTimeout: timeout, toPass, ariaChildren: toMatchAriaSnapshot?.children });
  await load(input.file);
  return run({ config, project, root: options.root });
}
