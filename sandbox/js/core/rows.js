// What the built-in modules that write tables have in common.

/** @param {Record<string, unknown>[]} rows */
export function columnsOf(rows) {
  return [...new Set(rows.flatMap(row => Object.keys(row ?? {})))];
}

/** @param {unknown} value */
export function cellText(value) {
  if (value === null || value === undefined) return '';
  if (value instanceof Date) return value.toISOString();
  const isPlain = Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype;
  return isPlain ? JSON.stringify(value) : String(value);
}
