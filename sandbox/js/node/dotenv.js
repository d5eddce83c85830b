// Stands for the package `dotenv`. A file that the job may not read is an error, and never an empty one.
import { working } from '../core/paths.js';
import fs from './fs.js';
import process from './process.js';

const NAME = /^[ \t]*(?:export[ \t]+)?([\w.-]+)[ \t]*(?:=|: )[ \t]*/;
const VALUE = /(?:(?<quote>["'`])((?:\\\k<quote>|(?!\k<quote>)[^])*)\k<quote>[ \t]*(?=#|$)|([^#\n]*))/;
const SETTING = new RegExp(NAME.source + VALUE.source, 'gm');

/** @param {unknown} source @returns {Record<string, string>} */
function parse(source) {
  const settings = String(source).replace(/^\ufeff/, '').replace(/\r\n?/g, '\n').matchAll(SETTING);
  return Object.fromEntries(
    settings.map(([, name, quote, quoted, bare]) => [name, quote === '"' ? quoted.replaceAll('\\n', '\n').replaceAll('\\r', '\r') : (quoted ?? bare.trim())]),
  );
}

/** @param {Record<string, string>} target @param {Record<string, string>} parsed @param {{ override?: boolean }} [options] */
function populate(target, parsed, { override } = {}) {
  for (const [name, value] of Object.entries(parsed)) if (override || !Object.hasOwn(target, name)) target[name] = value;
}

/** @param {{ path?: unknown, override?: boolean, processEnv?: Record<string, string> }} [options] */
function config(options = {}) {
  /** @type {{ parsed: Record<string, string>, error?: unknown }} */
  const result = { parsed: {} };
  for (const path of [options.path || '.env'].flat()) {
    try {
      populate(result.parsed, parse(fs.readFileSync(path, 'utf8')), options);
    } catch (/** @type {any} */ error) {
      if (error.code !== 'ENOENT') throw error;
      result.error = error;
      // Only a spec sees the project, so a script cannot tell whether there is such a file.
      if (working.folder === '/artifacts') console.warn(`dotenv has no ${path} to read; give it with --context, or use --secret`);
    }
  }
  populate(options.processEnv ?? process.env, result.parsed, options);
  return result;
}

export default { config, configDotenv: config, parse, populate };
