// Values as Node's `util.inspect` writes them, on one line.

export const CUSTOM = Symbol.for('nodejs.util.inspect.custom');

const MOST_ITEMS = 100;

/** @param {string} text */
const quoted = text => `'${JSON.stringify(text).slice(1, -1).replaceAll('\\"', '"').replaceAll("'", "\\'")}'`;

/** @param {any} value @param {number} depth @param {unknown[]} above @returns {string} */
function show(value, depth, above) {
  if (typeof value === 'string') return quoted(value);
  if (typeof value === 'bigint') return `${value}n`;
  if (typeof value === 'function') return value.name ? `[Function: ${value.name}]` : '[Function (anonymous)]';
  if (typeof value !== 'object' || value === null || value instanceof RegExp) return Object.is(value, -0) ? '-0' : String(value);
  if (above.includes(value)) return '[Circular]';
  const inner = (/** @type {unknown} */ part) => show(part, depth - 1, [...above, value]);
  if (typeof value[CUSTOM] === 'function') {
    const own = value[CUSTOM](depth, { depth, stylize: String }, inspect);
    return typeof own === 'string' ? own : inner(own);
  }
  if (value instanceof Date) return value.toJSON() ?? 'Invalid Date';
  if (value instanceof Error) return String(value);
  const type = value.constructor?.name ?? '[Object: null prototype]';
  if (type === 'Buffer') return `<Buffer ${value.toString('hex', 0, 50).replace(/..(?!$)/g, '$& ')}>`;
  if (depth < 0) return `[${type}]`;
  const isList = Array.isArray(value) || (ArrayBuffer.isView(value) && 'length' in value);
  const isCollection = isList || value instanceof Map || value instanceof Set;
  const items = isCollection ? [.../** @type {Iterable<any>} */ (value)] : Object.entries(value);
  /** @param {any} item */
  const written = item =>
    value instanceof Map ? item.map(inner).join(' => ') : isCollection ? inner(item) : `${/^[a-z_$][\w$]*$/i.test(item[0]) ? item[0] : quoted(item[0])}: ${inner(item[1])}`;
  const parts = items.slice(0, MOST_ITEMS).map(written);
  if (items.length > MOST_ITEMS) parts.push(`... ${items.length - MOST_ITEMS} more items`);
  const label = type === 'Object' || type === 'Array' ? '' : `${type}${isCollection ? `(${items.length})` : ''} `;
  const [open, close] = isList ? '[]' : '{}';
  return label + (parts.length ? `${open} ${parts.join(', ')} ${close}` : open + close);
}

/** @param {unknown} value @param {any} [options] @param {number | null} [levels] */
export function inspect(value, options, levels) {
  const { depth = levels === undefined ? 2 : levels } = typeof options === 'object' ? (options ?? {}) : {};
  return show(value, depth ?? Infinity, []);
}
inspect.custom = CUSTOM;
