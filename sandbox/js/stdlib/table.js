// `pawwork:stdlib/table`
import { brief, strict } from '../core/arguments.js';
import { fault } from '../core/errors.js';

/** @typedef {Record<string, any>} Row */
/** @typedef {string | ((row: Row) => any)} Key a column's name, or a function of the row */

/** @param {Key} key */
const reader = key => (typeof key === 'function' ? key : (/** @type {Row} */ row) => row?.[key]);

export const select = strict(
  'select',
  /**
   * @param {Row[]} rows
   * @param {string[]} columns
   */
  (rows, columns) => {
    return rows.map(row => Object.fromEntries(columns.map(column => [column, row?.[column]])));
  },
);

export const groupBy = strict(
  'groupBy',
  /**
   * @param {Row[]} rows
   * @param {Key} key
   */
  (rows, key) => {
    const read = reader(key);
    return { ...Object.groupBy(rows, row => String(read(row))) };
  },
);

export const sortBy = strict(
  'sortBy',
  /**
   * A sorted copy. Rows that lack the key come last in either direction.
   * @param {Row[]} rows
   * @param {Key} key
   * @param {'asc' | 'desc'} [direction]
   */
  (rows, key, direction) => {
    if (direction !== undefined && direction !== 'asc' && direction !== 'desc') {
      throw fault('BAD_INPUT', `sortBy: direction must be 'asc' or 'desc', not ${brief(direction)}`);
    }
    const read = reader(key);
    const sign = direction === 'desc' ? -1 : 1;
    const keyed = rows.map(row => ({ row, value: read(row) ?? null }));
    keyed.sort(({ value: a }, { value: b }) => {
      if (a === null || b === null) return Number(a === null) - Number(b === null);
      return sign * (Number(a > b) - Number(a < b));
    });
    return keyed.map(({ row }) => row);
  },
);
