// Node's `querystring`.
import { Buffer } from './buffer.js';

/** @param {string} text */
const unescape = text => text.replace(/(%[\da-f]{2})+/gi, escapes => Buffer.from(escapes.replaceAll('%', ''), 'hex').toString());

/** @param {unknown} text @param {string} [separator] @param {string} [equals] */
function parse(text, separator, equals) {
  const [fields, sign] = [Object.create(null), equals || '='];
  for (const pair of typeof text === 'string' ? text.split(separator || '&').filter(Boolean) : []) {
    const [name, ...rest] = pair.replaceAll('+', ' ').split(sign);
    const [key, value] = [unescape(name), unescape(rest.join(sign))];
    if (Array.isArray(fields[key])) fields[key].push(value);
    else fields[key] = key in fields ? [fields[key], value] : value;
  }
  return fields;
}

/** @param {unknown} value */
const escape = value =>
  ['string', 'bigint', 'boolean'].includes(typeof value) || Number.isFinite(value) ? encodeURIComponent(String(value)) : '';

/** @param {object} [fields] @param {string} [separator] @param {string} [equals] */
const stringify = (fields, separator, equals) =>
  Object.entries(fields ?? {})
    .flatMap(([name, values]) => [values].flat().map(value => escape(name) + (equals || '=') + escape(value)))
    .join(separator || '&');

export default { parse, stringify, decode: parse, encode: stringify, escape, unescape };
