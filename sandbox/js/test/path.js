// The part of Node's `path` that specs use to name files. Paths stay relative, as a test has no folder of its own.

/** @param {string[]} parts */
export function join(...parts) {
  /** @type {string[]} */
  const names = [];
  for (const name of parts.join('/').split('/')) {
    if (name === '..') names.pop();
    else if (name && name !== '.') names.push(name);
  }
  return (parts[0]?.startsWith('/') ? '/' : '') + names.join('/') || '.';
}

/** @param {string[]} parts */
export const resolve = (...parts) =>
  join(
    ...parts.slice(
      Math.max(
        0,
        parts.findLastIndex(part => part.startsWith('/')),
      ),
    ),
  );

/** @param {string} path */
export const dirname = path => join(path, '..');

/** @param {string} path @param {string} [ending] */
export function basename(path, ending = '') {
  const name = join(path).split('/').pop() ?? '';
  return ending && name.endsWith(ending) ? name.slice(0, -ending.length) : name;
}

/** @param {string} path */
export const extname = path => /(?<=.)\.[^.]*$/.exec(basename(path))?.[0] ?? '';

export const sep = '/';
export default { join, resolve, dirname, basename, extname, sep };
