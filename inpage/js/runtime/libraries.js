/**
 * @typedef {{ timeoutMs: number, signal: AbortSignal, nodes: Node[] }} LibraryCall
 * @typedef {Record<string, (args: any, call: LibraryCall) => unknown>} Operations
 * @typedef {(code: string, message: string) => Error} MakeFault
 * @typedef {{ id: number, library: string, op: string, args: unknown, timeoutMs: number, limit: number,
 *   returnsNodes: boolean }} LibraryRequest
 */

/** Timers never fire in a document whose scripts are forbidden, but scheduled tasks do. Only our world sees this. */
function replaceTimers() {
  /** @type {(repeats: boolean) => (callback: Function, delay?: number, ...values: unknown[]) => AbortController} */
  const timer =
    repeats =>
    (callback, delay = 0, ...values) => {
      const controller = new AbortController();
      const fire = () => {
        if (repeats) schedule();
        callback(...values);
      };
      const options = { delay: Math.max(0, Math.ceil(delay)), signal: controller.signal };
      const schedule = () => Reflect.get(globalThis, 'scheduler').postTask(fire, options).catch(() => {});
      schedule();
      return controller;
    };
  const clear = (/** @type {AbortController | undefined} */ controller) => controller?.abort();
  const timers = { setTimeout: timer(false), setInterval: timer(true), clearTimeout: clear, clearInterval: clear };
  Object.assign(globalThis, timers);
}

/** The private world's libraries and their calls in flight, made once a document. */
function libraries() {
  // An element's id shows as a property of the window too, but not as its own.
  if (Object.hasOwn(globalThis, 'tabwardenLibraries')) return Reflect.get(globalThis, 'tabwardenLibraries');
  if (matchMedia('(scripting: none)').matches) replaceTimers();

  /** @type {Map<string, Operations>} */
  const byName = new Map();
  /** @type {Map<number, AbortController>} */
  const running = new Map();
  /** @type {Map<number, unknown>} */
  const foundNodes = new Map();
  /** @type {MakeFault} */
  const fault = (code, message) => Object.assign(new Error(message), { code });

  const value = {
    /** @type {(name: string, define: (ops: Operations, fault: MakeFault) => void) => void} */
    add(name, define) {
      const ops = Object.create(null);
      define(ops, fault);
      byName.set(name, ops);
    },

    /** @type {(request: LibraryRequest, nodes: Node[]) => Promise<unknown>} */
    run({ id, library, op, args, timeoutMs, limit, returnsNodes }, nodes) {
      const controller = new AbortController();
      running.set(id, controller);
      const action = async () => {
        try {
          const operation = byName.get(library)?.[op];
          if (!operation) throw fault('BAD_INPUT', `the library ${library} has no operation ${op}`);
          const result = await operation(args, { timeoutMs, signal: controller.signal, nodes });
          if (!returnsNodes) return result;
          if (!controller.signal.aborted) foundNodes.set(id, result);
          return null;
        } finally {
          running.delete(id);
        }
      };
      return settle(action, limit, true);
    },

    /** @param {number} id */
    takeNodes(id) {
      const nodes = foundNodes.get(id);
      foundNodes.delete(id);
      return nodes;
    },

    /** @param {number} id */
    abort(id) {
      running.get(id)?.abort();
      foundNodes.delete(id);
    },
  };
  Object.defineProperty(globalThis, 'tabwardenLibraries', { value });
  return value;
}
