// Node's `events`.
import { badType, inherit, nodeError } from './shared.js';

/** @param {any} emitter @returns {Record<string | symbol, any[]>} */
function tableOf(emitter) {
  // An instance whose class has an emitter for its prototype must not share that one's listeners.
  return Object.hasOwn(emitter, '_events') ? emitter._events : (emitter._events = Object.create(null));
}

/** @param {any} emitter @param {string} name @param {any} listener @param {boolean} isFirst */
function add(emitter, name, listener, isFirst) {
  if (typeof listener !== 'function') throw badType('listener', 'a function', listener);
  const table = tableOf(emitter);
  if (table.newListener) emitter.emit('newListener', name, listener.listener ?? listener);
  table[name] = isFirst ? [listener, ...(table[name] ?? [])] : [...(table[name] ?? []), listener];
  return emitter;
}

/** @param {any} emitter @param {string} name @param {any} listener */
function single(emitter, name, listener) {
  if (typeof listener !== 'function') throw badType('listener', 'a function', listener);
  /** @param {unknown[]} args */
  const wrapper = (...args) => (emitter.removeListener(name, wrapper), listener.apply(emitter, args));
  return Object.assign(wrapper, { listener });
}

export const EventEmitter = inherit(function EventEmitter() {}, null, {
  on(name, listener) {
    return add(this, name, listener, false);
  },
  prependListener(name, listener) {
    return add(this, name, listener, true);
  },
  once(name, listener) {
    return this.on(name, single(this, name, listener));
  },
  prependOnceListener(name, listener) {
    return this.prependListener(name, single(this, name, listener));
  },
  removeListener(name, listener) {
    const table = tableOf(this);
    const at = table[name]?.findLastIndex(own => own === listener || own.listener === listener) ?? -1;
    if (at < 0) return this;
    table[name] = table[name].toSpliced(at, 1);
    if (!table[name].length) delete table[name];
    if (table.removeListener) this.emit('removeListener', name, listener);
    return this;
  },
  removeAllListeners(name) {
    for (const key of name === undefined ? this.eventNames() : [name]) delete tableOf(this)[key];
    return this;
  },
  emit(name, ...args) {
    const listeners = tableOf(this)[name];
    if (!listeners && name === 'error') {
      throw args[0] instanceof Error ? args[0] : nodeError(Error, 'ERR_UNHANDLED_ERROR', `Unhandled error. (${args[0]})`);
    }
    for (const listener of listeners ?? []) listener.apply(this, args);
    return !!listeners;
  },
  rawListeners(name) {
    return [...(tableOf(this)[name] ?? [])];
  },
  listeners(name) {
    return (tableOf(this)[name] ?? []).map(own => own.listener ?? own);
  },
  listenerCount(name) {
    return tableOf(this)[name]?.length ?? 0;
  },
  eventNames() {
    return Reflect.ownKeys(tableOf(this));
  },
  setMaxListeners(count) {
    return Object.assign(this, { _maxListeners: count });
  },
  getMaxListeners() {
    return this._maxListeners ?? EventEmitter.defaultMaxListeners;
  },
});
Object.assign(EventEmitter.prototype, { addListener: EventEmitter.prototype.on, off: EventEmitter.prototype.removeListener });

/** @param {any} emitter @param {string} name @param {{ signal?: AbortSignal }} [options] @returns {Promise<unknown[]>} */
const once = (emitter, name, { signal } = {}) =>
  new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    signal?.addEventListener('abort', () => reject(signal.reason));
    if (!emitter.once) return emitter.addEventListener(name, (/** @type {unknown} */ event) => resolve([event]), { once: true });
    const canFail = name !== 'error' && emitter instanceof EventEmitter;
    emitter.once(name, (/** @type {unknown[]} */ ...args) => (canFail && emitter.off('error', reject), resolve(args)));
    if (canFail) emitter.once('error', reject);
  });

// No listener is ever counted, so there is no warning to put off.
export default Object.assign(EventEmitter, { EventEmitter, once, defaultMaxListeners: 10, setMaxListeners() {} });
