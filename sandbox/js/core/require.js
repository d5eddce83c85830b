// CommonJS, and what an ES module gets when it imports something that is not one.
import { lacking } from '../node/lacking.js';
import { entry } from './facts.js';
import { mainModule } from './job.js';
import native from './native.js';

/** @typedef {import('./native.js').Target} Target */
/** @typedef {{ exports: any, id?: string, filename?: string, loaded?: boolean }} Module */

/** @type {Map<string, Module>} */
const modules = new Map([[entry, mainModule]]);

/** The files that have begun to run. @type {Set<string>} */
const begun = new Set();

/** @type {WeakMap<object, object>} */
const views = new WeakMap();

const __decorating = (/** @type {Function[]} */ own) => new (native.require('core/decorators.js').Decorating)(own);

/** @param {string} name */
function moduleOf(name) {
  const module = modules.get(name) ?? { exports: {}, id: name, filename: native.pathOf(name), loaded: false };
  modules.set(name, module);
  return module;
}

/** @param {Target} target @param {(module: Module) => void} evaluate */
function once({ name }, evaluate) {
  const module = moduleOf(name);
  if (begun.has(name)) return module.exports;
  begun.add(name);
  try {
    evaluate(module);
  } catch (error) {
    begun.delete(name);
    modules.delete(name);
    throw error;
  }
  module.loaded = true;
  return module.exports;
}

/** Compiled code looks for this mark before it takes a `default`. @param {Record<string, unknown>} namespace */
function marked(namespace) {
  if (!Object.hasOwn(namespace, 'default')) return namespace;
  let view = views.get(namespace);
  if (!view) {
    views.set(namespace, (view = Object.defineProperty({}, '__esModule', { value: true })));
    for (const name of Reflect.ownKeys(namespace)) {
      if (typeof name === 'string') Reflect.defineProperty(view, name, { get: () => namespace[name], enumerable: true });
    }
  }
  return view;
}

/** What `require` gives. @param {Target} target @returns {any} */
export function load(target) {
  const { kind, name } = target;
  switch (kind) {
    case 'commonJs':
      return once(target, module => {
        const { require, __filename, __dirname } = scopeOf(name);
        const factory = native.factory(name)({ self: globalThis, __decorating });
        factory.call(module.exports, module.exports, require, module, __filename, __dirname);
      });
    case 'mixed':
      return once(target, () => native.exportsOf(name));
    case 'json':
      return once(target, module => (module.exports = JSON.parse(native.sourceOf(native.pathOf(name)) ?? '')));
    case 'module':
      return marked(native.exportsOf(name));
    case 'own':
      return native.require(name);
    case 'node':
      return native.require(name).default;
    case 'lacking':
      return lacking(name);
    case 'empty':
      return {};
  }
}

/** @param {string} importer */
export function requireIn(importer) {
  /** @param {unknown} specifier */
  const resolve = specifier => native.resolve(importer, String(specifier).toWellFormed());
  return Object.assign((/** @type {unknown} */ specifier) => load(resolve(specifier)), {
    /** @param {string} specifier */
    resolve(specifier) {
      const { kind, name } = resolve(specifier);
      return ['module', 'commonJs', 'mixed', 'json'].includes(kind) ? native.pathOf(name) : specifier;
    },
    main: mainModule,
    cache: {},
  });
}

/** What a file has besides the globals. @param {string} name */
export function scopeOf(name) {
  const [module, __filename] = [moduleOf(name), native.pathOf(name)];
  const __dirname = __filename.slice(0, __filename.lastIndexOf('/'));
  const require = requireIn(name);
  return { self: globalThis, require, module, exports: module.exports, __dirname, __filename, __decorating };
}

/**
 * A module as `import` sees it.
 * @param {Target} target
 * @param {boolean} isWhole whether the default is `module.exports`, even where that has a `default`
 */
export function imported(target, isWhole) {
  const whole = load(target);
  const isCompiled = !isWhole && !!whole?.__esModule && 'default' in whole;
  const isOurs = target.kind === 'node';
  return {
    value: isCompiled ? whole.default : whole,
    namespace: isCompiled || target.kind === 'lacking' ? whole : { ...(typeof whole !== 'string' && whole), default: whole },
    /** @param {string} name */
    member: name => (isOurs && !(name in whole) ? lacking(`${target.name.slice(5, -3)}.${name}`) : whole?.[name]),
  };
}
