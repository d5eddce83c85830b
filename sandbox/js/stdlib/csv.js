// `pawwork:stdlib/csv`
import { strict } from '../core/arguments.js';
import { cellText, columnsOf } from '../core/rows.js';

export const escapeCsv = strict(
  'escapeCsv',
  /** @param {unknown} value */
  (value) => {
    const text = cellText(value);
    return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  },
);

export const rowsToCsv = strict(
  'rowsToCsv',
  /**
   * @param {Record<string, unknown>[]} rows
   * @param {string[]} [names] the columns; default: every key, in first-seen order
   */
  (rows, names) => {
    const columns = columnsOf(rows, names);
    const lines = [columns, ...rows.map(row => columns.map(column => row?.[column]))];
    return lines.map(cells => cells.map(escapeCsv).join(',')).join('\n');
  },
);
