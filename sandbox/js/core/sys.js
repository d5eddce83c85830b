// `sys`: one function for each call that the syscall table offers to scripts.
import { callNames } from './call-names.js';
import { syscall } from './calls.js';
import native from './native.js';

const NOTE =
  'Each call takes one object of named parameters and returns a promise. Each also takes timeoutMs, and without ' +
  "tabId means the job's own tab. A failure is an Error with a code.";

const WALLS = [
  'A script runs outside the page: window, document and fetch are not its globals.',
  'Private and local addresses are refused unless the run allows them.',
  'Files are reached only through fs, under /context, /artifacts and /scratch.',
  'sys.cdp takes only the methods on its allow-list.',
  "A script sees its own session's tabs, and drives only those that it has leased.",
];

/** @type {Record<string, any>} */
export const sys = {
  help() {
    const { abi, callDocs } = native.require('core/call-docs.js');
    return { abi, note: NOTE, ops: { 'sys.help': 'This description, at once.', ...callDocs }, walls: [...WALLS] };
  },
};

for (const op of callNames) {
  const [first, second] = op.split('.');
  const call = (/** @type {unknown} */ params) => syscall(op, params);
  if (second) (sys[first] ??= {})[second] = call;
  else sys[first] = call;
}
