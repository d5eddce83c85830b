// What the supervisor needs to know of a file's tests, to choose and to group them.

import path from '../node/path.js';
import { badInput } from '../page/arguments.js';
import { root } from './declare.js';

/** @typedef {import('./declare.js').Entry} Entry */

/** @param {string} text As on Playwright's command line: a pattern between slashes has its own flags. */
const patternOf = text => new RegExp(.../** @type {[string, string]} */ (/^\/(.*)\/([a-z]*)$/.exec(text)?.slice(1) ?? [text, 'i']));

/** @param {{ grep?: RegExp | RegExp[] | null, grepInvert?: RegExp | RegExp[] | null }} patterns @param {string} text */
function isWanted({ grep, grepInvert }, text) {
  /** @param {RegExp | RegExp[]} some */
  const finds = some => [some].flat().some(one => text.search(one) >= 0);
  return (!grep || finds(grep)) && !(grepInvert && finds(grepInvert));
}

/** @param {any} config @param {string} file Its whole path. @param {Record<string, any>} overrides */
export function listTests(config, file, overrides) {
  const flags = { grep: overrides.grep && patternOf(overrides.grep), grepInvert: overrides.grepInvert && patternOf(overrides.grepInvert) };
  /** @type {Map<Entry, number>} */
  const numbers = new Map();
  /** @param {Entry | undefined} entry */
  const numberOf = entry => entry && (numbers.get(entry) ?? numbers.set(entry, numbers.size).size - 1);
  const seen = new Set();
  return root.tests().map((test, number) => {
    const titles = test.titles();
    if (seen.has(titles.join('\0'))) throw badInput(`duplicate test title "${titles.join(' › ')}" (${test.site}); rename one`);
    seen.add(titles.join('\0'));
    const words = [...config.tags, path.relative(config.rootDir, file), ...test.path.flatMap(({ title, tags }) => [title, ...tags])];
    /** @param {any} project */
    const textIn = project => [project.name, ...words].filter(Boolean).join(' ');
    /** The projects in which it passes these patterns, or else their own. @param {object} [patterns] */
    const taking = patterns =>
      config.projects.flatMap((/** @type {any} */ project, /** @type {number} */ at) =>
        isWanted(patterns ?? project, textIn(project)) ? at : [],
      );
    const skip = test.annotated('skip', 'fixme');
    return {
      number,
      titles: test.path.slice(1).map(({ title }) => title),
      lines: test.path.slice(1).map(entry => entry.line()),
      tags: [...config.tags, ...test.allTags()],
      locks: test.path.flatMap(({ locks }) => locks),
      only: test.path.filter(({ isOnly }) => isOnly).map(numberOf),
      skip: skip && String(skip.description ?? ''),
      projects: taking(),
      grepped: taking(flags),
      isParallel: test.path.some(({ settings }) => settings.mode === 'parallel'),
      hasAllHooks: test.path.some(({ hooks }) => hooks.beforeAll.length + hooks.afterAll.length > 0),
      sequence: numberOf(test.path.find(({ settings }) => settings.mode === 'serial' || settings.mode === 'default')),
      serial: numberOf(test.path.find(({ settings }) => settings.mode === 'serial')),
      retries: test.setting('retries'),
    };
  });
}
