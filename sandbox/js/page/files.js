// Bytes and the guest's files.

import { knownOptions } from '../core/arguments.js';
import { fs } from '../core/fs.js';
import { fault, fromBase64, toBase64 } from '../core/supervisor.js';
import { badInput, check } from './arguments.js';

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
 * Playwright resolves a relative path against the working folder, which here is the job's artifacts.
 * @param {string} path
 */
export const guestPath = path =>
  check('path', path, 'string').startsWith('/') ? path : `/artifacts/${path.replace(/^\.\//, '')}`;

/**
 * A relative path to read is the job's own file, or else one that it was given, whatever folder that came from.
 * @param {string} path
 */
async function readable(path) {
  const own = guestPath(path);
  if (own === path) return own;
  for (const place of [own, `/context/${path}`, `/context/${path.split('/').pop()}`])
    if (await fs.exists(place)) return place;
  throw fault('ENOENT', `there is no file ${path}; give it to the run with --context FILE`);
}

/** @param {string} path @returns {Promise<string>} */
export const readBase64 = async path => toBase64(await fs.readBytes(await readable(path)));

/** @param {string} path @returns {Promise<string>} */
export const readText = async path => fs.readFile(await readable(path));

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
  if (typeof body === 'string') return new TextEncoder().encode(body);
  if (body instanceof Uint8Array) return body;
  if (body instanceof ArrayBuffer) return new Uint8Array(body);
  throw badInput(`${name} must be a string or a Uint8Array`);
}

/** @param {Uint8Array[]} chunks */
export function joined(chunks) {
  const whole = new Uint8Array(chunks.reduce((size, chunk) => size + chunk.length, 0));
  chunks.reduce((at, chunk) => (whole.set(chunk, at), at + chunk.length), 0);
  return whole;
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
