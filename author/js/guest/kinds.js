// The kinds of values, of which a column should have one.

/** A `sign` stands in place of a value. @param {string} value @returns {string} */
export function kindOf(value) {
  if (/^https?:\/\/\S+$/.test(value)) return 'address';
  if (/^\P{L}*(none|null|nil|n\/a|unknown|tb[ad])\P{L}*$/iu.test(value) && !/\d/.test(value)) return 'sign';
  const [digits, letters] = [/\d/g, /\p{L}/gu].map(pattern => value.match(pattern)?.length ?? 0);
  return digits > 0 && digits >= letters && !/\p{L}\d+\p{L}/u.test(value) ? 'number' : digits ? 'mixed' : letters ? 'text' : 'sign';
}

/** The rows whose values are of another kind than any example's. @param {{ values: string[] }} way @param {string[]} given */
export function oddRows({ values }, given) {
  const kinds = new Set(given.filter(Boolean).map(kindOf).filter(kind => kind !== 'sign'));
  if (!kinds.size) return [];
  /** @param {string} kind */
  const fits = kind => kinds.has(kind) || kind === 'sign' || (kind === 'mixed' ? !kinds.has('address') : kinds.has('mixed') && kind !== 'address');
  // Such as an old price beside the new one, or a range.
  const hasSeveral = (/** @type {string} */ value) => /\d[^\d.,'’ ]|\d[., ]\D/.test(value.replace(/\D*$/, ''));
  const isOneNumber = given.every(value => /^\P{L}*$/u.test(value) && !hasSeveral(value) && !/\d \d/.test(value));
  return values.flatMap((value, row) => (value && (!fits(kindOf(value)) || (isOneNumber && hasSeveral(value))) ? [row] : []));
}

/** For each field, a pattern that all of `rows` fit: it has a digit, or any text. A few rows show no rule. @param {Record<string, string>[]} rows */
export function rulesOf(rows) {
  const ruleOf = (/** @type {string} */ name) => (rows.every(row => kindOf(row[name]) === 'number') ? '[0-9]' : rows.every(row => row[name]) && '.');
  return rows.length < 10 ? undefined : Object.fromEntries(Object.keys(rows[0]).map(name => [name, ruleOf(name)]).filter(([, rule]) => rule));
}
