// The globs of `testMatch` and `testIgnore`, which have more syntax than those of URLs, and ignore letter case.

import { badInput } from '../page/arguments.js';

const TOKEN = /\\[^]|(?<=^|\/)\*\*(?:\/|$)|[?*+@!]\(|\[[!^]?\]?[^\]/]*\]|\{\d+\.\.\d+\}|[^]/g;
const LONGEST_RANGE = 1000;

/** @param {string} text */
const literal = text => text.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&');

/** @param {string} token as in `{01..12}` */
function rangeOf(token) {
  const ends = token.slice(1, -1).split('..');
  const [low, high] = ends.map(Number).sort((a, b) => a - b);
  if (high - low > LONGEST_RANGE) throw badInput(`the range ${token} has over ${LONGEST_RANGE} numbers; use [0-9]`);
  const width = ends.some(end => /^0\d/.test(end)) ? Math.max(...ends.map(end => end.length)) : 0;
  return `(?:${Array.from({ length: high - low + 1 }, (_, at) => `${low + at}`.padStart(width, '0')).join('|')})`;
}

/** @param {string} glob It may match any end of a path. */
export function fileGlob(glob) {
  const tokens = glob.replace(/^\.\//, '').match(TOKEN) ?? [];
  let at = 0;

  /** @param {string} separator @param {string} closer */
  function choices(separator, closer) {
    const parts = [sequence([separator, closer])];
    while (tokens[at] === separator) parts.push((at++, sequence([separator, closer])));
    if (tokens[at++] !== closer) throw badInput(`the pattern "${glob}" lacks a "${closer}"; add it, or escape what it closes`);
    return `(?:${parts.join('|')})`;
  }

  /** @param {string[]} stops @returns {string} */
  function sequence(stops) {
    if (at >= tokens.length || stops.includes(tokens[at])) return '';
    const token = tokens[at++];
    if (token === '!(') {
      const [unwanted, rest] = [choices('|', ')'), sequence(stops)];
      return `(?!${unwanted}${rest}${stops.length ? '' : '$'})[^/]*${rest}`;
    }
    return sourceOf(token) + sequence(stops);
  }

  /** @param {string} token */
  function sourceOf(token) {
    if (token === '{') return choices(',', '}');
    if (token.length === 1) return { '*': '[^/]*', '?': '[^/]' }[token] ?? literal(token);
    if (token[0] === '\\') return literal(token[1]);
    if (token[0] === '{') return rangeOf(token);
    if (token[0] === '[') return `(?!/)[${token.slice(1, -1).replace(/^!/, '^').replace(']', '\\]')}]`;
    if (token[1] === '(') return choices('|', ')') + token[0].replace('@', '');
    return token === '**' ? '.*' : '(?:.*/)?';
  }

  return new RegExp(`(?:^|/)${sequence([])}$`, 'i');
}
