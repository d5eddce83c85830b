// Where a baseline lies: at the path that Playwright would give it.

import native from '../node/native.js';
import path from '../node/path.js';
import { badInput } from '../page/arguments.js';
import { bytesOf } from '../page/files.js';

const FOLDER = '{snapshotDir}/{testFileDir}/{testFileName}-snapshots';

/** Each run of ASCII that is no letter, digit or hyphen becomes a hyphen. @param {string} text */
const plain = text => text.replace(/[^a-zA-Z\d\u0080-\uffff-]+/g, '-');

/** A long title keeps its ends, around a hash of the whole. @param {string} title */
function shortened(title) {
  if (title.length <= 100) return title;
  const hash = /** @type {any} */ (native.digest('sha1', bytesOf('title', title))).toHex();
  return `${title.slice(0, 46)}-${hash.slice(0, 5)}-${title.slice(-47)}`;
}

/**
 * @param {import('./info.js').TestInfo} info
 * @param {'snapshot' | 'screenshot' | 'aria'} kind
 * @param {string | string[] | undefined} name
 * @param {string} ending For one with no name.
 */
export function baselinePath(info, kind, name, ending) {
  const { project, file, titlePath, _site: site } = info;
  const numbered = () => shortened([...titlePath.slice(1), ++info._unnamed[kind === 'aria' ? kind : 'picture']].join(' '));
  const whole = name ? [name].flat().join('/') : `${plain(numbered())}.${ending}`;
  const [, stem, ext = ''] = /^(.+?)(\.aria\.yml|\.[^./]+)?$/s.exec(whole) ?? [];
  if (Array.isArray(name) && stem.split('/').some(part => ['', '.', '..'].includes(part)))
    throw badInput(`the baseline "${whole}" is not inside its spec's folder of snapshots; give plain names`);
  const own = { screenshot: project.expect.toHaveScreenshot, aria: project.expect.toMatchAriaSnapshot, snapshot: undefined }[kind];
  const usual = kind === 'aria' ? `${FOLDER}/{arg}{ext}` : `${FOLDER}/{arg}{-projectName}{-snapshotSuffix}{ext}`;
  /** @type {string} */
  const template = own?.pathTemplate ?? project.snapshotPathTemplate ?? usual;
  const testFilePath = path.relative(project.testDir, file);
  const { dir: testFileDir, base: testFileName, name: testFileBaseName } = path.parse(testFilePath);
  /** @type {Record<string, string>} */
  const tokens = {
    ...{ testDir: project.testDir, snapshotDir: project.snapshotDir, snapshotSuffix: info.snapshotSuffix, platform: 'linux' },
    ...{ testFilePath, testFileDir, testFileName, testFileBaseName, testName: plain(shortened(titlePath.slice(1).join(' '))) },
    ...{ arg: Array.isArray(name) ? stem : plain(stem), ext, projectName: plain(project.name) },
  };
  const bearer = template.includes('projectName}') ? 'projectName' : 'arg';
  tokens[bearer] = [tokens[bearer], site].filter(Boolean).join('-');
  const filled = template.replace(/\{([^\w]?)(\w+)\}/g, (token, prefix, key) => (key in tokens ? tokens[key] && prefix + tokens[key] : token));
  return path.resolve(info._root, filled);
}
