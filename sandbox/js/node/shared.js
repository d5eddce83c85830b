// What several of Node's modules need.

/** Node's functions take arguments in many forms. @typedef {(...args: any[]) => any} Loose */
/** @typedef {Record<string, Loose> & ThisType<any>} Methods */

/**
 * Makes a constructor that old packages can also call as `Base.call(this)`, which a class does not allow.
 * @param {Function} type
 * @param {any} base
 * @param {Methods} members
 * @returns {any}
 */
export function inherit(type, base, members) {
  if (base) Object.setPrototypeOf(Object.setPrototypeOf(type, base).prototype, base.prototype);
  Object.defineProperties(type.prototype, Object.getOwnPropertyDescriptors(members));
  return type;
}

/** @param {ErrorConstructor} type @param {string} code @param {string} message */
export const nodeError = (type, code, message) => Object.assign(new type(message), { code });

/** @param {string} name @param {string} wanted @param {unknown} value */
export const badType = (name, wanted, value) =>
  nodeError(TypeError, 'ERR_INVALID_ARG_TYPE', `The "${name}" argument must be ${wanted}. Received ${value === null ? value : typeof value}`);

/** The form of `work` whose last argument is a callback. @param {Loose} work @returns {Loose} */
export const withCallback =
  work =>
  (...args) => {
    const callback = args.pop();
    if (typeof callback !== 'function') throw badType('callback', 'a function', callback);
    Promise.try(work, ...args).then(value => callback(null, value), callback);
  };
