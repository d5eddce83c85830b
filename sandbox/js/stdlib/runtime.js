// `pawwork:stdlib/runtime`
import { fs } from '../core/fs.js';
import { atCallSite } from '../core/host.js';

export { sys } from '../core/sys.js';
export { fs };

/**
 * @param {string} path
 * @param {unknown} value
 */
export async function writeJson(path, value, spacing = 2) {
  return fs.writeFile(path, JSON.stringify(value, null, spacing));
}

/** @param {string} path */
export function readJson(path) {
  return atCallSite(async () => JSON.parse((await fs.readFile(path)).replace(/^\uFEFF/, '')));
}
