// URLs and the patterns that match them.

import { badInput, check } from './arguments.js';
import { settings } from './settings.js';

/** @typedef {string | RegExp | ((url: URL) => boolean)} UrlPattern */

/** @param {string} url */
export function absoluteUrl(url, baseURL = settings.baseURL) {
  const base = URL.canParse(check('url', url, 'string')) ? undefined : baseURL;
  if (URL.canParse(url, base)) return new URL(url, base).href;
  throw badInput(
    `Cannot navigate to invalid URL\nurl ${JSON.stringify(url)} is not a whole URL; start it with https://, or give the job a url to resolve it against`,
  );
}

/** @param {string} glob */
export function globToRegExp(glob) {
  let depth = 0;
  const source = glob.replace(/\\([^])|\/\*{2,}\/|^\*{2,}\/|\*+|[{},]|[$^+.()|?[\]\\]/g, (token, escaped) => {
    if (escaped) return /\w/.test(escaped) ? escaped : `\\${escaped}`;
    if (token === '*') return '[^/]*';
    if (token.includes('*')) return token[0] === '/' ? '/(?:.*/)?' : token.endsWith('/') ? '(?:.*/)?' : '.*';
    if (token === ',') return depth ? '|' : ',';
    if (token !== '{' && token !== '}') return `\\${token}`;
    depth += token === '{' ? 1 : -1;
    if (depth < 0) throw badInput(`the URL pattern "${glob}" has a stray "}"; escape it with a backslash`);
    return token === '{' ? '(?:' : ')';
  });
  if (depth) throw badInput(`the URL pattern "${glob}" has an unclosed "{"; close or escape it`);
  return new RegExp(`^${source}$`);
}

/**
 * Completes a glob as a URL would be, with the base URL and a path.
 * @param {string} glob
 * @param {string | undefined} baseURL
 */
function absoluteGlob(glob, baseURL) {
  if (glob.startsWith('*')) return glob;
  /** @type {string[]} */
  const held = [];
  const plain = glob.replace(/\\[^]|\*+|\{[^}]*\}/g, special => `glob${held.push(special) - 1}glob`);
  if (!URL.canParse(plain, baseURL)) return glob;
  return new URL(plain, baseURL).href.replace(/glob(\d+)glob/g, (text, index) => held[index] ?? text);
}

/** @param {UrlPattern} pattern @returns {(url: string) => boolean} */
export function urlTest(pattern, baseURL = settings.baseURL) {
  check('url', pattern, 'url');
  if (typeof pattern === 'function') return url => URL.canParse(url) && !!pattern(new URL(url));
  if (pattern === '') return () => true;
  const expression = typeof pattern === 'string' ? globToRegExp(absoluteGlob(pattern, baseURL)) : pattern;
  return url => url.search(expression) >= 0;
}
