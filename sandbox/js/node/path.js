// Node's `path`, for POSIX.
import { absolutePath } from '../core/paths.js';
import { lacking } from './lacking.js';
import { badType } from './shared.js';

/** @param {string} path */
function checked(path) {
  if (typeof path !== 'string') throw badType('path', 'of type string', path);
  return path;
}

/** @param {string} path */
const isAbsolute = path => checked(path).startsWith('/');

/** @param {string} path */
function normalize(path) {
  /** @type {string[]} */
  const names = [];
  for (const name of checked(path).split('/')) {
    if (name === '..' && (isAbsolute(path) || (names.length && names.at(-1) !== '..'))) names.pop();
    else if (name && name !== '.') names.push(name);
  }
  const plain = (isAbsolute(path) ? '/' : '') + names.join('/') || '.';
  return path.endsWith('/') && plain !== '/' ? `${plain}/` : plain;
}

/** @param {string[]} parts */
const join = (...parts) => normalize(parts.filter(checked).join('/'));

/** @param {string[]} parts */
const resolve = (...parts) => absolutePath(parts.slice(Math.max(0, parts.findLastIndex(isAbsolute))).filter(Boolean).join('/'));

/** @param {string} from @param {string} to */
function relative(from, to) {
  const [start, end] = [from, to].map(path => resolve(path).split('/').filter(Boolean));
  let shared = 0;
  while (shared < start.length && start[shared] === end[shared]) shared++;
  return [...start.slice(shared).fill('..'), ...end.slice(shared)].join('/');
}

/** @param {string} path */
function parse(path) {
  const [root, whole] = [isAbsolute(path) ? '/' : '', path.replace(/\/+$/, '')];
  const slash = whole.lastIndexOf('/');
  const base = whole.slice(slash + 1);
  const dot = base === '..' ? -1 : base.lastIndexOf('.');
  const [name, ext] = dot > 0 ? [base.slice(0, dot), base.slice(dot)] : [base, ''];
  return { root, dir: whole.slice(0, Math.max(slash, 0)) || root, base, ext, name };
}

/** @param {Partial<ReturnType<typeof parse>>} parts */
function format({ root = '', dir = '', name = '', ext = '', base }) {
  const last = base || name + (ext && !ext.startsWith('.') ? `.${ext}` : ext);
  return dir && dir !== root ? `${dir}/${last}` : root + last;
}

/** @param {string} path @param {string} [ending] */
function basename(path, ending) {
  const { base } = parse(path);
  return ending && base !== ending && base.endsWith(ending) ? base.slice(0, -ending.length) : base;
}

const path = {
  sep: '/',
  delimiter: ':',
  basename,
  dirname: (/** @type {string} */ path) => parse(path).dir || '.',
  extname: (/** @type {string} */ path) => parse(path).ext,
  format,
  isAbsolute,
  join,
  normalize,
  parse,
  relative,
  resolve,
  toNamespacedPath: checked,
  win32: lacking('path.win32'),
};

export default Object.assign(path, { posix: path });
