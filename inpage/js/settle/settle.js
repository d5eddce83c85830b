/**
 * Runs `action`, and gives its value as plain data, or its error. The page may have replaced `JSON` or changed the
 * prototypes, so this leans on syntax where it can, and the browser itself serialises the copy.
 * @param {() => unknown} action
 * @param {number} limit The most characters that the value's JSON may have.
 * @param {boolean} [ours] Whether we wrote `action`, so that the code of its error means something.
 */
async function settle(action, limit, ours) {
  // The browser's own serialiser gives up a little deeper.
  const MAX_DEPTH = 200;
  const tagOf = {}.toString;
  /** @type {unknown[]} */
  const ancestors = [];
  let size = 0;
  let code = 'EVAL_FAILED';

  /** @param {string} why */
  const refuse = why => {
    throw { message: `the page's value cannot be copied: ${why}; return plain data instead` };
  };

  /** @type {(value: any, depth: number) => unknown} */
  const copy = (value, depth) => {
    size += typeof value === 'string' ? value.length + 3 : 2;
    if (size > limit) {
      code = 'TOO_LARGE';
      throw { message: '' };
    }
    if (typeof value === 'number') return value - value === 0 ? value + 0 : null;
    if (typeof value === 'bigint') refuse('it holds a BigInt');
    if (typeof value === 'function' || typeof value === 'symbol') {
      return depth ? undefined : refuse(`it is a ${typeof value}`);
    }
    if (typeof value !== 'object' || value === null) return value;
    if (depth > MAX_DEPTH) refuse(`it is nested over ${MAX_DEPTH} deep`);
    for (let at = 0; at < depth; at++) if (ancestors[at] === value) refuse('it holds a cycle');
    ancestors[depth] = value;

    const tag = tagOf.call(value);
    if (tag === '[object Array]') {
      const items = [];
      for (let at = 0; at < value.length; at++) items[at] = copy(value[at], depth + 1) ?? null;
      return items;
    }
    if (tag !== '[object Object]' && (typeof value.nodeType === 'number' || tag === '[object Window]')) {
      refuse('it holds a DOM node');
    }
    if (typeof value.toJSON === 'function' && value.toJSON !== /** @type {any} */ ({}).toJSON) {
      const replaced = value.toJSON();
      if (replaced !== value) return copy(replaced, depth + 1);
    }
    if (tag === '[object String]' || tag === '[object Number]' || tag === '[object Boolean]') {
      return copy(value.valueOf(), depth);
    }
    const fields = { __proto__: null, ...value };
    for (const key in fields) {
      size += key.length + 3;
      const field = copy(fields[key], depth + 1);
      if (field === undefined) delete fields[key];
      else fields[key] = field;
    }
    return fields;
  };

  let ran = false;
  try {
    const value = await action();
    ran = true;
    code = 'NOT_CLONEABLE';
    return { __proto__: null, value: copy(value, 0) ?? null };
  } catch (/** @type {any} */ error) {
    if (error?.needsBrowser) return { error: { code: 'NEEDS_BROWSER', message: `${error.needsBrowser}`, ran } };
    if (ours && !ran && typeof error?.code === 'string') code = error.code;
    const name = typeof error?.name === 'string' && error.name !== 'Error' ? `${error.name}: ` : '';
    const message = typeof error?.message === 'string' ? name + error.message : `${error}`;
    return { __proto__: null, error: { __proto__: null, code, message, ran } };
  }
}
