// What the built-in modules that write tables have in common.
import { brief } from './arguments.js';
import { fault } from './errors.js';

/**
 * @param {Record<string, unknown>[]} rows
 * @param {unknown} [columns] default: every key, in first-seen order
 * @returns {string[]}
 */
export function columnsOf(rows, columns) {
  if (columns === undefined) return [...new Set(rows.flatMap(row => Object.keys(row ?? {})))];
  if (Array.isArray(columns)) return columns;
  throw fault('BAD_INPUT', `columns must be an array of names, not ${brief(columns)}; there are no other options`);
}

/** @param {unknown} value */
export function cellText(value) {
  if (value === null || value === undefined) return '';
  if (value instanceof Date) return value.toISOString();
  const isPlain = Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype;
  return isPlain ? JSON.stringify(value) : String(value);
}
