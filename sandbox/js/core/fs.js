// `fs`: the job's files. The supervisor knows the mounts and judges the paths.
import { brief, knownOptions, strictAsync } from './arguments.js';
import { atCallSite, fault, fromBase64, limits, mustFinish, syscall, toBase64 } from './supervisor.js';

/** Characters or bytes in one write. At six bytes of JSON each, they still fit a frame. */
const PIECE = Math.max(1024, Math.min(1024 * 1024, Math.floor(limits.result_bytes / 8)));

/** @type {Promise<unknown>} */
let latest = Promise.resolve();

/**
 * Operations run in the order in which the script asked for them, awaited or not.
 * @template T
 * @param {() => Promise<T>} operation
 */
function inTurn(operation) {
  const turn = latest.then(operation);
  latest = turn.catch(() => {});
  return atCallSite(() => turn);
}

/**
 * @param {unknown} data
 * @returns {string | Uint8Array} a copy, where the script could change the original before it is written
 */
function contentOf(data) {
  if (typeof data === 'string') return data;
  if (data === null) return '';
  if (data instanceof ArrayBuffer) return new Uint8Array(data).slice();
  if (ArrayBuffer.isView(data)) return new Uint8Array(data.buffer, data.byteOffset, data.byteLength).slice();
  if (Array.isArray(data) && data.every(byte => byte === (byte & 0xff))) return new Uint8Array(data);
  const advice = data instanceof Promise ? 'await the promise first' : 'use JSON.stringify for other values';
  throw fault('BAD_INPUT', `a file's data must be a string, a Uint8Array or an array of bytes; ${advice}`);
}

/**
 * @param {string} path
 * @param {string | Uint8Array} content
 * @param {boolean} append
 */
async function writePieces(path, content, append) {
  let start = 0;
  let written;
  do {
    let end = start + PIECE;
    // A surrogate pair must not be cut in two.
    if (typeof content === 'string' && (content.codePointAt(end - 1) ?? 0) > 0xffff) end++;
    const piece =
      typeof content === 'string'
        ? { text: content.slice(start, end) }
        : { base64: toBase64(content.subarray(start, end)) };
    written = await syscall('fs.write', { path, append: append || start > 0, ...piece });
    start = end;
  } while (start < content.length);
  return append || content.length > PIECE ? { ...written, bytes: (await syscall('fs.stat', { path })).size } : written;
}

/**
 * @param {string} path
 * @param {unknown} data
 * @param {boolean} append
 * @returns {Promise<{ok: true, path: string, bytes: number}>}
 */
function write(path, data, append) {
  return mustFinish(() => {
    const content = contentOf(data);
    return inTurn(() => writePieces(path, content, append));
  });
}

/**
 * @param {string} op
 * @param {object} params
 */
const ask = (op, params) => inTurn(() => syscall(op, params));

/** @param {string} path */
const readBytes = path => ask('fs.read', { path, binary: true }).then(fromBase64);

/**
 * The encoding of a read or a write, which is given alone or among options, as in Node.
 * @param {string} call
 * @param {unknown} given
 * @param {string[]} [others] the names of further options
 */
function encodingOf(call, given, others = []) {
  if (typeof given !== 'object' || given === null) return given;
  return knownOptions(`${call}: options`, given, ['encoding', ...others]).encoding;
}

/** @param {unknown} encoding */
const isUtf8 = encoding => encoding === undefined || (typeof encoding === 'string' && /^utf-?8$/i.test(encoding));

/**
 * @param {string} path
 * @param {unknown} [options] `'binary'` or null give an array of numbers
 * @returns {Promise<any>}
 */
function readFile(path, options) {
  const encoding = encodingOf('fs.readFile', options);
  if (isUtf8(encoding)) return ask('fs.read', { path });
  if (encoding === 'binary' || encoding === null) return readBytes(path).then(bytes => Array.from(bytes));
  const advice = 'use fs.readBytes, then toBase64(), toHex() or a TextDecoder';
  throw fault('BAD_INPUT', `fs.readFile reads 'utf8' or 'binary', not ${brief(encoding)}; ${advice}`);
}

/**
 * `mimeType` describes the data and asks for nothing: a file here has a name and bytes.
 * @param {string} call
 * @param {boolean} append
 * @returns {(path: string, data: unknown, options?: unknown) => ReturnType<typeof write>}
 */
const writer = (call, append) => (path, data, options) => {
  const encoding = encodingOf(call, options, ['mimeType']) ?? undefined;
  if (isUtf8(encoding) || (encoding === 'binary' && typeof data !== 'string')) return write(path, data, append);
  const advice = 'for other bytes, give a Uint8Array, such as Uint8Array.fromBase64(text)';
  throw fault('BAD_INPUT', `${call} writes text as 'utf8', not ${brief(encoding)}; ${advice}`);
};

/**
 * The options of a call that always takes in all that is below or above its path.
 * @param {string} call
 * @param {unknown} given
 * @param {string[]} [others] the names of further options
 */
function recursiveOptions(call, given, others = []) {
  const options = knownOptions(`${call}: options`, given, ['recursive', ...others]);
  if (options.recursive ?? true) return options;
  throw fault('BAD_INPUT', `${call} is always recursive; remove \`recursive\``);
}

/** @param {string} path @param {unknown} [options] */
function remove(path, options) {
  const { force } = recursiveOptions('fs.remove', options, ['force']);
  /** @param {any} error */
  const unlessMissing = error => (force && error.code === 'ENOENT' ? { ok: true } : Promise.reject(error));
  return mustFinish(() => ask('fs.remove', { path }).catch(unlessMissing));
}

export const fs = {
  readFile,
  readBytes,
  writeFile: writer('fs.writeFile', false),
  appendFile: writer('fs.appendFile', true),

  /** @param {string} [path] @param {unknown} [options] @returns {Promise<string[]>} */
  readdir(path, options) {
    recursiveOptions('fs.readdir', options);
    return ask('fs.list', { path: path === undefined ? '/artifacts' : path });
  },

  /** @param {string} path */
  stat: path => ask('fs.stat', { path }),

  /** @param {string} path */
  exists: path =>
    ask('fs.stat', { path }).then(
      () => true,
      error => (error.code === 'ENOENT' || error.code === 'FS_DENIED' ? false : Promise.reject(error)),
    ),

  /** @param {string} path @param {unknown} [options] */
  mkdir(path, options) {
    recursiveOptions('fs.mkdir', options);
    return mustFinish(() => ask('fs.mkdir', { path }));
  },

  remove,
  rm: remove,
};

for (const [name, work] of Object.entries(fs)) Reflect.set(fs, name, strictAsync(`fs.${name}`, work));
