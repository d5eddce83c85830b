// `import.meta`.
import { entry } from './facts.js';
import native from './native.js';

/** @param {string} path */
export const fileUrl = path => `file://${encodeURI(path.toWellFormed()).replace(/[?#]/g, encodeURIComponent)}`;

/** @param {object} meta @param {string} name */
export function describe(meta, name) {
  const filename = native.pathOf(name);
  Object.assign(meta, {
    url: fileUrl(filename),
    filename,
    dirname: filename.slice(0, filename.lastIndexOf('/')),
    main: name === entry,
    /** @param {string} specifier */
    resolve: specifier =>
      /^\.\.?\//.test(specifier)
        ? new URL(specifier, fileUrl(filename)).href
        : fileUrl(native.pathOf(native.resolve(name, specifier).name)),
  });
}
