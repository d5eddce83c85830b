// Node's `process`.
import { currentStack, fault } from '../core/errors.js';
import { arch, entry, platform } from '../core/facts.js';
import { beforeFinish, fail, variables } from '../core/job.js';
import native from '../core/native.js';
import { working } from '../core/paths.js';
import { EventEmitter } from './events.js';
import { allLacking } from './lacking.js';

/** The release whose modules ours follow. */
const NODE_VERSION = '22.0.0';
const MOST_MISSES = 200;

/** The variables that the user's own code has looked for in vain. @type {Set<string>} */
export const missedVariables = new Set();

/** @param {string} name */
function noteMiss(name) {
  const caller = currentStack()?.split('\n').find(frame => !frame.includes('tabwarden://') && !frame.includes('(native)'));
  if (caller && !caller.includes('node_modules/') && missedVariables.size < MOST_MISSES) missedVariables.add(name);
}

let env = new Proxy(variables, {
  get(target, name) {
    if (typeof name === 'string' && !(name in target) && !missedVariables.has(name)) noteMiss(name);
    return Reflect.get(target, name);
  },
  set: (target, name, value) => Reflect.set(target, name, String(value)),
});

/** @param {'log' | 'error'} level */
const output = level =>
  Object.assign(new EventEmitter(), {
    isTTY: false,
    /** @param {unknown} text @param {unknown[]} rest */
    write(text, ...rest) {
      console[level](String(text).replace(/\n$/, ''));
      rest.filter(done => typeof done === 'function').forEach(done => queueMicrotask(() => done()));
      return true;
    },
  });

/** @param {unknown} code */
const exitFailure = code => fault('SCRIPT_ERROR', `the script exited with status ${code}`);

/** @param {[number, number]} [since] */
function hrtime([seconds, nanoseconds] = [0, 0]) {
  const elapsed = Math.round(performance.now() * 1e6) - seconds * 1e9 - nanoseconds;
  return [Math.floor(elapsed / 1e9), elapsed % 1e9];
}

export const process = Object.assign(new EventEmitter(), allLacking('process', 'chdir kill memoryUsage stdin'), {
  platform,
  arch,
  version: `v${NODE_VERSION}`,
  versions: { node: NODE_VERSION },
  argv: ['tabwarden', native.pathOf(entry)],
  execArgv: [],
  stdout: output('log'),
  stderr: output('error'),
  cwd: () => working.folder,
  uptime: () => performance.now() / 1000,
  hrtime: Object.assign(hrtime, { bigint: () => BigInt(Math.round(performance.now() * 1e6)) }),
  /** @param {Function} callback @param {unknown[]} args */
  nextTick: (callback, ...args) => queueMicrotask(() => callback(...args)),
  /** @param {unknown} warning */
  emitWarning: warning => console.warn(warning),
  loadEnvFile: (/** @type {string} */ path) => void native.require('node/dotenv.js').default.config({ path }),
  /** @param {number} [code] */
  exit(code = process.exitCode) {
    const error = exitFailure(code ?? 0);
    if (code) fail(error);
    else native.finish({});
    throw error;
  },
});

/** @type {number | undefined} */
let pid;

Object.defineProperties(process, {
  env: { get: () => (native.needJob(), env), set(value) { env = value; }, enumerable: true, configurable: true },
  // Programs use it to keep their names apart.
  pid: { get: () => (pid ??= 2 + Math.floor(Math.random() * 2 ** 22)), configurable: true },
});

beforeFinish(() => {
  if (process.exitCode) throw exitFailure(process.exitCode);
});

export default process;
