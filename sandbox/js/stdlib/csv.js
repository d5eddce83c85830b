// `pawwork:stdlib/csv`
import { cellText, columnsOf } from '../core/rows.js';

/** @param {unknown} value */
export function escapeCsv(value) {
  const text = cellText(value);
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/**
 * @param {Record<string, unknown>[]} rows
 * @param {string[]} [columns] default: every key, in first-seen order
 */
export function rowsToCsv(rows, columns = columnsOf(rows)) {
  const lines = [columns, ...rows.map(row => columns.map(column => row?.[column]))];
  return lines.map(cells => cells.map(escapeCsv).join(',')).join('\n');
}
