// Tells the supervisor what the script has read of a response. A script that reads an error status decides for itself.
import native from './native.js';

/** @typedef {'status' | 'text' | 'bytes'} Part */

/** @type {Record<string, Part>} */
const PARTS = { status: 'status', ok: 'status', httpStatus: 'status', text: 'text', base64: 'bytes' };

// Taken before a script can replace it.
const { stringify } = JSON;

let isOnlyObserving = false;

/**
 * @param {string} loadId
 * @param {Part} part
 * @returns {boolean} whether the read counts
 */
export function reportRead(loadId, part) {
  if (isOnlyObserving) return false;
  native.notify(stringify({ read: { loadId, part } }));
  return true;
}

/**
 * Runs code that logs a response, or listens to every one. It decides nothing by what it reads.
 * @template T
 * @param {() => T} observe
 */
export function observing(observe) {
  const before = isOnlyObserving;
  isOnlyObserving = true;
  try {
    return observe();
  } finally {
    isOnlyObserving = before;
  }
}

/**
 * Reports the first read of each field of a fetch's or a tab's description, if the supervisor has marked it with `loadId`.
 * @param {Record<string, any>} described
 */
export function watchReads(described) {
  const { loadId } = described;
  if (!loadId) return;
  delete described.loadId;
  for (const [name, part] of Object.entries(PARTS)) {
    const field = Object.getOwnPropertyDescriptor(described, name);
    if (!field) continue;
    Object.defineProperty(described, name, {
      get() {
        if (reportRead(loadId, part)) Reflect.defineProperty(described, name, field);
        return field.get ? field.get() : field.value;
      },
      set(value) {
        Reflect.defineProperty(described, name, { value, writable: true });
      },
    });
  }
}
