// Node's `stream`.
import { bufferOf } from './buffer.js';
import { DESTROYABLE, Readable, Stream, adoptMethods, closeIfDone, highWaterMarkOf, streamType } from './readable.js';
import { inherit, nodeError, withCallback } from './shared.js';

/** @typedef {import('./shared.js').Methods} Methods */

/** @param {any} stream */
function finish(stream) {
  const state = stream._writableState;
  state.isFinishing = true;
  stream._final((/** @type {unknown} */ error) =>
    queueMicrotask(() => {
      if (error || stream.destroyed) return stream.destroy(error);
      stream.writableFinished = state.finished = true;
      stream.emit('finish');
      closeIfDone(stream);
    }),
  );
}

/** Writes what waits, one chunk at a time. @param {any} stream */
function drain(stream) {
  const state = stream._writableState;
  if (state.isDraining) return;
  state.isDraining = true;
  try {
    while (!state.writing && state.queue.length && !stream.destroyed) {
      const { chunk, encoding, size, callback } = state.queue.shift();
      state.writing = true;
      stream._write(chunk, encoding, (/** @type {unknown} */ error) => {
        state.writing = false;
        state.length -= size;
        if (callback) queueMicrotask(() => callback(error));
        if (error) stream.destroy(error);
        else drain(stream);
      });
    }
  } finally {
    state.isDraining = false;
  }
  if (state.writing || stream.destroyed) return;
  if (state.ending && !state.isFinishing) finish(stream);
  else if (state.needDrain) queueMicrotask(() => stream.emit('drain'));
  state.needDrain = false;
}

/** @type {Methods} */
const WRITING = {
  ...DESTROYABLE,
  _write: (_chunk, _encoding, done) => done(nodeError(Error, 'ERR_METHOD_NOT_IMPLEMENTED', 'The _write() method is not implemented')),
  _final: done => done(),
  write(given, ...rest) {
    const state = this._writableState;
    const [encoding = 'utf8', callback] = ['string', 'function'].map(type => rest.find(it => typeof it === type));
    if (state.ending) return !this.destroy(nodeError(Error, 'ERR_STREAM_WRITE_AFTER_END', 'write after end'));
    const isKept = state.objectMode || (typeof given === 'string' && !state.decodeStrings);
    const chunk = isKept ? given : bufferOf(given, encoding);
    const size = state.objectMode ? 1 : chunk.length;
    state.queue.push({ chunk, encoding: isKept ? encoding : 'buffer', size, callback });
    state.length += size;
    drain(this);
    state.needDrain ||= state.length > 0 && state.length >= state.highWaterMark;
    return !state.needDrain && !this.destroyed;
  },
  end(...args) {
    if (typeof args.at(-1) === 'function') this.once('finish', args.pop());
    if (args[0] != null) this.write(...args);
    Object.assign(this, { writable: false, writableEnded: (this._writableState.ending = true) });
    drain(this);
    return this;
  },
  // Nothing is gained here by holding writes back.
  cork() {},
  uncork() {},
};

/** @this {any} @param {any} options */
function beginWriting(options) {
  const objectMode = !!(options?.objectMode || options?.writableObjectMode);
  const highWaterMark = highWaterMarkOf(objectMode, options?.writableHighWaterMark ?? options?.highWaterMark);
  const _writableState = { objectMode, highWaterMark, decodeStrings: options?.decodeStrings !== false, queue: [], length: 0, finished: false };
  Object.assign(this, { _writableState, writable: true, writableEnded: false, writableFinished: false, destroyed: false });
  adoptMethods(this, options, ['write', 'final', 'destroy']);
}

/** @this {any} @param {any} options */
function beginBoth(options) {
  Readable.call(this, options);
  beginWriting.call(this, options);
  adoptMethods(this, options, ['transform', 'flush']);
}

const Writable = inherit(streamType('Writable', beginWriting), Stream, WRITING);
const Duplex = inherit(streamType('Duplex', beginBoth), Readable, WRITING);

Object.defineProperty(Writable, Symbol.hasInstance, {
  /** @this {any} @param {any} value */
  value(value) {
    return Object.prototype.isPrototypeOf.call(this.prototype, value) || (this === Writable && value instanceof Duplex);
  },
});

const Transform = inherit(streamType('Transform', beginBoth), Duplex, {
  _flush: done => done(),
  _write(chunk, encoding, done) {
    this._transform(chunk, encoding, (/** @type {unknown} */ error, /** @type {unknown} */ result) => {
      if (result != null && !error) this.push(result);
      const { length, highWaterMark } = this._readableState;
      if (error || !length || length < highWaterMark || this.writableEnded) done(error);
      else Object.assign(this._readableState, { resumeWriting: done, reading: false });
    });
  },
  _read() {
    const { resumeWriting } = this._readableState;
    this._readableState.resumeWriting = undefined;
    resumeWriting?.();
  },
  _final(done) {
    this._flush((/** @type {unknown} */ error, /** @type {unknown} */ result) => {
      if (result != null && !error) this.push(result);
      if (!error) this.push(null);
      done(error);
    });
  },
});

const PassThrough = inherit(streamType('PassThrough', beginBoth), Transform, { _transform: (chunk, _, done) => done(null, chunk) });

/** @param {any} stream @param {{ readable?: boolean, writable?: boolean }} [options] @returns {Promise<void>} */
const finished = (stream, { readable = !!stream._readableState, writable = !!stream._writableState } = {}) =>
  new Promise((resolve, reject) => {
    const check = () => {
      if (stream.errored) reject(stream.errored);
      else if ((!readable || stream.readableEnded) && (!writable || stream.writableFinished)) resolve();
      else if (stream.destroyed) reject(nodeError(Error, 'ERR_STREAM_PREMATURE_CLOSE', 'Premature close'));
    };
    for (const name of ['end', 'finish', 'close', 'error']) stream.on(name, check);
    check();
  });

/** Streams, iterables and functions of an iterable, of which the last may be an async one. @param {any[]} given */
async function pipeline(...given) {
  const stages = given.flatMap((stage, at) => (Array.isArray(stage) && given.length === 1 && at === 0 ? stage : [stage]));
  /** @type {any[]} */
  const streams = [];
  const ends = [];
  for (const stage of stages) {
    const source = streams.at(-1);
    const made = typeof stage === 'function' ? stage(source) : stage;
    if (made instanceof Promise) ends.push(made);
    else streams.push(typeof stage !== 'function' && source ? source.pipe(made) : made.pipe ? made : Readable.from(made));
  }
  const last = ends.length ? undefined : streams.at(-1);
  ends.push(...streams.map(stream => finished(stream, stream === last && stream._writableState ? { readable: false } : {})));
  try {
    return (await Promise.all(ends))[0];
  } catch (error) {
    for (const stream of streams) stream.destroy?.();
    throw error;
  }
}

export const promises = { finished, pipeline };

export default Object.assign(Stream, {
  Stream,
  Readable,
  Writable,
  Duplex,
  Transform,
  PassThrough,
  promises,
  finished: withCallback(finished),
  pipeline: (/** @type {unknown[]} */ ...args) => (withCallback(pipeline)(...args), args.at(-2)),
});
