// Bytes and the guest's files.

import { knownOptions } from '../core/arguments.js';
import { fs } from '../core/fs.js';
import native from '../core/native.js';
import { absolutePath } from '../core/paths.js';
import { asBuffer, fromBase64, toBase64 } from '../core/supervisor.js';
import { badInput, check } from './arguments.js';
import { settings } from './settings.js';

/** @type {Record<string, string>} */
const MEDIA_TYPES = {
  avif: 'image/avif',
  css: 'text/css',
  csv: 'text/csv',
  doc: 'application/msword',
  docx: 'application/vnd.openxmlformats-officedocument.wordprocessingml.document',
  gif: 'image/gif',
  htm: 'text/html',
  html: 'text/html',
  jpeg: 'image/jpeg',
  jpg: 'image/jpeg',
  js: 'text/javascript',
  json: 'application/json',
  md: 'text/markdown',
  mjs: 'text/javascript',
  mp3: 'audio/mpeg',
  mp4: 'video/mp4',
  pdf: 'application/pdf',
  png: 'image/png',
  svg: 'image/svg+xml',
  txt: 'text/plain',
  wasm: 'application/wasm',
  webp: 'image/webp',
  woff2: 'font/woff2',
  xls: 'application/vnd.ms-excel',
  xlsx: 'application/vnd.openxmlformats-officedocument.spreadsheetml.sheet',
  xml: 'application/xml',
  zip: 'application/zip',
};

/** @param {string} path */
export function mediaTypeOf(path) {
  const extension = path.slice(path.lastIndexOf('.') + 1).toLowerCase();
  return Object.hasOwn(MEDIA_TYPES, extension) ? MEDIA_TYPES[extension] : 'application/octet-stream';
}

/**
 * A relative path starts from the job's artifacts, or in a spec from the working folder.
 * @param {string} path
 */
export const guestPath = path => absolutePath(check('path', path, 'string'));

/** @param {string} path @returns {Promise<Uint8Array>} */
export async function readBytes(path) {
  try {
    return await native.require('node/fs.js').promises.readFile(check('path', path, 'string'));
  } catch (/** @type {any} */ error) {
    if (error.code === 'ENOENT' && !settings.isSpec) error.message += '; give it to the run with --context FILE';
    throw error;
  }
}

/** @param {string} path @returns {Promise<string>} */
export const readBase64 = async path => toBase64(await readBytes(path));

/** @param {string} path @returns {Promise<string>} */
export const readText = async path => textOf(await readBytes(path));

/**
 * Gives the bytes, after writing them to `path` if there is one.
 * @param {string} base64
 * @param {string} [path]
 */
export async function delivered(base64, path) {
  const bytes = fromBase64(base64);
  if (path !== undefined) await fs.writeFile(guestPath(path), bytes);
  return bytes;
}

/**
 * @param {string} name
 * @param {unknown} body
 * @returns {Uint8Array}
 */
export function bytesOf(name, body) {
  if (typeof body === 'string') return asBuffer(new TextEncoder().encode(body));
  if (body instanceof Uint8Array) return body;
  if (body instanceof ArrayBuffer) return new Uint8Array(body);
  throw badInput(`${name} must be a string, a Buffer or a Uint8Array`);
}

/** @param {Uint8Array[]} chunks */
export function joined(chunks) {
  const whole = new Uint8Array(chunks.reduce((size, chunk) => size + chunk.length, 0));
  chunks.reduce((at, chunk) => (whole.set(chunk, at), at + chunk.length), 0);
  return asBuffer(whole);
}

/** @param {Uint8Array} bytes */
export const textOf = bytes => new TextDecoder().decode(bytes);

/**
 * The argument of `setInputFiles`.
 * @param {any} files
 */
export const readFiles = files =>
  Promise.all(
    [files].flat().map(async file => {
      if (typeof file === 'string')
        return { name: file.split('/').pop(), mimeType: mediaTypeOf(file), base64: await readBase64(file) };
      check('files (a path, or { name, mimeType, buffer })', file, 'object');
      const { name, mimeType, buffer } = knownOptions('files', file, ['name', 'mimeType', 'buffer']);
      return {
        name: check('files.name', name, 'string'),
        mimeType: mimeType ?? mediaTypeOf(name),
        base64: toBase64(bytesOf('files.buffer', buffer)),
      };
    }),
  );
