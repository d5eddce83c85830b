// An origin's IndexedDB, in the form that Playwright's `storageState` has. What JSON lacks is written with tags.

/** @type {Record<string, any>} */
const TYPED_ARRAYS = {
  i8: Int8Array,
  ui8: Uint8Array,
  ui8c: Uint8ClampedArray,
  i16: Int16Array,
  ui16: Uint16Array,
  i32: Int32Array,
  ui32: Uint32Array,
  f32: Float32Array,
  f64: Float64Array,
  bi64: BigInt64Array,
  bui64: BigUint64Array,
};

/** Thrown for a value that has no written form, such as a Blob or a CryptoKey. */
const UNWRITABLE = Symbol();

/** @param {any} value @param {Map<unknown, number>} ids @returns {any} */
function tagged(value, ids) {
  if (typeof value === 'string' || typeof value === 'boolean') return value;
  if (Object.is(value, -0)) return { v: '-0' };
  if (Number.isFinite(value)) return value;
  if (typeof value === 'bigint') return { bi: String(value) };
  if (typeof value !== 'object' || value === null) return { v: String(value) };
  if (value instanceof Date) return { d: value.toJSON() };
  if (value instanceof RegExp) return { r: { p: value.source, f: value.flags } };
  /** @param {[ArrayBuffer, number?, number?]} part */
  const base64 = (...part) => btoa(Array.from(new Uint8Array(...part), byte => String.fromCharCode(byte)).join(''));
  if (value instanceof ArrayBuffer) return { ab: { b: base64(value) } };
  const k = Object.keys(TYPED_ARRAYS).find(kind => value instanceof TYPED_ARRAYS[kind]);
  if (k) return { ta: { k, b: base64(value.buffer, value.byteOffset, value.byteLength) } };
  if (value instanceof Error) return { e: { n: value.name, m: value.message, s: value.stack } };
  if (ids.has(value)) return { ref: ids.get(value) };
  ids.set(value, ids.size + 1);
  /** @param {string} kind @param {unknown[]} parts */
  const list = (kind, parts) => [kind, ...parts.map(part => tagged(part, ids))];
  if (Array.isArray(value) || value instanceof Set) return list(value instanceof Set ? 's' : 'a', [...value]);
  if (value instanceof Map) return list('m', [...value].flat());
  if (Object.getPrototypeOf(value) !== Object.prototype) throw UNWRITABLE;
  return list('o', Object.entries(value).flat());
}

/** @param {any} written @param {unknown[]} seen The objects so far, which `ref` counts from 1. @returns {any} */
function untagged(written, seen) {
  if (typeof written !== 'object' || written === null) return written;
  const { v, bi, d, r, u, e, ab, ta, ref, a, o } = written;
  if (v) return v === 'null' ? null : v === 'undefined' ? undefined : Number(v);
  if (bi) return BigInt(bi);
  if (d !== undefined) return new Date(d ?? NaN);
  if (r) return new RegExp(r.p, r.f);
  if (e) return Object.assign(new Error(e.m), { name: e.n, stack: e.s });
  if (u || ref) return u ?? seen[ref - 1];
  if (ab || ta) {
    const { buffer } = Uint8Array.from(atob((ab ?? ta).b), letter => letter.charCodeAt(0));
    return ab ? buffer : new TYPED_ARRAYS[ta.k](buffer);
  }
  // Playwright has written arrays and objects in two ways.
  const [kind, ...parts] = a ? ['a', ...a] : o ? ['o', ...o.flatMap((/** @type {any} */ { k, v }) => [k, v])] : written;
  /** @type {any} */
  const whole = kind === 'a' ? [] : kind === 'o' ? {} : kind === 's' ? new Set() : new Map();
  seen.push(whole);
  const values = parts.map((/** @type {unknown} */ part) => untagged(part, seen));
  for (let at = 0; at < values.length; at++) {
    if (kind === 'a') whole.push(values[at]);
    else if (kind === 's') whole.add(values[at]);
    else if (kind === 'm') whole.set(values[at], values[++at]);
    else Object.defineProperty(whole, values[at], { value: values[++at], enumerable: true, writable: true, configurable: true });
  }
  return whole;
}

/** @param {any} written Whether it holds only what JSON has. @returns {boolean} */
const isPlainData = written =>
  typeof written !== 'object' || written.v === 'null' || (['a', 'o'].includes(written[0]) && written.every(isPlainData));

/** @param {string} name @param {unknown} value */
function recordField(name, value) {
  const written = tagged(value, new Map());
  return isPlainData(written) ? { [name]: value } : { [`${name}Encoded`]: written };
}

/** @param {IDBRequest} request @returns {Promise<any>} */
const resultOf = request =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

/** @param {{ keyPath: string | string[] | null }} owner */
const keyPathOf = ({ keyPath }) => (Array.isArray(keyPath) ? { keyPathArray: keyPath } : { keyPath: keyPath ?? undefined });

/** @param {IDBObjectStore} store */
async function readStore(store) {
  const indexes = Array.from(store.indexNames, name => store.index(name)).map(index => ({
    name: index.name,
    ...keyPathOf(index),
    multiEntry: index.multiEntry,
    unique: index.unique,
  }));
  const [keys, values] = await Promise.all([store.getAllKeys(), store.getAll()].map(resultOf));
  const records = values.flatMap((/** @type {unknown} */ value, /** @type {number} */ at) => {
    try {
      return { ...(store.keyPath === null && recordField('key', keys[at])), ...recordField('value', value) };
    } catch (error) {
      if (error === UNWRITABLE) return [];
      throw error;
    }
  });
  return { name: store.name, autoIncrement: store.autoIncrement, ...keyPathOf(store), records, indexes };
}

/** @param {IDBDatabaseInfo} info */
async function readDatabase({ name = '', version }) {
  /** @type {IDBDatabase} */
  const database = await resultOf(indexedDB.open(name));
  const stores = Array.from(database.objectStoreNames, store => database.transaction(store).objectStore(store));
  return { name, version, stores: await Promise.all(stores.map(readStore)).finally(() => database.close()) };
}

/** @param {{ name: string, version: number, stores: any[] }} written */
async function writeDatabase({ name, version, stores }) {
  await resultOf(indexedDB.deleteDatabase(name));
  const opening = indexedDB.open(name, version);
  /** @param {any} record @param {string} field */
  const valueOf = (record, field) => (field in record ? record[field] : untagged(record[`${field}Encoded`], []));
  opening.onupgradeneeded = () => {
    for (const { name, autoIncrement, keyPath, keyPathArray, indexes, records } of stores) {
      const store = opening.result.createObjectStore(name, { autoIncrement, keyPath: keyPathArray ?? keyPath });
      for (const index of indexes) store.createIndex(index.name, index.keyPathArray ?? index.keyPath, index);
      for (const record of records) store.add(valueOf(record, 'value'), valueOf(record, 'key'));
    }
  };
  (await resultOf(opening)).close();
}

/** Replaces the given databases, and if it `reads` gives all that there are. @param {{ databases: any[], reads: boolean }} args */
async function exchangeDatabases({ databases, reads }) {
  await Promise.all(databases.map(writeDatabase));
  return reads ? Promise.all((await indexedDB.databases()).map(readDatabase)) : [];
}
