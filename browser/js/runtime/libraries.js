/**
 * @typedef {{ timeoutMs: number, signal: AbortSignal, nodes: Node[] }} LibraryCall
 * @typedef {Record<string, (args: any, call: LibraryCall) => unknown>} Operations
 * @typedef {(code: string, message: string) => Error} MakeFault
 * @typedef {{ id: number, library: string, op: string, args: unknown, timeoutMs: number, limit: number,
 *   returnsNodes: boolean }} LibraryRequest
 */

/** The private world's libraries and their calls in flight, made once a document. */
function libraries() {
  // An element's id shows as a property of the window too, but not as its own.
  if (Object.hasOwn(globalThis, 'tabwardenLibraries')) return Reflect.get(globalThis, 'tabwardenLibraries');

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
