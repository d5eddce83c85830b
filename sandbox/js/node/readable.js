// The base of Node's streams, and `Readable`.
import { Buffer, bufferOf } from './buffer.js';
import { EventEmitter } from './events.js';
import { inherit, nodeError } from './shared.js';
import decoders from './string-decoder.js';

export const Stream = inherit(function Stream() {}, EventEmitter, {
  pipe(target, options) {
    this.on('data', (/** @type {unknown} */ chunk) => {
      if (target.write(chunk) !== false || !this.pause) return;
      this.pause();
      target.once('drain', () => this.resume());
    });
    if (options?.end !== false) this.once('end', () => target.end?.());
    target.emit('pipe', this);
    this.resume?.();
    return target;
  },
});

/** @type {import('./shared.js').Methods} */
export const DESTROYABLE = {
  _destroy: (error, done) => done(error),
  destroy(cause) {
    if (this.destroyed) return this;
    Object.assign(this, { destroyed: true, errored: cause ?? null, readable: false, writable: false });
    this._destroy(cause ?? null, (/** @type {unknown} */ error) =>
      queueMicrotask(() => {
        if (error) this.emit('error', error);
        this.closed = true;
        this.emit('close');
      }),
    );
    return this;
  },
};

/**
 * A constructor that may be called with `new`, without, or on an instance of a subclass.
 * @param {string} name
 * @param {(this: any, options: any) => void} begin
 * @returns {any}
 */
export function streamType(name, begin) {
  /** @this {unknown} @param {unknown} options @returns {unknown} */
  function type(options) {
    return this instanceof Stream ? begin.call(this, options) : Reflect.construct(type, [options]);
  }
  return Object.defineProperty(type, 'name', { value: name });
}

/** Takes the methods that were given as options. @param {any} stream @param {any} options @param {string[]} names */
export function adoptMethods(stream, options, names) {
  for (const name of names) if (typeof options?.[name] === 'function') stream[`_${name}`] = options[name];
}

/** @param {any} stream */
export function closeIfDone(stream) {
  const { _readableState: reading, _writableState: writing } = stream;
  if (reading?.endEmitted !== false && writing?.finished !== false) stream.destroy();
}

/** @param {boolean} objectMode @param {number} [given] */
export const highWaterMarkOf = (objectMode, given) => given ?? (objectMode ? 16 : 65536);

/** @param {any} stream */
function fill(stream) {
  const state = stream._readableState;
  if (state.ended || state.reading || stream.destroyed || (state.length && state.length >= state.highWaterMark)) return;
  state.reading = true;
  try {
    stream._read(state.highWaterMark);
  } catch (error) {
    stream.destroy(error);
  }
}

/** Soon hands on what there is, asks for more, and tells of the end. @param {any} stream */
function advance(stream) {
  const state = stream._readableState;
  if (state.isDue) return;
  state.isDue = true;
  queueMicrotask(() => {
    state.isDue = false;
    if (stream.destroyed) return;
    if (!state.flowing && state.hasNews) {
      state.hasNews = false;
      stream.emit('readable');
    }
    while (state.flowing && state.buffer.length && !stream.destroyed) stream.read();
    if (!state.isWanted) return;
    fill(stream);
    if (!state.ended || state.buffer.length || state.endEmitted || stream.destroyed) return;
    Object.assign(stream, { readable: false, readableEnded: (state.endEmitted = true) });
    stream.emit('end');
    closeIfDone(stream);
  });
}

/** @param {any} state @param {number | undefined} size */
function take(state, size) {
  if (state.objectMode || (state.flowing && size === undefined)) return state.buffer.shift();
  const whole = state.decoder ? state.buffer.join('') : Buffer.concat(state.buffer);
  state.buffer = size !== undefined && size < whole.length ? [whole.slice(size)] : [];
  return whole.slice(0, size);
}

/** @this {any} @param {any} [options] */
function beginReading(options) {
  const objectMode = !!(options?.objectMode || options?.readableObjectMode);
  const highWaterMark = highWaterMarkOf(objectMode, options?.readableHighWaterMark ?? options?.highWaterMark);
  const _readableState = { objectMode, highWaterMark, buffer: [], length: 0, flowing: null, ended: false, endEmitted: false };
  Object.assign(this, { _readableState, readable: true, readableEnded: false, readableObjectMode: objectMode, destroyed: false });
  adoptMethods(this, options, ['read', 'destroy']);
  if (options?.encoding) this.setEncoding(options.encoding);
}

export const Readable = inherit(streamType('Readable', beginReading), Stream, {
  ...DESTROYABLE,
  _read() {
    throw nodeError(Error, 'ERR_METHOD_NOT_IMPLEMENTED', 'The _read() method is not implemented');
  },
  push(given, encoding) {
    const state = this._readableState;
    let chunk = given === null || state.objectMode ? given : bufferOf(given ?? '', encoding);
    if (state.decoder && !state.objectMode) chunk = given === null ? state.decoder.end() : state.decoder.write(chunk);
    if (state.objectMode ? chunk !== null : chunk?.length) {
      state.buffer.push(chunk);
      state.length += state.objectMode ? 1 : chunk.length;
    }
    Object.assign(state, { reading: false, hasNews: true, ended: state.ended || given === null });
    advance(this);
    return !state.ended && state.length < state.highWaterMark;
  },
  unshift(given) {
    const state = this._readableState;
    state.buffer.unshift(state.objectMode || state.decoder ? given : bufferOf(given));
    state.length += state.objectMode ? 1 : state.buffer[0].length;
    advance(this);
  },
  read(size) {
    const state = this._readableState;
    state.isWanted = true;
    if (size > state.highWaterMark) state.highWaterMark = size;
    if (!state.buffer.length) fill(this);
    advance(this);
    if (!state.buffer.length || size === 0 || (size > state.length && !state.ended && !state.objectMode)) return null;
    const chunk = take(state, size);
    state.length -= state.objectMode ? 1 : chunk.length;
    this.emit('data', chunk);
    return chunk;
  },
  on(name, listener) {
    EventEmitter.prototype.on.call(this, name, listener);
    const state = this._readableState;
    if (name === 'data' && state.flowing !== false) this.resume();
    if (name === 'readable') Object.assign(state, { flowing: false, isWanted: true, hasNews: state.length > 0 || state.ended });
    if (name === 'readable') advance(this);
    return this;
  },
  addListener(name, listener) {
    return this.on(name, listener);
  },
  resume() {
    Object.assign(this._readableState, { flowing: !this.listenerCount('readable'), isWanted: true });
    advance(this);
    return this;
  },
  pause() {
    this._readableState.flowing = false;
    return this;
  },
  isPaused() {
    return this._readableState.flowing === false;
  },
  setEncoding(encoding) {
    const state = this._readableState;
    state.decoder = new decoders.StringDecoder(encoding);
    if (state.objectMode) return this;
    state.buffer = state.buffer.map((/** @type {unknown} */ chunk) => state.decoder.write(chunk));
    state.length = state.buffer.join('').length;
    return this;
  },
  async toArray() {
    return Array.fromAsync(this);
  },
});

Readable.prototype[Symbol.asyncIterator] = async function* () {
  let wake = () => {};
  for (const name of ['readable', 'end', 'error', 'close']) this.on(name, () => wake());
  try {
    for (;;) {
      const chunk = this.destroyed ? null : this.read();
      if (chunk !== null) yield chunk;
      else if (this.errored) throw this.errored;
      else if (this.readableEnded) return;
      else if (this.destroyed) throw nodeError(Error, 'ERR_STREAM_PREMATURE_CLOSE', 'Premature close');
      else await new Promise(resolve => (wake = () => resolve(undefined)));
    }
  } finally {
    this.destroy();
  }
};

/** @param {any} source @param {object} [options] */
Readable.from = (source, options) => {
  const items = (async function* () {
    yield* typeof source === 'string' || source instanceof Uint8Array ? [source] : source;
  })();
  /** @type {import('./shared.js').Methods} */
  const reader = {
    read() {
      items.next().then(({ done, value }) => this.push(done ? null : value), error => this.destroy(error));
    },
  };
  return new Readable({ objectMode: true, ...options, ...reader });
};
