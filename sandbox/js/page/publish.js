// Makes a class fit for scripts: its errors name the call and the script's line, and what it lacks says so.

import { checkArity } from '../core/arguments.js';
import native from '../core/native.js';
import { atCallSite } from '../core/supervisor.js';
import { lackingMembers } from './arguments.js';
import { unlessAborted } from './deadline.js';
import { written } from './selector.js';
import { asStep, tracing } from './steps.js';

/** The calls that a trace shows as steps. */
const STEP = new RegExp(
  `^(page|frame|locator|elementHandle|mouse|keyboard|touchscreen)\\.(${`goto reload goBack goForward setContent click dblclick tap
    hover check uncheck setChecked fill clear press pressSequentially type insertText selectOption setInputFiles dragTo
    dragAndDrop focus blur dispatchEvent wheel waitFor waitForSelector waitForURL`.replace(/\s+/g, '|')})$`,
);
/** Their last text may be a password. */
const TYPES = /\.(fill|pressSequentially|type|insertText|setContent)$/;

/** @param {any} self @param {string} call @param {unknown[]} args */
function describeStep(self, call, args) {
  const shown = args.filter(arg => typeof arg !== 'object').map(written);
  if (TYPES.test(call)) shown.splice(-1, 1, '…');
  return `${self._isLocator ? call.replace('locator', () => String(self)) : call}(${shown.join(', ')})`;
}

/**
 * Messages as they were before a call's name was put in front. The outermost call names them.
 * @type {WeakMap<Error, string>}
 */
const bareMessages = new WeakMap();

/**
 * Errors of the script's own callbacks, which have no code, pass unchanged.
 * @param {any} error
 * @param {string} call
 */
function named(error, call) {
  if (error instanceof Error && 'code' in error) {
    if (!bareMessages.has(error)) bareMessages.set(error, error.message);
    error.message = `${call}: ${bareMessages.get(error)}`;
  }
  return error;
}

let idempotentActions = 0;

/**
 * Tells the supervisor that what this action makes a page send is no write.
 * @param {() => Promise<unknown>} action
 */
async function asIdempotent(action) {
  if (idempotentActions++ === 0) native.notify('{"idempotent":true}');
  try {
    return await action();
  } finally {
    if (--idempotentActions === 0) native.notify('{"idempotent":false}');
  }
}

/**
 * An argument past the method's `length` is refused, so its parameters must have no defaults.
 * @param {Function} method
 * @param {string} call
 * @param {number} [count]
 */
export function exposed(method, call, count = method.length) {
  /** @param {unknown} error */
  const fail = error => {
    throw named(error, call);
  };
  /** @type {(self: unknown, args: unknown[]) => any} */
  const invoke = (self, args) => method.apply(self, checkArity(args, count));
  const isAsync = method.constructor.name === 'AsyncFunction';
  // The last argument of these is the page's own, and a request carries the mark itself.
  const takesMark = !/eval|waitForFunction|^apiRequestContext\./.test(call);
  /** @type {(self: any, args: unknown[], work: () => any) => any} */
  const traced = (self, args, work) =>
    tracing.test === undefined || !STEP.test(call)
      ? work()
      : asStep(self._isPage ? self : (self._target?.frame.page() ?? self._page), () => describeStep(self, call, args), work);
  /** @this {unknown} @param {any[]} args */
  return function (...args) {
    if (isAsync) {
      const start = () => (args.length > count ? Promise.try(invoke, this, args) : method.apply(this, args));
      const isMarked = takesMark && args.at(-1)?.constructor === Object && args.at(-1).idempotent === true;
      const signal = args.length === count && args.at(-1)?.constructor === Object ? args.at(-1).signal : undefined;
      const act = () => (isMarked ? asIdempotent(start) : start());
      return traced(this, args, () => atCallSite(() => (signal?.throwIfAborted ? unlessAborted(signal, act) : act()).catch(fail)));
    }
    try {
      const result = traced(this, args, () => invoke(this, args));
      return result instanceof Promise ? result.catch(fail) : result;
    } catch (error) {
      return fail(error);
    }
  };
}

/**
 * Members that start with `_` are internal.
 * @param {Function} type
 * @param {string} name What scripts call an instance.
 */
export function publish(type, name) {
  const { prototype } = type;
  const members = Object.create(null);
  for (let level = prototype; level && level !== Object.prototype; level = Object.getPrototypeOf(level)) {
    for (const key of Object.getOwnPropertyNames(level)) {
      const { value } = Object.getOwnPropertyDescriptor(level, key) ?? {};
      if (typeof value === 'function' && key !== 'constructor' && key[0] !== '_')
        members[key] ??= exposed(value, `${name}.${key}`, key === 'toJSON' ? Infinity : undefined);
    }
  }
  Object.setPrototypeOf(prototype, lackingMembers(name, Object.getPrototypeOf(prototype)));
  for (const [key, value] of Object.entries(members)) {
    Object.defineProperty(prototype, key, { value, writable: true, configurable: true });
  }
}
