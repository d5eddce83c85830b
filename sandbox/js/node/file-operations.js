// The operations of Node's `fs`. Each yields the calls that it needs, so that it can be run blocking or not.
import { fault } from '../core/errors.js';
import native from '../core/native.js';
import { absolutePath, placesOf } from '../core/paths.js';
import { fromBase64, toBase64 } from '../core/supervisor.js';
import { Buffer, bufferOf } from './buffer.js';
import { badType } from './shared.js';

/** @typedef {Generator<[string, object], any, any>} Steps */

/** Bytes in one write. */
const PIECE = 512 * 1024;

/** @param {any} path @returns {string} */
function textOf(path) {
  if (path?.protocol === 'file:') return decodeURIComponent(path.pathname);
  if (typeof path !== 'string' && !Buffer.isBuffer(path)) throw badType('path', 'a string, a Buffer or a file URL', path);
  return String(path);
}

/** @param {unknown} path */
const placeOf = path => absolutePath(textOf(path));

/** @param {any} options */
const optionsOf = options => (typeof options === 'string' ? { encoding: options } : (options ?? {}));

/** @param {string} code @param {string} words @param {unknown} path */
const failure = (code, words, path) => Object.assign(fault(code, `${code}: ${words} '${textOf(path)}'`), { path: textOf(path) });

/** @param {{ size?: number, isFile: boolean }} found */
const described = ({ size, isFile }) => ({ size, isFile: () => isFile, isDirectory: () => !isFile, isSymbolicLink: () => false });

/** The first of a path's places that has something, if any has. @param {unknown} path @returns {Steps} */
function* find(path) {
  const source = native.sourceOf(placeOf(path));
  for (const place of placesOf(textOf(path))) {
    try {
      return { ...(yield ['fs.stat', { path: place }]), place, source };
    } catch (/** @type {any} */ error) {
      if (error.code !== 'ENOENT') throw error;
    }
  }
  return source === undefined ? undefined : { size: Buffer.byteLength(source), isFile: true, source };
}

/** @param {unknown} path @param {string} doing @returns {Steps} */
function* need(path, doing) {
  const found = yield* find(path);
  if (found) return found;
  throw failure('ENOENT', `no such file or directory, ${doing}`, path);
}

/** @type {Record<string, (...args: any[]) => Steps>} */
export const OPERATIONS = {
  *readFile(path, options) {
    const { place, source, isFile } = yield* need(path, 'open');
    if (!isFile) throw failure('EISDIR', 'illegal operation on a directory, read', path);
    const isCode = source !== undefined && !(place && place.endsWith('.json'));
    const bytes = isCode ? Buffer.from(source) : fromBase64(yield ['fs.read', { path: place, binary: true }]);
    const { encoding } = optionsOf(options);
    return encoding ? bytes.toString(encoding) : bytes;
  },
  *writeFile(path, data, options) {
    const { encoding, flag = 'w' } = optionsOf(options);
    if (flag.includes('x') && (yield* find(path))) throw failure('EEXIST', 'file already exists, open', path);
    const bytes = Buffer.from(bufferOf(data, encoding));
    for (let at = 0; at === 0 || at < bytes.length; at += PIECE) {
      yield ['fs.write', { path: placeOf(path), base64: toBase64(bytes.subarray(at, at + PIECE)), append: at > 0 || flag.includes('a') }];
    }
  },
  appendFile: (path, data, options) => OPERATIONS.writeFile(path, data, { flag: 'a', ...optionsOf(options) }),
  *exists(path) {
    try {
      return !!(yield* find(path));
    } catch {
      return false;
    }
  },
  *access(path) {
    yield* need(path, 'access');
  },
  *stat(path, options) {
    const found = yield* options?.throwIfNoEntry === false ? find(path) : need(path, 'stat');
    return found && described(found);
  },
  lstat: (path, options) => OPERATIONS.stat(path, options),
  *realpath(path) {
    yield* need(path, 'lstat');
    return placeOf(path);
  },
  *readdir(path, options) {
    const { withFileTypes, recursive } = optionsOf(options);
    const { place, isFile } = yield* need(path, 'scandir');
    if (isFile) throw failure('ENOTDIR', 'not a directory, scandir', path);
    const entries = [];
    for (const folders = ['']; folders.length; ) {
      const folder = folders.shift();
      for (const inner of yield ['fs.list', { path: `${place}/${folder}`, shallow: true }]) {
        const name = inner.slice(inner.lastIndexOf('/') + 1);
        const found = (withFileTypes || recursive) && (yield ['fs.stat', { path: inner }]);
        if (recursive && !found.isFile) folders.push(`${folder}${name}/`);
        const parentPath = `${textOf(path)}/${folder}`.replace(/\/+$/, '');
        entries.push(withFileTypes ? { ...described(found), name, parentPath, path: parentPath } : folder + name);
      }
    }
    return entries;
  },
  *mkdir(path, options) {
    if (!options?.recursive && (yield* find(path))) throw failure('EEXIST', 'file already exists, mkdir', path);
    yield ['fs.mkdir', { path: placeOf(path) }];
  },
  *mkdtemp(prefix) {
    const path = prefix + Math.random().toString(36).slice(2, 8);
    yield* OPERATIONS.mkdir(path);
    return path;
  },
  *rm(path, options) {
    const found = yield* options?.force ? find(path) : need(path, 'rm');
    if (found && !found.isFile && !options?.recursive) throw failure('EISDIR', 'illegal operation on a directory, rm', path);
    if (found) yield ['fs.remove', { path: placeOf(path) }];
  },
  unlink: path => OPERATIONS.rm(path),
  *rmdir(path, options) {
    if (!options?.recursive && (yield* OPERATIONS.readdir(path)).length) throw failure('ENOTEMPTY', 'directory not empty, rmdir', path);
    yield* OPERATIONS.rm(path, { recursive: true });
  },
  *copyFile(from, to) {
    yield* OPERATIONS.writeFile(to, yield* OPERATIONS.readFile(from));
  },
  *cp(from, to) {
    if ((yield* need(from, 'cp')).isFile) return yield* OPERATIONS.copyFile(from, to);
    yield* OPERATIONS.mkdir(to, { recursive: true });
    for (const name of yield* OPERATIONS.readdir(from)) yield* OPERATIONS.cp(`${textOf(from)}/${name}`, `${textOf(to)}/${name}`);
  },
  *rename(from, to) {
    if (placeOf(from) === placeOf(to)) return;
    yield* OPERATIONS.cp(from, to);
    yield* OPERATIONS.rm(from, { recursive: true });
  },
};
