// Standard decorators, for the classes that src/script/decorators.rs has rewritten.

/**
 * @typedef {object} Member
 * @property {'method' | 'getter' | 'setter' | 'field' | 'accessor'} kind
 * @property {any} name
 * @property {boolean} isStatic
 * @property {boolean} isPrivate
 * @property {Function[]} decorators
 * @property {Function[]} converters What turns a field's first value into the one that it gets.
 * @property {Function[]} initializers
 */

/** The name of the methods that exist only to have their names computed. */
const SPARE = Symbol();

/** @type {Record<string, 'value' | 'get' | 'set'>} */
const SLOTS = { method: 'value', getter: 'get', setter: 'set' };

/** @type {symbol} */
const METADATA = Reflect.get(Symbol, 'metadata') ?? Symbol.for('Symbol.metadata');

/** One evaluation of one class. */
export class Decorating {
  /** @type {Map<number, Member>} */
  #members = new Map();
  #own;
  /** @type {object} */
  #metadata = {};

  /** @param {Function[]} own The decorators of the class itself. */
  constructor(own) {
    this.#own = own;
  }

  /** @param {number} number */
  #member(number) {
    return /** @type {Member} */ (this.#members.get(number));
  }

  /** @type {(number: number, kind: Member['kind'], name: unknown, isStatic: boolean, isPrivate: boolean) => symbol} */
  member = (number, kind, name, isStatic, isPrivate) => {
    this.#members.set(number, { kind, name, isStatic, isPrivate, decorators: [], converters: [], initializers: [] });
    return SPARE;
  };

  /** @param {number} number @param {Function} decorator */
  add(number, decorator) {
    this.#member(number).decorators.unshift(decorator);
    return SPARE;
  }

  /** @param {number} number @param {unknown} [name] */
  key(number, name) {
    return (this.#member(number).name ??= name);
  }

  /** @param {any} type */
  apply(type) {
    delete type[SPARE];
    this.#metadata = Object.create(type[METADATA] ?? null);
    Object.defineProperty(type, METADATA, { value: this.#metadata, configurable: true });
    /** @param {Member} member */
    const turn = ({ kind, isStatic }) => (kind === 'field' ? 2 : 0) + (isStatic ? 0 : 1);
    for (const member of [...this.#members.values()].sort((one, other) => turn(one) - turn(other))) {
      for (const decorator of member.decorators) this.#decorate(member.isStatic ? type : type.prototype, member, decorator);
    }
    this.#initializeMethods(type, true);
  }

  /** @param {object} home @param {Member} member @param {Function} decorator */
  #decorate(home, { kind, name, isStatic, isPrivate, converters, initializers }, decorator) {
    if (isPrivate && kind !== 'field') {
      throw Object.assign(new Error(`a decorator on the private ${kind} ${name} is not supported`), { code: 'UNSUPPORTED' });
    }
    /** @type {Record<string, (object: any, value?: unknown) => unknown>} */
    const access = { has: object => name in object, get: object => object[name], set: (object, value) => void (object[name] = value) };
    const addInitializer = (/** @type {Function} */ initializer) => void initializers.push(initializer);
    const context = { kind, name, static: isStatic, private: isPrivate, access, addInitializer, metadata: this.#metadata };
    const own = Object.getOwnPropertyDescriptor(home, name) ?? {};
    const result = decorator(kind === 'accessor' ? { get: own.get, set: own.set } : own[SLOTS[kind]], context);
    if (result === undefined) return;
    if (kind === 'accessor') {
      Object.defineProperty(home, name, { get: result.get ?? own.get, set: result.set ?? own.set });
      if (result.init) converters.unshift(result.init);
    } else if (typeof result !== 'function') {
      throw new TypeError(`a decorator of ${String(name)} must give a function or nothing`);
    } else if (kind === 'field') {
      converters.unshift(result);
    } else {
      Object.defineProperty(home, name, { [SLOTS[kind]]: result });
    }
  }

  /** @param {object} owner @param {boolean} isStatic */
  #initializeMethods(owner, isStatic) {
    for (const [number, member] of this.#members) if (member.isStatic === isStatic && SLOTS[member.kind]) this.ready(number, owner);
  }

  /** @param {object} instance */
  begin(instance) {
    this.#initializeMethods(instance, false);
  }

  /** @param {number} number @param {object} owner @param {unknown} [first] */
  value(number, owner, first) {
    return this.#member(number).converters.reduce((value, convert) => convert.call(owner, value), first);
  }

  /** @param {number} number @param {object} owner */
  ready(number, owner) {
    for (const initializer of this.#member(number).initializers) initializer.call(owner);
  }

  /** @param {Function} type */
  finish(type) {
    /** @type {Function[]} */
    const initializers = [];
    const addInitializer = (/** @type {Function} */ initializer) => void initializers.push(initializer);
    const context = { kind: 'class', name: type.name, addInitializer, metadata: this.#metadata };
    const decorated = this.#own.reduceRight((current, decorator) => decorator(current, context) ?? current, type);
    for (const initializer of initializers) initializer.call(decorated);
    return decorated;
  }
}
