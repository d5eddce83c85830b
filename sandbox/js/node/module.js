// Node's `module`.
import native from '../core/native.js';
import { requireIn } from '../core/require.js';
import path from './path.js';
import url from './url.js';

/** @param {string | URL} place */
function createRequire(place) {
  const file = String(place).startsWith('file:') ? url.fileURLToPath(place) : String(place);
  return requireIn(path.relative(native.pathOf('.'), file));
}

export default { createRequire };
