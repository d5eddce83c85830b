// Node's `zlib`. Its streams hold all their input until it ends.
import { Buffer, bufferOf } from './buffer.js';
import { notHere } from './lacking.js';
import native from './native.js';
import { withCallback } from './shared.js';
import stream from './stream.js';

const USUAL_LEVEL = 6;

/** @type {Record<string, unknown>} */
const zlib = { constants: { Z_NO_COMPRESSION: 0, Z_BEST_SPEED: 1, Z_BEST_COMPRESSION: 9, Z_DEFAULT_COMPRESSION: -1 } };

for (const name of 'gzip gunzip deflate inflate deflateRaw inflateRaw unzip brotliCompress brotliDecompress'.split(' ')) {
  /** @param {unknown} data @param {{ level?: number, dictionary?: unknown }} [options] */
  const convert = (data, { level = -1, dictionary } = {}) => {
    if (dictionary) throw notHere(`the option dictionary of zlib.${name}`);
    const bytes = bufferOf(data);
    const how = name !== 'unzip' ? name : bytes[0] === 0x1f ? 'gunzip' : 'inflate';
    return bufferOf(native.convert(how, bytes, level < 0 ? USUAL_LEVEL : level));
  };
  zlib[name] = withCallback(convert);
  zlib[`${name}Sync`] = convert;
  zlib[`create${name[0].toUpperCase()}${name.slice(1)}`] = (/** @type {object} */ options) => {
    /** @type {Uint8Array[]} */
    const chunks = [];
    /** @type {import('./shared.js').Methods} */
    const steps = {
      transform: (chunk, _, done) => (chunks.push(chunk), done()),
      flush: done => withCallback(convert)(Buffer.concat(chunks), options, done),
    };
    return new stream.Transform(steps);
  };
}

export default zlib;
