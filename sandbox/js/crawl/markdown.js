// `toMarkdown`.
import { brief, knownOptions, strict } from '../core/arguments.js';
import native from '../core/native.js';
import { atCallSite, fault } from '../core/supervisor.js';
import { INDEX, Node, OWNER } from '../web/dom-base.js';
import { parsePage } from '../web/dom.js';

/** The parser drops these tags where no table is open. */
const PART_OF_TABLE = /^\s*<(?:t[rdh]|tbody|thead|tfoot|caption)[\s>]/i;

/** @param {string} html @param {{ url: string, charset: string }} [source] */
const parsed = (html, source) => parsePage(PART_OF_TABLE.test(html) ? `<table>${html}` : html, source);

/**
 * What a page, a frame, a locator or a handle shows now, as a node of a parsed tree.
 * @param {any} shown
 */
export async function treeOf(shown) {
  const element = shown._target ? shown : shown.locator(':root');
  const markup = await element._read('markup', {});
  if (markup.html !== undefined) return parsed(markup.html, markup);
  return native.require('html/index.js').nodeOf(element._target.frame._tab.id, markup.node);
}

/** @param {any} node @returns {[node: number, base: string, charset: string]} */
const placeOf = node => [node[INDEX], node[OWNER].node(0).baseURI, node[OWNER].source.charset];

/** @param {any} node @param {boolean} main @returns {string} */
export const markdownOf = (node, main) => node[OWNER].tree.markdown(...placeOf(node), main);

/** @param {any} node @param {boolean} main @returns {string[]} */
export const linksOf = (node, main) => node[OWNER].tree.links(...placeOf(node), main);

export const toMarkdown = strict(
  'toMarkdown',
  /** @param {any} what @param {unknown} options */
  (what, options) => {
    const { main = false } = knownOptions('toMarkdown: options', options, ['main']);
    if (typeof main !== 'boolean') throw fault('BAD_INPUT', `toMarkdown: main must be true or false, not ${brief(main)}`);
    if (typeof what === 'string') return markdownOf(parsed(what), main);
    if (what instanceof Node) return markdownOf(what, main);
    if (typeof what?.locator === 'function' || what?._target) return atCallSite(async () => markdownOf(await treeOf(what), main));
    throw fault('BAD_INPUT', `toMarkdown takes a page, a locator, a node of DOMParser or HTML as a string, not ${brief(what)}`);
  },
);
