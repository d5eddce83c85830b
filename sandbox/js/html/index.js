// The html engine's half in the guest: it answers the calls that a browser would answer in the page.
import { fault, limits, needsBrowser } from '../core/supervisor.js';
import { decode, encode, run } from '../page/in-page.js';
import { INDEX } from '../web/dom-base.js';
import { ops as capture } from './capture.js';
import { PageDocument } from './document.js';
import { ops as dollar } from './dollar.js';
import { findAll, freshly, ops as locator } from './locator.js';
import { workOn } from './scope.js';
import { settle } from './settle.js';
import { compile } from './window.js';

const MOST_WAITED_TEXT = 4000;
const SIGNAL = { aborted: false, throwIfAborted() {} };

/** @type {Record<string, typeof locator>} */
const LIBRARIES = { capture, dollar, locator };

/**
 * By tab.
 * @type {Map<number, PageDocument>}
 */
const pages = new Map();

/**
 * The elements that a locator has found for `evaluateAll`, by its channel.
 * @type {Map<string, unknown[]>}
 */
const offered = new Map();

locator.offer = (args, call) => void offered.set(args.channel, freshly(() => findAll(args, call)));
locator.takeElement = ({ store, channel }) => [Reflect.get(globalThis, store)[channel]];

/** @param {number} tabId @param {number} index */
export const nodeOf = (tabId, index) => pages.get(tabId)?.node(index);

/** @param {unknown} value */
const throughJson = value => JSON.parse(JSON.stringify(value) ?? 'null');

/**
 * The value of `action` as a browser would hand it over.
 * @param {() => unknown} action
 * @param {boolean} [isOurs]
 */
async function copied(action, isOurs) {
  const { value, error } = await settle(action, limits.eval_result_bytes, isOurs);
  if (!error) return throughJson(value);
  const tooLarge = `the page's value passed the limit eval_result_bytes (${limits.eval_result_bytes})`;
  throw fault(error.code, error.code === 'TOO_LARGE' ? tooLarge : error.message);
}

/** @param {PageDocument} page @param {number[]} [ids] */
const nodesOf = (page, ids = []) => ids.map(id => page.node(id));

/**
 * A handle of an iframe would promise a frame.
 * @param {any} node
 */
const nameOf = node => (node.nodeName === 'IFRAME' ? needsBrowser('a frame') : { nodeId: node[INDEX], frameId: null });

/** @param {PageDocument} page @param {string} code */
const bodyOf = (page, code) => () => compile(page, `async function () {\n${code}\n}`)()();

/** @type {Record<string, (page: PageDocument, params: any) => Promise<object>>} */
const CALLS = {
  async 'dom.call'(page, { library, op, args, nodes, returnsNodes, what }) {
    workOn(page);
    const call = { timeoutMs: limits.wait_ms, signal: SIGNAL, nodes: nodesOf(page, nodes) };
    const operate = async () => {
      const value = await LIBRARIES[library][op](args, call);
      return returnsNodes ? value.map(nameOf) : value;
    };
    try {
      return { value: await copied(operate, true) };
    } catch (/** @type {any} */ error) {
      if (['WAIT_TIMEOUT', 'ELEMENT_NOT_FOUND'].includes(error.code)) needsBrowser(`a wait for ${what ?? 'the page'}`);
      if (error.code === 'NEEDS_BROWSER') needsBrowser(error.message);
      // Its CSS may well be one that a browser knows.
      if (error.code === 'BAD_INPUT' && /:(?!:)/.test(what ?? '')) needsBrowser(`the selector of ${what}`);
      throw error;
    }
  },

  async 'dom.evaluate'(page, { function: source, args, nodes }) {
    const { polling, channel, ...given } = throughJson(args);
    try {
      const compiled = compile(page, source);
      /** @param {unknown[]} values */
      const lookOnce = async (...values) => {
        const result = compiled();
        return (await (typeof result === 'function' ? result(...values) : result)) || needsBrowser('a wait for a function');
      };
      /** @type {(none: unknown, arg: unknown) => unknown} */
      const onOffered = (_, arg) => {
        const result = compiled();
        return typeof result === 'function' ? result([...(offered.get(channel) ?? [])], arg) : result;
      };
      const chosen = polling ? () => lookOnce : channel ? () => onOffered : compiled;
      const call = { timeoutMs: 0, cancelled: false };
      return { value: throughJson(await run(encode, decode, chosen, given, nodesOf(page, nodes), call)) };
    } catch (error) {
      return copied(() => Promise.reject(error));
    } finally {
      if (!page.awaitsStyles) offered.delete(channel);
    }
  },

  eval: async (page, { code, source, world = 'MAIN' }) => ({ world, frameId: 0, value: await copied(bodyOf(page, code ?? source)) }),

  async waitFor(page, { code, selector, text, stableMs, world = 'MAIN' }) {
    const look = () => {
      const document = page.node(0);
      if (!selector) return document.body?.innerText.includes(text) && { matched: true };
      const found = document.querySelector(selector);
      return found && { matched: true, text: (found.innerText ?? found.textContent).slice(0, MOST_WAITED_TEXT) };
    };
    const value = await copied(code ? bodyOf(page, code) : look).catch(() => false);
    if (!value && !page.awaitsStyles) needsBrowser(`a wait for ${selector ?? text ?? 'code'}`);
    return { world, frameId: 0, value, waitedMs: 0, stable: !!stableMs, timedOut: false };
  },
};

/**
 * @param {string} op
 * @param {any} params
 * @param {import('./document.js').Shown} shown
 * @param {string | undefined} stack Where the script made the call.
 */
export async function answer(op, params, shown, stack) {
  const { tabId, documentId } = shown;
  if (pages.get(tabId)?.shown.documentId !== documentId) pages.set(tabId, new PageDocument(shown));
  const page = /** @type {PageDocument} */ (pages.get(tabId));
  page.update(shown);
  for (;;) {
    const wasStyled = page.hasStyles;
    const [outcome] = await Promise.allSettled([CALLS[op](page, params)]);
    // The tree cannot change, so it is safe to do the same again.
    if (!wasStyled && page.wantsStyles) await page.loadStyles();
    else if (outcome.status === 'rejected') throw Object.assign(outcome.reason, { stack });
    else return { tabId, documentId, ...outcome.value };
  }
}
