// Functions that are sent, as source text, into the page's own world. They use nothing from outside themselves, and
// as few built-ins as they can, since a page may have replaced any. The guest runs `encode` and `decode` too.

/**
 * Writes what JSON lacks as `{$: kind, v}`. `isPlain` says that there is none such.
 * @param {any} root
 * @param {(value: any) => object | undefined} custom
 */
export function encode(root, custom) {
  const { toString, hasOwnProperty } = {};
  /** @type {any[]} */
  const path = [];
  let isPlain = true;
  let budget = 1e7;
  /** @param {string} $ @param {any} [v] */
  const special = ($, v) => ((isPlain = false), { $, v });
  /** @param {any} list @param {number} depth */
  const copyAll = (list, depth) => {
    const copies = [];
    for (let at = 0; at < list.length; at++) copies[at] = copy(list[at], depth + 1);
    return copies;
  };
  /**
   * @param {any} value
   * @param {number} depth
   * @returns {any}
   */
  const copy = (value, depth) => {
    if (--budget < 0)
      throw new RangeError('the value has too many parts to copy; return only the fields that you need');
    const type = typeof value;
    if (type === 'string' || type === 'boolean' || value === null) return value;
    if (type === 'number')
      return value - value === 0 && 1 / value !== -1 / 0 ? value : special(type, value === 0 ? '-0' : `${value}`);
    if (type === 'bigint') return special(type, `${value}`);
    const own = custom(value);
    if (own) return ((isPlain = false), own);
    if (type !== 'object') return special('undefined');
    for (let at = 0; at < depth; at++) if (path[at] === value) return special('cycle', at);
    path[depth] = value;
    const tag = toString.call(value);
    if (tag === '[object Array]') return copyAll(value, depth);
    if (tag === '[object Date]') return special('Date', `${+value}`);
    if (tag === '[object RegExp]') return special('RegExp', [value.source, value.flags]);
    if (tag === '[object URL]') return special('URL', value.href);
    if (tag === '[object Error]' || tag === '[object DOMException]')
      return special('Error', [`${value.name}`, `${value.message}`, `${value.stack}`]);
    if (tag === '[object Map]') return special('Map', copyAll([...value], depth));
    if (tag === '[object Set]') return special('Set', copyAll([...value], depth));
    if (tag === '[object ArrayBuffer]') return special('ArrayBuffer', copyAll(new Uint8Array(value), depth));
    if (tag !== '[object Object]' && value.BYTES_PER_ELEMENT)
      return special('typed', [value[Symbol.toStringTag], copyAll(value, depth)]);
    const fields = /** @type {any} */ ({ __proto__: null });
    let isEmpty = true;
    for (const key in value) {
      if (!hasOwnProperty.call(value, key)) continue;
      isEmpty = false;
      try {
        fields[key] = copy(value[key], depth + 1);
      } catch (error) {
        // A getter that throws is left out.
        if (budget < 0 || /** @type {any} */ (error)?.code === 'BAD_INPUT') throw error;
      }
    }
    if (isEmpty && tag !== '[object Object]' && typeof value.toJSON === 'function') return copy(value.toJSON(), depth);
    return '$' in fields ? special('object', fields) : fields;
  };
  const value = copy(root, 0);
  return /** @type {{ value: any, isPlain: boolean }} */ ({ __proto__: null, value, isPlain });
}

/** @param {{ value: any, isPlain: boolean }} encoded @param {(kind: string, value: any) => unknown} custom */
export function decode({ value: root, isPlain }, custom) {
  const { hasOwnProperty } = {};
  /** @type {any[]} */
  const path = [];
  /**
   * @param {any} parts
   * @param {number} depth
   * @param {any} [whole]
   */
  const readAll = (parts, depth, whole = parts) => {
    path[depth] = whole;
    for (const key in parts) if (hasOwnProperty.call(parts, key)) parts[key] = read(parts[key], depth + 1);
    return parts;
  };
  /**
   * @param {any} value
   * @param {number} depth
   * @returns {any}
   */
  const read = (value, depth) => {
    if (typeof value !== 'object' || value === null) return value;
    if (!hasOwnProperty.call(value, '$')) return readAll(value, depth);
    const { $: kind, v } = value;
    if (kind === 'undefined') return undefined;
    if (kind === 'number') return +v;
    if (kind === 'bigint') return BigInt(v);
    if (kind === 'cycle') return path[v];
    if (kind === 'object') return readAll(v, depth);
    if (kind === 'Date') return new Date(+v);
    if (kind === 'RegExp') return new RegExp(v[0], v[1]);
    if (kind === 'URL') return new URL(v);
    if (kind === 'Error') return Object.assign(new Error(v[1]), { name: v[0], stack: v[2] });
    if (kind === 'ArrayBuffer') return new Uint8Array(v).buffer;
    if (kind === 'typed')
      return /^\w+\d\w*Array$/.test(v[0]) ? new /** @type {any} */ (globalThis)[v[0]](readAll(v[1], depth)) : v[1];
    if (kind !== 'Map' && kind !== 'Set') return custom(kind, v);
    const whole = kind === 'Map' ? new Map() : new Set();
    for (const item of readAll(v, depth, whole)) whole instanceof Map ? whole.set(item[0], item[1]) : whole.add(item);
    return whole;
  };
  return isPlain ? root : read(root, 0);
}

/**
 * Runs the script's function. `given` has its `values`, and may have a `channel` or `css` that the elements come by,
 * `polling` to wait for a truthy result, and `keep` to hold the result for a handle.
 * @param {typeof encode} encode
 * @param {typeof decode} decode
 * @param {() => any} compiled
 * @param {any} given
 * @param {unknown[]} nodes
 * @param {{ timeoutMs: number, cancelled: boolean }} call
 */
export async function run(encode, decode, compiled, given, nodes, call) {
  const args = { __proto__: null, ...given };
  const window = /** @type {any} */ (globalThis);
  const held = () =>
    window[args.store] ?? Object.defineProperty(window, args.store, { value: { __proto__: null } })[args.store];
  const values = decode(args.values, (kind, id) => {
    if (kind === 'node') return nodes[id];
    if (id in held()) return held()[id];
    throw new Error('the handle was disposed, or belongs to another document');
  });
  if (args.channel) {
    const elements = values[0];
    const take = (/** @type {any} */ event) => (elements[elements.length] = event.relatedTarget);
    try {
      const found = args.css ? window.document.querySelectorAll(args.css) : [];
      for (let at = 0; at < found.length; at++) elements[at] = found[at];
      window.addEventListener(`${args.channel}:element`, take);
      window.dispatchEvent(new window.Event(args.channel));
      window.removeEventListener(`${args.channel}:element`, take);
    } catch {
      // The page has broken its built-ins. The guest has a slower way.
    }
    if (elements.length !== args.count) return { __proto__: null, missed: true };
  }
  const evaluate = () => {
    const result = compiled();
    if (typeof result !== 'function') return result;
    return values.length > 1 ? result(values[0], values[1]) : result(values[0]);
  };
  let result = await evaluate();
  if (args.polling && !result) {
    const Promise = /** @type {PromiseConstructor} */ ((async () => {})().constructor);
    // A clock of the script's may stand still.
    const { setTimeout, clearTimeout, requestAnimationFrame } = window[args.store]?.timers ?? window;
    let isLate = false;
    const timer = setTimeout(() => (isLate = true), call.timeoutMs);
    while (!result) {
      await new Promise(resolve => {
        setTimeout(
          resolve,
          args.polling === 'raf' ? 50 : args.polling < call.timeoutMs ? args.polling : call.timeoutMs,
        );
        if (args.polling === 'raf') requestAnimationFrame?.(resolve);
      });
      if (isLate || call.cancelled) return { __proto__: null, late: true };
      result = await evaluate();
    }
    clearTimeout(timer);
  }
  const isNode = (/** @type {any} */ value) =>
    typeof value?.nodeType === 'number' && typeof value.cloneNode === 'function';
  if (args.keep && ((typeof result === 'object' && result) || typeof result === 'function')) {
    held()[args.keep] = result;
    return { __proto__: null, kept: true, isNode: result !== window && isNode(result) };
  }
  return encode(result, value => {
    const name = value === window ? 'Window' : isNode(value) && (value.nodeType === 9 ? 'Document' : 'Node');
    return name ? { $: 'ref', v: `ref: <${name}>` } : undefined;
  });
}

/**
 * Defines `name` in the page as a function that asks the guest, through the console, and waits for its answer.
 * @param {typeof encode} encode
 * @param {string} name
 * @param {string} mark
 */
export function bind(encode, name, mark) {
  const window = /** @type {any} */ (globalThis);
  const [{ debug }, { stringify }] = [console, JSON];
  /** @type {Record<number, unknown>} */
  const waiting = {};
  let lastId = 0;
  if (window[name]?.[mark]) return;
  window[name] = (/** @type {unknown[]} */ ...values) =>
    new Promise((resolve, reject) => {
      waiting[++lastId] = { resolve, reject };
      debug(mark, stringify({ name, id: lastId, values: encode(values, () => undefined) }));
    });
  Object.defineProperty(window[name], mark, { value: waiting });
}

/**
 * Reports to the function `name`, in place of opening a file chooser.
 * @param {string} name
 * @param {string} store
 */
export function interceptFileChoosers(name, store) {
  const window = /** @type {any} */ (globalThis);
  const held = window[store] ?? Object.defineProperty(window, store, { value: { __proto__: null } })[store];
  if (held[name]) return;
  held[name] = true;
  let count = 0;
  const report = (/** @type {any} */ input) => {
    if (input?.localName !== 'input' || input.type !== 'file' || input.disabled) return;
    held[`${name}${++count}`] = input;
    window[name](`${name}${count}`, input.multiple);
  };
  window.addEventListener('click', (/** @type {any} */ event) => report(event.composedPath()[0]), true);
  const { prototype } = window.HTMLInputElement;
  for (const method of ['click', 'showPicker']) {
    const original = prototype[method];
    prototype[method] = function () {
      // The click of an input that is in the document reaches the listener above.
      if (method === 'showPicker' || !this.isConnected) report(this);
      return original.call(this);
    };
  }
}
