// `sys`: one function for each call that the syscall table offers to scripts.
import { checkArity, strictAsync } from './arguments.js';
import { callNames } from './call-names.js';
import { syscall } from './calls.js';
import { fault } from './errors.js';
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
  help(/** @type {unknown[]} */ ...args) {
    checkArity(args, 0, 'sys.help', 'look the call up in its `ops`');
    const { abi, callDocs } = native.require('core/call-docs.js');
    return { abi, note: NOTE, ops: { 'sys.help': 'This description, at once.', ...callDocs }, walls: [...WALLS] };
  },
};

/** Parameters are no deeper than `init.headers.name`. */
const DEEPEST_PARAMETER = 3;

/**
 * Refuses a parameter that JSON would leave out, or turn into null or `{}`. A fetch's body has rules of its own.
 * @param {string} op
 * @param {any} value
 * @param {string[]} path
 */
function refuseLost(op, value, path) {
  const isOpaque = value instanceof Map || value instanceof Set || value instanceof Promise || value instanceof RegExp;
  if (isOpaque || typeof value === 'function' || (typeof value === 'number' && Number.isNaN(value))) {
    const kind = typeof value === 'number' ? 'NaN' : `a ${isOpaque ? value.constructor.name : 'function'}`;
    const advice = value instanceof Promise ? 'await it first' : 'give JSON data; `code` is a string';
    throw fault('BAD_INPUT', `sys.${op}: \`${path.join('.') || 'its argument'}\` is ${kind}; ${advice}`);
  }
  if (value?.constructor !== Object || path.length === DEEPEST_PARAMETER) return;
  for (const key in value) if (key !== 'body') refuseLost(op, value[key], [...path, key]);
}

/**
 * Turns the bodies that JSON cannot carry into those that it can.
 * @param {any} params
 */
function withSendableBody(params) {
  const body = params?.init?.body;
  if (typeof body !== 'object' || body === null || Array.isArray(body) || body.constructor === Object) return params;
  const { init } = params;
  if (body instanceof ArrayBuffer || ArrayBuffer.isView(body)) {
    const bytes = ArrayBuffer.isView(body)
      ? new Uint8Array(body.buffer, body.byteOffset, body.byteLength)
      : new Uint8Array(body);
    return { ...params, init: { ...init, body: undefined, base64: /** @type {any} */ (bytes).toBase64() } };
  }
  if (body instanceof URLSearchParams) {
    const isTyped = Object.keys(init.headers ?? {}).some(name => name.toLowerCase() === 'content-type');
    const headers = { ...init.headers, ...(!isTyped && { 'content-type': 'application/x-www-form-urlencoded' }) };
    return { ...params, init: { ...init, headers, body: String(body) } };
  }
  refuseLost('fetch', body, ['init', 'body']);
  return params;
}

for (const op of callNames) {
  const [first, second] = op.split('.');
  const example = op === 'fetch' ? ', as in sys.fetch({ url, init: { method, headers, body } })' : '; see sys.help()';
  const send = (/** @type {unknown} */ params) => {
    refuseLost(op, params, []);
    return syscall(op, op === 'fetch' ? withSendableBody(params) : params);
  };
  const call = strictAsync(`sys.${op}`, send, `put all parameters in one object${example}`);
  if (second) (sys[first] ??= {})[second] = call;
  else sys[first] = call;
}
