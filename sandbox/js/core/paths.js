// Where a path that is not under a mount leads.

export const working = { folder: '/artifacts' };

/** With no `.`, `..` or empty name. @param {string} path */
export function absolutePath(path) {
  /** @type {string[]} */
  const names = [];
  for (const name of (path.startsWith('/') ? path : `${working.folder}/${path}`).split('/')) {
    if (name === '..') names.pop();
    else if (name && name !== '.') names.push(name);
  }
  return `/${names.join('/')}`;
}

/**
 * Where a file may be, best first. One of the project's may have been given to the run, whatever folder it came from.
 * @param {string} path
 */
export function placesOf(path) {
  const own = absolutePath(path);
  if (path.startsWith('/') && !own.startsWith('/project/')) return [own];
  const names = own.split('/').slice(2);
  return [...new Set([own, `/context/${names.join('/')}`, `/context/${names.at(-1)}`])];
}
