// `test`: it builds the tree of a file's suites while the file loads, and speaks to the running test after that.

import { currentStack, fault, siteOf } from '../core/errors.js';
import { expect } from '../expect/index.js';
import { badInput, check, checkOptions, defined, lackingMembers } from '../page/arguments.js';
import { running } from './info.js';

/** @typedef {Record<string, any>} Layer Fixtures by name, as `extend` and `use` take them. */
/** @typedef {{ body: Function, layers: Layer[] }} Hook */
/** @typedef {'skip' | 'fixme' | 'fail' | 'slow'} Modifier */
/** @typedef {'beforeAll' | 'beforeEach' | 'afterEach' | 'afterAll'} HookKind */

/** A suite, or with a `body` a test. */
export class Entry {
  /** @type {Entry[]} */
  children = [];
  /** @type {Record<HookKind, Hook[]>} */
  hooks = { beforeAll: [], beforeEach: [], afterEach: [], afterAll: [] };
  /** @type {Layer[]} */
  uses = [];
  /** @type {{ type: string, description?: string }[]} */
  annotations = [];
  /** Modifiers whose condition is a function of fixtures. @type {{ type: Modifier, condition: Function, description?: string }[]} */
  conditions = [];
  /** @type {{ mode?: string, retries?: number, timeout?: number }} */
  settings = {};
  /** @type {string[]} */
  tags = [];
  /** Tests that share one never run at once. @type {string[]} */
  locks = [];
  /** @type {Layer[]} */
  layers = [];
  /** @type {Function | undefined} */
  body;
  isOnly = false;

  /** @param {string} title @param {Entry} [parent] */
  constructor(title, parent) {
    this.title = title;
    /** From the file's own suite down to this. @type {Entry[]} */
    this.path = [...(parent?.path ?? []), this];
    this.site = siteOf({ stack: currentStack() });
    parent?.children.push(this);
  }

  /** @returns {Entry[]} */
  tests() {
    return this.body ? [this] : this.children.flatMap(child => child.tests());
  }

  titles() {
    return this.path.map(({ title }) => title).filter(Boolean);
  }

  line() {
    return Number(this.site?.split(':').pop()) || 0;
  }

  allTags() {
    return this.path.flatMap(({ title, tags }) => [...(title.match(/@\S+/g) ?? []), ...tags]);
  }

  /** The first annotation of one of these types, on it or above it. @param {string[]} types */
  annotated(...types) {
    return this.path.flatMap(({ annotations }) => annotations).find(({ type }) => types.includes(type));
  }

  /** The nearest value that `configure` gave. @template {keyof Entry['settings']} K @param {K} name */
  setting(name) {
    return this.path.findLast(({ settings }) => settings[name] !== undefined)?.settings[name];
  }
}

export const root = new Entry('');
let suite = root;

/** @param {string} what */
function declaring(what) {
  if (running.info) throw badInput(`${what} belongs in a file or a describe, not in a running test`);
  return suite;
}

/** @param {string} kind @param {unknown[]} given A title, details and a function; the first two may be missing. @param {string} [mark] */
function add(kind, given, mark) {
  const work = /** @type {Function} */ (check(`the last argument of ${kind}`, given.at(-1), 'function'));
  const entry = new Entry(
    given.length > 1 ? check('the title', /** @type {string} */ (given[0]), 'string') : '',
    declaring(kind),
  );
  const details = /** @type {any} */ (given.length > 2 ? given[1] : {});
  const { tag = [], annotation = [], lock = [] } = checkOptions(details, { tag: 'any', annotation: 'any', lock: 'any' });
  const plain = [tag].flat().find(name => !String(name).startsWith('@'));
  if (plain !== undefined) throw badInput(`Tag must start with "@" symbol, got "${plain}" instead.`);
  Object.assign(entry, { tags: [tag].flat(), locks: [lock].flat(), annotations: [annotation].flat(), isOnly: mark === 'only' });
  if (mark && mark !== 'only') entry.annotations.push({ type: mark });
  return { entry, work };
}

/** @param {Entry} entry @param {string} [mode] */
function setMode(entry, mode) {
  const outer = entry.path.findLast(({ settings }) => settings.mode === 'serial' || settings.mode === 'default');
  if (mode === 'parallel' && outer && outer !== entry)
    throw badInput(`describe with parallel mode cannot be nested inside describe with ${outer.settings.mode} mode`);
  entry.settings.mode = mode ?? entry.settings.mode;
}

/** @param {string} [mode] @param {string} [mark] */
const describer =
  (mode, mark) =>
  (/** @type {unknown[]} */ ...given) => {
    const [outer, { entry, work }] = [suite, add('test.describe', given, mark)];
    setMode(entry, mode);
    suite = entry;
    try {
      if (work() instanceof Promise) throw badInput('the function of a describe must not be async');
    } finally {
      suite = outer;
    }
  };

/** @param {string} mode */
const describeIn = mode => Object.assign(describer(mode), { only: describer(mode, 'only') });

const describe = Object.assign(describer(), {
  only: describer(undefined, 'only'),
  skip: describer(undefined, 'skip'),
  fixme: describer(undefined, 'fixme'),
  serial: describeIn('serial'),
  parallel: describeIn('parallel'),
  /** @param {Entry['settings']} given */
  configure(given) {
    const kinds = /** @type {const} */ ({ mode: ['default', 'parallel', 'serial'], retries: 'integer', timeout: 'milliseconds', lock: 'any' });
    const [entry, { mode, lock = [], ...settings }] = [declaring('test.describe.configure'), checkOptions(given, kinds)];
    setMode(entry, mode);
    entry.locks.push(...[lock].flat());
    Object.assign(entry.settings, defined(settings));
  },
});

/** @param {string} title @param {Function} body @param {{ timeout?: number }} [options] */
const step = (title, body, options) => running.require('test.step')._step(title, body, options?.timeout);

/** @param {Layer[]} layers @returns {any} */
export function makeTest(layers) {
  /** @param {string} [mark] */
  const declarer =
    mark =>
    (/** @type {unknown[]} */ ...given) => {
      const { entry, work } = add('test', given, mark);
      Object.assign(entry, { body: work, layers });
    };
  /** @param {Modifier} type */
  const modifier =
    type =>
    (/** @type {any[]} */ ...given) => {
      const [condition, description] = given.length ? given : [true];
      if (running.info && typeof condition === 'function')
        throw badInput(`test.${type}() with a function can only be called inside describe block`);
      if (typeof condition === 'string' && typeof given.at(-1) === 'function') declarer(type)(...given);
      else if (running.info) running.info[type](condition, description);
      else if (typeof condition === 'function') suite.conditions.push({ type, condition, description });
      else if (condition) suite.annotations.push({ type, description });
    };
  /** @param {HookKind} kind */
  const hook =
    kind =>
    (/** @type {any[]} */ ...given) =>
      void declaring(`test.${kind}`).hooks[kind].push({
        body: check(`the last argument of ${kind}`, given.at(-1), 'function'),
        layers,
      });
  const test = Object.assign(declarer(), {
    _layers: layers,
    describe,
    expect,
    only: declarer('only'),
    skip: modifier('skip'),
    fixme: modifier('fixme'),
    fail: Object.assign(modifier('fail'), {
      only: (/** @type {unknown[]} */ ...given) => (
        declarer('fail')(...given),
        (suite.children[suite.children.length - 1].isOnly = true)
      ),
    }),
    slow: modifier('slow'),
    /** @param {string} [message] */
    abort(message) {
      throw fault('TEST_FAILED', `Test aborted${message ? `: ${message}` : ''}`);
    },
    beforeAll: hook('beforeAll'),
    beforeEach: hook('beforeEach'),
    afterEach: hook('afterEach'),
    afterAll: hook('afterAll'),
    step: Object.assign(step, { skip: async () => {} }),
    info: () => running.require('test.info'),
    /** @param {number} timeout */
    setTimeout: timeout => (running.info ? running.info.setTimeout(timeout) : void (suite.settings.timeout = timeout)),
    /** @param {Layer} fixtures */
    use: fixtures => void declaring('test.use').uses.push(check('the argument of test.use', fixtures, 'object')),
    /** @param {Layer} fixtures */
    extend: fixtures => makeTest([...layers, check('the argument of test.extend', fixtures, 'object')]),
  });
  return Object.setPrototypeOf(test, lackingMembers('test', Function.prototype));
}
