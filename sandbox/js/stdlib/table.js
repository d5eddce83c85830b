// `pawwork:stdlib/table`

/** @typedef {Record<string, any>} Row */
/** @typedef {string | ((row: Row) => any)} Key a column's name, or a function of the row */

/** @param {Key} key */
const reader = key => (typeof key === 'function' ? key : (/** @type {Row} */ row) => row?.[key]);

/**
 * @param {Row[]} rows
 * @param {string[]} columns
 */
export function select(rows, columns) {
  return rows.map(row => Object.fromEntries(columns.map(column => [column, row?.[column]])));
}

/**
 * @param {Row[]} rows
 * @param {Key} key
 */
export function groupBy(rows, key) {
  const read = reader(key);
  return { ...Object.groupBy(rows, row => String(read(row))) };
}

/**
 * A sorted copy. Rows that lack the key come last in either direction.
 * @param {Row[]} rows
 * @param {Key} key
 * @param {'asc' | 'desc'} [direction]
 */
export function sortBy(rows, key, direction = 'asc') {
  const read = reader(key);
  const sign = direction === 'desc' ? -1 : 1;
  const keyed = rows.map(row => ({ row, value: read(row) ?? null }));
  keyed.sort(({ value: a }, { value: b }) => {
    if (a === null || b === null) return Number(a === null) - Number(b === null);
    return sign * (Number(a > b) - Number(a < b));
  });
  return keyed.map(({ row }) => row);
}
