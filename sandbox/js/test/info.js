// The running test: its clock, its errors, and what `testInfo` tells of it.

import { currentStack, failureOf, siteOf } from '../core/errors.js';
import { activity } from '../core/report.js';
import { atCallSite, fault, syscall } from '../core/supervisor.js';
import { softFailures } from '../expect/index.js';
import fs from '../node/fs.js';
import path from '../node/path.js';
import { badInput } from '../page/arguments.js';
import { bytesOf, mediaTypeOf } from '../page/files.js';
import { baselinePath } from './baseline-path.js';

/** An action ends with the test's time, and has this long to say what it was waiting for. */
const LAST_WORDS_MS = 400;
/** After this much more, the supervisor ends a test that never yields. */
const STUCK_MS = 5000;

export const SKIPPED = Symbol('skipped');

export const running = {
  /** @type {TestInfo | undefined} */
  info: undefined,
  /** @param {string} what */
  require(what) {
    if (!this.info) throw badInput(`${what} works only while a test is running`);
    return this.info;
  },
};

/** @param {string} text */
export const fileSafe = text =>
  text
    .replace(/[^\p{L}\d_]+/gu, '-')
    .replace(/^-|-$/g, '')
    .slice(0, 80);

export class TestInfo {
  /** @type {'passed' | 'failed' | 'timedOut' | 'skipped'} */
  status = 'passed';
  /** @type {'passed' | 'failed' | 'skipped'} */
  expectedStatus = 'passed';
  /** @type {{ message: string, code: string, sites: string[], step?: string }[]} */
  #errors = [];
  /** @type {{ name: string, path: string, contentType?: string }[]} */
  attachments = [];
  snapshotSuffix = 'linux';
  column = 0;
  /** How many baselines with no name it has had, of each kind. */
  _unnamed = { picture: 0, aria: 0 };
  /** A retry would pass for no good reason. */
  _isFinal = false;
  /** @type {string[]} */
  #steps = [];
  #began = performance.now();
  /** When the time that is being spent began. */
  #from = this.#began;
  #wind = () => {};
  /** @type {Map<unknown, string>} */
  #stepOf = new Map();
  #failures = new Set();
  #isSlow = false;

  /**
   * @param {import('./declare.js').Entry} test
   * @param {import('./config.js').Setting} setting
   * @param {any} job
   * @param {{ number: number, retry: number }} asked
   */
  constructor(test, { config, project, root }, job, { number, retry }) {
    this.title = test.title;
    this.file = path.join(root, job.file);
    this.titlePath = [path.relative(config.rootDir, this.file), ...test.titles()];
    this.line = test.line();
    this.fn = test.body;
    this.tags = [...config.tags, ...test.allTags()];
    this.locks = test.path.flatMap(({ locks }) => locks);
    this.annotations = test.path.flatMap(({ annotations }) => annotations);
    this.retry = retry;
    this.repeatEachIndex = job.repeat;
    this.testId = [fileSafe(job.file), job.project, number, job.repeat].join('-');
    this.workerIndex = job.workerIndex;
    this.parallelIndex = job.parallelIndex;
    this.project = project;
    this.config = config;
    this.timeout = test.setting('timeout') ?? project.timeout;
    this.outputDir = `/artifacts/${number}`;
    this.snapshotDir = `${path.join(project.snapshotDir, path.relative(project.testDir, this.file))}-snapshots`;
    this._site = fileSafe(job.site ?? '');
    this._root = root;
  }

  get duration() {
    return Math.round(performance.now() - this.#began);
  }

  get errors() {
    softFailures.splice(0).forEach(error => this._fail(error));
    return this.#errors;
  }

  get error() {
    return this.errors[0];
  }

  /** In milliseconds; 0 if there is no limit. */
  get _timeLeft() {
    return this.timeout && Math.max(1, Math.ceil(this.#from + this.timeout - performance.now()));
  }

  /** @param {number} timeout */
  setTimeout(timeout) {
    this.timeout = timeout;
    this.#wind();
  }

  /** @param {any[]} given A condition and a reason. */
  skip(...given) {
    if (this.#applies('skip', given)) throw SKIPPED;
  }

  /** @param {any[]} given */
  fixme(...given) {
    if (this.#applies('fixme', given)) throw SKIPPED;
  }

  /** @param {any[]} given */
  fail(...given) {
    if (this.#applies('fail', given)) this.expectedStatus = 'failed';
  }

  /** @param {any[]} given */
  slow(...given) {
    if (this.#applies('slow', given) && !this.#isSlow) this.setTimeout(this.timeout * 3);
    this.#isSlow ||= given.length === 0 || !!given[0];
  }

  /** @param {string} type @param {any[]} given */
  #applies(type, given) {
    return (given.length === 0 || given[0]) && this.annotations.push({ type, description: given[1] });
  }

  /** @param {string[]} names */
  outputPath(...names) {
    fs.mkdirSync(this.outputDir, { recursive: true });
    return path.join(this.outputDir, ...names);
  }

  /** @param {any[]} given The parts of a name, and perhaps its `{ kind }`. */
  snapshotPath(...given) {
    const { kind = 'snapshot' } = typeof given.at(-1) === 'object' ? given.pop() : {};
    return baselinePath(this, kind, given.length > 1 ? given : given[0], 'png');
  }

  /** @param {string} name @param {{ body?: string | Uint8Array, path?: string, contentType?: string }} [what] */
  async attach(name, what) {
    this._attach(name, what ?? {});
  }

  /** @param {string} name @param {{ body?: string | Uint8Array, path?: string, contentType?: string }} what */
  _attach(name, { body, path: file, contentType }) {
    contentType ??= file ? mediaTypeOf(file) : typeof body === 'string' ? 'text/plain' : 'application/octet-stream';
    const known = /^(?:image|application|text)\/(png|jpeg|json|html|csv)$/.exec(contentType)?.[1];
    const ending = file ? path.extname(file) : `.${known ?? (typeof body === 'string' ? 'txt' : 'bin')}`;
    const place = this.outputPath(`${fileSafe(name)}-${this.attachments.length}${ending}`);
    fs.writeFileSync(place, file ? fs.readFileSync(file) : bytesOf('body', body ?? ''));
    this.attachments.push({ name, path: place, contentType });
  }

  /**
   * Waits for a fixture that has a timeout of its own, which the test's does not count.
   * @template T
   * @param {string} name
   * @param {number} timeout
   * @param {Promise<T>} work
   * @returns {Promise<T>}
   */
  async _apart(name, timeout, work) {
    const [own, began, overdue] = [this.timeout, performance.now(), Promise.withResolvers()];
    const late = fault('SCRIPT_TIMEOUT', `Fixture "${name}" timeout of ${timeout}ms exceeded.`);
    const timer = timeout ? setTimeout(() => overdue.reject(late), timeout) : undefined;
    this.setTimeout(0);
    try {
      return await Promise.race([work, overdue.promise]);
    } finally {
      clearTimeout(timer);
      this.#from += performance.now() - began;
      this.setTimeout(own);
    }
  }

  /** @param {string} title @param {Function} body @param {number} [timeout] */
  async _step(title, body, timeout) {
    const skipped = Symbol();
    /** @param {any[]} given */
    const skip = (...given) => {
      if (given.length === 0 || given[0]) throw skipped;
    };
    const overdue = Promise.withResolvers();
    const late = timeout && fault('SCRIPT_TIMEOUT', `Step timeout of ${timeout}ms exceeded.`);
    const timer = late ? setTimeout(() => overdue.reject(late), timeout) : undefined;
    const step = { skip, attach: this.attach.bind(this), annotations: [], titlePath: [...this.titlePath, ...this.#steps, title] };
    this.#steps.push(title);
    try {
      return await Promise.race([atCallSite(() => body(step)), overdue.promise]);
    } catch (error) {
      if (error === skipped) return undefined;
      this.#stepOf.set(error, [title, this.#stepOf.get(error)].filter(Boolean).join(' › '));
      throw error;
    } finally {
      clearTimeout(timer);
      this.#steps.splice(this.#steps.lastIndexOf(title), 1);
    }
  }

  /** @param {any} error */
  _fail(error) {
    if (error === SKIPPED) {
      if (this.status === 'passed') this.status = this.expectedStatus = 'skipped';
      return;
    }
    if (this.#failures.has(error)) return;
    this.#failures.add(error);
    if (this.status !== 'timedOut') this.status = 'failed';
    if (this.expectedStatus === 'skipped') this.expectedStatus = 'passed';
    const frames = typeof error?.stack === 'string' ? error.stack.split('\n') : [];
    const sites = new Set(frames.flatMap((/** @type {string} */ stack) => siteOf({ stack }) ?? []));
    const { code, message } = failureOf(error);
    this.#errors.push({
      code,
      message: message.slice(0, 8000).toWellFormed(),
      sites: [...sites].slice(0, 4),
      step: this.#stepOf.get(error),
    });
  }

  /**
   * Gives `work` the test's time afresh. Whatever goes wrong is noted, and nothing is thrown.
   * @param {() => Promise<unknown>} work
   */
  async _within(work) {
    /** @type {PromiseWithResolvers<void>} */
    const overdue = Promise.withResolvers();
    let unwind = () => {};
    let waiting = '';
    this.#from = performance.now();
    this.#wind = () => {
      unwind();
      if (!this.timeout) return;
      /** @type {PromiseWithResolvers<void>} */
      const { promise: abandonOn, resolve } = Promise.withResolvers();
      const timer = setTimeout(() => ((waiting = activity() ?? ''), overdue.resolve()), this._timeLeft + LAST_WORDS_MS);
      const message = `Test timeout of ${this.timeout}ms exceeded by "${this.title}", which never paused`;
      syscall('step.deadline', { message, timeoutMs: this._timeLeft + STUCK_MS }, { abandonOn }).catch(() => {});
      unwind = () => (clearTimeout(timer), resolve());
    };
    this.#wind();
    const [outcome] = await Promise.allSettled([Promise.race([work(), overdue.promise])]);
    unwind();
    this.#wind = () => {};
    softFailures.splice(0).forEach(error => this._fail(error));
    if (this.timeout && performance.now() >= this.#from + this.timeout) {
      this.status = 'timedOut';
      const error = fault(
        'SCRIPT_TIMEOUT',
        `Test timeout of ${this.timeout}ms exceeded.${waiting && `\nIt was ${waiting}`}`,
      );
      this._fail(Object.assign(error, { stack: currentStack() }));
    }
    if (outcome.status === 'rejected') this._fail(outcome.reason);
  }
}
