// The kinds of values, of which a column should have one.

/** @param {string} value @returns {string} */
export function kindOf(value) {
  if (/^https?:\/\/\S+$/.test(value)) return 'address';
  const [digits, letters] = [/\d/g, /\p{L}/gu].map(pattern => value.match(pattern)?.length ?? 0);
  return digits > 0 && digits >= letters ? 'number' : digits ? 'mixed' : letters ? 'text' : 'sign';
}

/** The rows whose values are of another kind than any example's. @param {{ values: string[] }} way @param {string[]} given */
export function oddRows({ values }, given) {
  // A dash stands for a value of any kind.
  const kinds = new Set(given.filter(Boolean).map(kindOf).filter(kind => kind !== 'sign'));
  if (!kinds.size) return [];
  /** @param {string} kind */
  const fits = kind => kinds.has(kind) || kind === 'sign' || (kind === 'mixed' ? !kinds.has('address') : kinds.has('mixed') && kind !== 'address');
  return values.flatMap((/** @type {string} */ value, /** @type {number} */ row) => (value && !fits(kindOf(value)) ? [row] : []));
}
