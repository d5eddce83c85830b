// `playwright.config.*`, with the command line laid over it.

import { badInput, check, defined, unsupported } from '../page/arguments.js';
import path from '../node/path.js';
import { fileGlob } from './glob.js';

/**
 * What `tabwarden test` says of its run. Paths are the guest's.
 * @typedef {{ overrides: Record<string, any>, config: string | null, root: string, working: string, isHeaded: boolean,
 *   sharesContext: boolean, cores: number, usualWorkers: number }} RunOptions
 */
/** @typedef {{ config: any, project: any, root: string }} Setting */

const USUAL_TIMEOUT_MS = 30_000;
const USUAL_SERVER_TIMEOUT_MS = 60_000;
const USUAL_FILES = '**/*.@(spec|test).?(c|m)[jt]s?(x)';
const SNAPSHOT_MODES = ['all', 'changed', 'missing', 'none', 'default'];

/** The keys that a project takes from the top of the file. */
const SHARED = `expect fullyParallel grep grepInvert ignoreSnapshots metadata name repeatEach respectGitIgnore retries
  snapshotDir snapshotPathTemplate testDir testIgnore testMatch timeout use`.split(/\s+/);
const OF_PROJECT = [...SHARED, 'default', 'dependencies', 'teardown', 'webServer', 'workers'];
const OF_CONFIG = SHARED.concat(
  `failOnFlakyTests forbidOnly globalSetup globalTeardown globalTimeout maxFailures projects reporter shard tag
  updateSnapshots webServer workers`.split(/\s+/),
);
const OUTPUT_KEYS = ['outputFile', 'outputFolder', 'outputDir'];

/** @param {unknown} given @param {number} cores */
function workersOf(given, cores) {
  if (given === undefined) return undefined;
  const isShare = String(given).endsWith('%');
  const count = isShare ? Math.max(1, Math.floor((cores * parseInt(String(given))) / 100)) : Number(given);
  return check('workers', count, 'count');
}

/** The config as tests are shown it. @param {any} given @param {RunOptions} options */
export function resolveConfig(given, { overrides, config: file, root, cores, usualWorkers }) {
  const { grep, grepInvert, reporter, addReporter, trace, ...flags } = overrides;
  const chosen = Object.fromEntries(Object.entries(flags).filter(([, value]) => value !== null));
  const top = { ...defined(given), ...chosen };
  /** @param {Record<string, unknown>} keys */
  const sharedOf = keys => defined(Object.fromEntries(SHARED.map(key => [key, keys[key]])));
  const projects = (top.projects?.length ? top.projects : [{}]).map((/** @type {any} */ own) => {
    /** @type {any} */
    const project = {
      ...{ name: '', timeout: USUAL_TIMEOUT_MS, retries: 0, repeatEach: 1, metadata: {}, dependencies: [] },
      ...{ testMatch: USUAL_FILES, testIgnore: [], outputDir: '/artifacts' },
      ...sharedOf(top),
      ...defined(own),
      ...sharedOf(chosen),
      use: { ...defined(top.use ?? {}), ...defined(own.use ?? {}), ...(trace && { trace }) },
      expect: { ...top.expect, ...own.expect },
    };
    project.respectGitIgnore ??= project.testDir === undefined;
    project.testDir = path.resolve(root, project.testDir ?? '.');
    project.snapshotDir = path.resolve(root, project.snapshotDir ?? project.testDir);
    if (top.webServer?.port) project.use.baseURL ??= `http://localhost:${top.webServer.port}`;
    return project;
  });
  const reporters = reporter.length ? reporter : typeof top.reporter === 'string' ? [top.reporter] : (top.reporter ?? ['list']);
  return {
    ...{ metadata: {}, globalTimeout: 0, maxFailures: 0, shard: null, webServer: null },
    ...top,
    configFile: file ? path.join(root, file) : undefined,
    rootDir: path.resolve(root, top.testDir ?? '.'),
    projects,
    reporter: [...reporters, ...addReporter].map(one => [one].flat()),
    tags: [top.tag ?? []].flat(),
    updateSnapshots: check('updateSnapshots', top.updateSnapshots ?? 'default', SNAPSHOT_MODES),
    workers: workersOf(top.workers, cores) ?? usualWorkers,
  };
}

/** @param {unknown} patterns Globs and regular expressions. @returns {(file: string) => boolean} */
function fileTest(patterns) {
  const expressions = [patterns].flat().map(pattern => {
    if (pattern instanceof RegExp) return pattern;
    if (typeof pattern !== 'string') throw badInput('testMatch and testIgnore take globs and regular expressions');
    return fileGlob(pattern);
  });
  return file => expressions.some(expression => file.search(expression) >= 0);
}

/** @param {any} project @param {string[]} files Paths from `root`. @param {string} root */
export function specsAmong(project, files, root) {
  const [isMatched, isIgnored] = [project.testMatch, project.testIgnore].map(fileTest);
  return files.filter(file => isMatched(path.join(root, file)) && !isIgnored(path.join(root, file)));
}

/** @param {any} given @param {string} root */
const webServersOf = (given, root) =>
  [given ?? []].flat().map(({ command, port, url, wait, gracefulShutdown, ...server }) => {
    if (port && url) throw badInput("give a webServer's port or its url, not both");
    return {
      name: server.name ?? 'WebServer',
      command: check('webServer.command', command ?? '', 'string'),
      cwd: path.resolve(root, server.cwd ?? '.'),
      env: Object.fromEntries(Object.entries(defined(server.env ?? {})).map(([name, value]) => [name, String(value)])),
      url: port ? `http://localhost:${port}` : url,
      isPort: !!port,
      timeout: server.timeout || USUAL_SERVER_TIMEOUT_MS,
      reuseExistingServer: !!server.reuseExistingServer,
      ignoresHttpsErrors: !!server.ignoreHTTPSErrors,
      isShown: [server.stdout === 'pipe', server.stderr !== 'ignore'],
      readyPatterns: [wait?.stdout, wait?.stderr].map(pattern => (pattern ? (pattern.ignoreCase ? '(?i)' : '') + pattern.source : null)),
      gracefulShutdown,
    };
  });

/** The keys that have no effect here. @param {any} given @param {any} config @param {RunOptions} options */
function ignoredKeys(given, config, { isHeaded }) {
  /** @param {object} keys @param {string[]} known */
  const unknown = (keys, known) => Object.keys(defined(keys)).filter(key => !known.includes(key));
  /** @param {any} use */
  const ofUse = ({ video, channel, headless, launchOptions = {}, reuseContext, connectOptions }) => {
    if (connectOptions) throw unsupported('use.connectOptions', 'pass --connect');
    const flags = { video: video && (video.mode ?? video) !== 'off', channel, headless: headless === false && !isHeaded, reuseContext };
    const keys = [...Object.keys(flags).filter(key => Reflect.get(flags, key)), ...unknown(launchOptions, []).map(key => `launchOptions.${key}`)];
    return keys.map(key => `use.${key}`);
  };
  /** @param {[string, any]} reporter */
  const ofReporter = ([name, own = {}]) =>
    unknown(own ?? {}, own?.open === 'never' ? [...OUTPUT_KEYS, 'open'] : OUTPUT_KEYS)
      .filter(() => /^\w+$/.test(name))
      .map(key => `${key} of the reporter ${name}`);
  return new Set([
    ...unknown(given, OF_CONFIG),
    ...(given.projects ?? []).flatMap((/** @type {object} */ project) => unknown(project, OF_PROJECT)),
    ...config.projects.flatMap((/** @type {any} */ { use }) => (browserOf(use) === 'chromium' ? ofUse(use) : [])),
    ...config.reporter.flatMap(ofReporter),
  ]);
}

/** @param {any} use */
const browserOf = use => use.browserName ?? use.defaultBrowserType ?? 'chromium';

/** @param {any} config @param {'globalSetup' | 'globalTeardown'} key @param {string} root @returns {string[]} */
export const globalFiles = (config, key, root) => [config[key] ?? []].flat().map(file => path.resolve(root, file));

/** What the supervisor needs for its plan. @param {any} given @param {any} config @param {RunOptions} options */
export function describeConfig(given, config, options) {
  const { root, cores } = options;
  return {
    projects: config.projects.map((/** @type {any} */ project) => ({
      name: project.name,
      dependencies: project.dependencies,
      teardown: project.teardown,
      isDefault: project.default !== false,
      browser: browserOf(project.use),
      baseUrl: (typeof project.use.baseURL === 'string' && project.use.baseURL) || undefined,
      testDir: project.testDir,
      snapshotDir: project.snapshotDir,
      respectsGitIgnore: project.respectGitIgnore,
      fullyParallel: !!project.fullyParallel,
      retries: check('retries', project.retries, 'integer'),
      repeatEach: check('repeatEach', project.repeatEach, 'count'),
      workers: workersOf(project.workers, cores),
      webServers: webServersOf(project.webServer, root),
    })),
    rootDir: config.rootDir,
    ignored: [...ignoredKeys(given, config, options)],
    workers: config.workers,
    shard: config.shard,
    forbidOnly: !!config.forbidOnly,
    failOnFlakyTests: !!config.failOnFlakyTests,
    maxFailures: check('maxFailures', config.maxFailures, 'integer'),
    globalTimeout: Math.ceil(check('globalTimeout', config.globalTimeout, 'milliseconds')),
    updateSnapshots: config.updateSnapshots,
    reporters: config.reporter.map((/** @type {[string, any]} */ [name, own]) => ({
      name,
      output: OUTPUT_KEYS.map(key => own?.[key]).find(Boolean),
    })),
    webServers: webServersOf(config.webServer, root),
    globalFiles: [...globalFiles(config, 'globalSetup', root), ...globalFiles(config, 'globalTeardown', root)],
  };
}
