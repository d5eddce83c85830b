// Evaluates a package in a template, for all the guests that are then forked from it.
import native from './native.js';
import { load } from './require.js';

let isWatching = false;

/** Makes it an error to ask for what only a job has. The time may seed a generator, which all guests would share. */
function watch() {
  isWatching = true;
  for (const name of ['input', 'secrets', 'performance', 'page', 'context']) {
    Object.defineProperty(globalThis, name, { get: native.needJob });
  }
  Date.now = () => (native.needJob(), 0);
  globalThis.Date = new Proxy(Date, {
    construct: (target, args, type) => (args.length || native.needJob(), Reflect.construct(target, args, type)),
  });
}

/**
 * @param {import('./native.js').Target} target
 * @param {boolean} isProbe whether this runtime serves only to find out if the package needs a job
 */
export function preload(target, isProbe) {
  if (isProbe && !isWatching) watch();
  load(target);
}
