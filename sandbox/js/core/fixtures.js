// The argument of a script's main function.
import { fault } from './errors.js';

const GLOBALS = ['context', 'enqueue', 'expect', 'fs', 'input', 'page', 'secrets', 'sys'];

export const fixtures = new Proxy(
  {},
  {
    get(_, name) {
      if (typeof name === 'symbol' || name === 'then' || name === 'toJSON') return undefined;
      if (name === 'request') return Reflect.get(globalThis, 'context').request;
      if (GLOBALS.includes(name)) return Reflect.get(globalThis, name);
      throw fault('BAD_INPUT', `the argument of a script's function has no \`${name}\`; it has ${GLOBALS.join(', ')} and request`);
    },
  },
);
