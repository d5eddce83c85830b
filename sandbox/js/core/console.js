// `console`: strings as they are, and other values as compact JSON.
import { siteOf, withSite } from './errors.js';
import native from './native.js';
import { observing } from './reads.js';

let hasRoom = true;

/**
 * What JSON would refuse, or write as `{}`.
 * @param {string} _key
 * @param {unknown} value
 */
function reveal(_key, value) {
  if (typeof value === 'bigint' || value instanceof RegExp || value instanceof Error) return String(value);
  if (value instanceof Promise) return '[object Promise]';
  return value instanceof Map || value instanceof Set ? [...value] : value;
}

/**
 * @param {unknown} value
 * @returns {string}
 */
export function show(value) {
  try {
    if (typeof value === 'function') return `[function ${value.name}]`;
    if (typeof value !== 'object' || value instanceof RegExp || value instanceof Promise) return String(value);
    if (value instanceof Error) return withSite(String(value), siteOf(value));
    return JSON.stringify(value, reveal) ?? 'undefined';
  } catch {
    // A cycle, or a getter that throws, must not make logging fail the job.
    return Object.prototype.toString.call(value);
  }
}

/** @param {string} level */
const writer =
  level =>
  (/** @type {unknown[]} */ ...values) => {
    hasRoom &&= native.print(level, observing(() => values.map(show)).join(' ').toWellFormed());
  };

const [debug, log, info, warn, error] = ['debug', 'log', 'info', 'warn', 'error'].map(writer);

/** @type {Map<string, number>} */
const counts = new Map();

/** @type {Map<string, number>} */
const started = new Map();

const timeLog = (label = 'default') => log(`${label}: ${Date.now() - (started.get(label) ?? NaN)} ms`);

export const console = {
  debug,
  log,
  info,
  warn,
  error,
  trace: debug,
  dir: (/** @type {unknown} */ value) => log(value),
  /** @param {any} rows @param {string[]} [columns] */
  table(rows, columns) {
    /** @param {any} row */
    const chosen = row => (Array.isArray(columns) ? Object.fromEntries(columns.map(name => [name, row?.[name]])) : row);
    if (Array.isArray(rows)) for (const row of rows) log(chosen(row));
    else log(columns ? Object.fromEntries(Object.entries(rows).map(([key, row]) => [key, chosen(row)])) : rows);
  },
  group: log,
  groupCollapsed: log,
  groupEnd() {},
  assert(/** @type {unknown} */ condition, /** @type {unknown[]} */ ...values) {
    if (!condition) error('Assertion failed:', ...values);
  },
  count(label = 'default') {
    counts.set(label, (counts.get(label) ?? 0) + 1);
    log(`${label}: ${counts.get(label)}`);
  },
  time: (label = 'default') => void started.set(label, Date.now()),
  timeLog,
  timeEnd: timeLog,
};
