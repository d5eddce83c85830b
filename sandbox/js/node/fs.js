// Node's `fs`, over the job's mounts.
import { syscall, syscallSync } from '../core/calls.js';
import native from '../core/native.js';
import { atCallSite, mustFinish } from '../core/supervisor.js';
import { OPERATIONS } from './file-operations.js';
import { allLacking } from './lacking.js';
import { withCallback } from './shared.js';

/** @typedef {import('./file-operations.js').Steps} Steps */
/** @typedef {import('./shared.js').Methods} Methods */

/** @param {Steps} steps */
function runBlocking(steps) {
  for (let step = steps.next(); ; ) {
    if (step.done) return step.value;
    let reply;
    try {
      reply = syscallSync(...step.value);
    } catch (error) {
      step = steps.throw(error);
      continue;
    }
    step = steps.next(reply);
  }
}

/** @param {Steps} steps */
async function run(steps) {
  let step = steps.next();
  while (!step.done) step = await syscall(...step.value).then(reply => steps.next(reply), error => steps.throw(error));
  return step.value;
}

const constants = { F_OK: 0, X_OK: 1, W_OK: 2, R_OK: 4 };
const LACKING = 'chmod link open opendir readlink symlink truncate utimes watch';

/** @type {Record<string, any>} */
export const promises = { ...allLacking('fs.promises', LACKING), constants };

/** @type {Record<string, any>} */
const fs = { ...allLacking('fs', `${LACKING} close read write`.replace(/\w+/g, '$& $&Sync')), constants, promises };

for (const [name, operation] of Object.entries(OPERATIONS)) {
  promises[name] = (/** @type {unknown[]} */ ...args) => mustFinish(() => atCallSite(() => run(operation(...args))));
  fs[name] = withCallback(promises[name]);
  fs[`${name}Sync`] = (/** @type {unknown[]} */ ...args) => runBlocking(operation(...args));
}

/** @type {Methods} */
const others = {
  exists: (path, callback) => void promises.exists(path).then(callback),
  createReadStream(path, options) {
    const { encoding, start = 0, end = Infinity } = typeof options === 'string' ? { encoding: options } : (options ?? {});
    /** @type {Methods} */
    const reader = {
      read() {
        promises.readFile(path).then(
          (/** @type {Uint8Array} */ bytes) => (this.push(bytes.subarray(start, end + 1)), this.push(null)),
          (/** @type {unknown} */ error) => this.destroy(error),
        );
        this._read = () => {};
      },
    };
    return Object.assign(new (native.require('node/stream.js').default.Readable)({ encoding, ...reader }), { path });
  },
  createWriteStream(path, options) {
    fs.writeFileSync(path, '', { flag: options?.flags });
    /** @type {Methods} */
    const writer = { write: (chunk, _, done) => fs.appendFile(path, chunk, done) };
    const stream = new (native.require('node/stream.js').default.Writable)(writer);
    return Object.assign(stream, { path, close: stream.end });
  },
};

Object.assign(fs, others);

export default fs;
