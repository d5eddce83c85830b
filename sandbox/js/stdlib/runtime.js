// `pawwork:stdlib/runtime`
import { strictAsync } from '../core/arguments.js';
import { fs } from '../core/fs.js';
import { atCallSite } from '../core/supervisor.js';

export { sys } from '../core/sys.js';
export { fs };

export const writeJson = strictAsync(
  'writeJson',
  /**
   * @param {string} path
   * @param {unknown} value
   * @param {number} [spacing]
   */
  async (path, value, spacing) => {
    return fs.writeFile(path, JSON.stringify(value, null, spacing === undefined ? 2 : spacing));
  },
);

export const readJson = strictAsync(
  'readJson',
  /** @param {string} path */
  (path) => {
    return atCallSite(async () => JSON.parse((await fs.readFile(path)).replace(/^\uFEFF/, '')));
  },
);
