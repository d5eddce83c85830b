// `fs`: the job's files. The host knows the mounts and judges the paths.
import { atCallSite, fault, fromBase64, limits, mustFinish, syscall, toBase64 } from './host.js';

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

/** @param {string} path */
const remove = path => mustFinish(() => ask('fs.remove', { path }));

export const fs = {
  /**
   * @param {string} path
   * @param {string | null} [encoding] `'binary'` or null give an array of numbers, and anything else text
   * @returns {Promise<any>}
   */
  readFile: (path, encoding) =>
    encoding === 'binary' || encoding === null
      ? readBytes(path).then(bytes => Array.from(bytes))
      : ask('fs.read', { path }),

  readBytes,

  /**
   * @param {string} path
   * @param {unknown} data
   */
  writeFile: (path, data) => write(path, data, false),

  /**
   * @param {string} path
   * @param {unknown} data
   */
  appendFile: (path, data) => write(path, data, true),

  /** @returns {Promise<string[]>} */
  readdir: (path = '/artifacts') => ask('fs.list', { path }),

  /** @param {string} path */
  stat: path => ask('fs.stat', { path }),

  /** @param {string} path */
  exists: path =>
    ask('fs.stat', { path }).then(
      () => true,
      error => (error.code === 'ENOENT' || error.code === 'FS_DENIED' ? false : Promise.reject(error)),
    ),

  /** @param {string} path */
  mkdir: path => mustFinish(() => ask('fs.mkdir', { path })),

  remove,
  rm: remove,
};
