// Parses CSS only as far as the page needs: into compounds, and the pseudo-classes that the browser lacks or that
// must see into shadow roots. The browser judges the rest.

import { badInput } from './arguments.js';

/** @typedef {{ text: string, exact?: boolean } | { source: string, flags: string }} TextPattern */
/** @typedef {{ name: string, list?: Compound[][], pattern?: TextPattern, number?: number }} Pseudo */
/** @typedef {{ combinator: string, css: string, pseudos: Pseudo[] }} Compound */

const LOGICAL = ['is', 'where', 'not', 'has'];
const LAYOUT = ['right-of', 'left-of', 'above', 'below', 'near'];
const TEXTUAL = ['text', 'text-is', 'text-matches', 'has-text'];
const OWN = [...LAYOUT, ...TEXTUAL, 'visible', 'nth-match', 'light', 'scope'];

const TOKEN = /\\(?:[\da-f]{1,6}\s?|[^])|"(?:\\[^]|[^"\\])*"|'(?:\\[^]|[^'\\])*'|::?[\w-]+|[\w.#-]+|\s+|[^]/gi;

/** @param {string} quoted */
const unquote = quoted =>
  quoted
    .slice(1, -1)
    .replace(
      /\\(?:([\da-f]{1,6})\s?|([^]))/gi,
      (_, hex, plain) => plain ?? String.fromCodePoint(Math.min(parseInt(hex, 16), 0x10ffff)),
    );

/**
 * @param {string} source
 * @param {string} flags
 * @returns {TextPattern}
 */
export function regExpPattern(source, flags) {
  try {
    return { source: new RegExp(source, flags).source, flags };
  } catch {
    throw badInput(
      `/${source}/${flags} in the selector is not a valid regular expression; escape its special characters`,
    );
  }
}

/** @param {string} source @returns {{ kind: 'css', list: Compound[][], native?: string }} */
export function parseCss(source) {
  const tokens = source.match(TOKEN) ?? [];
  let at = 0;
  let isNative = true;
  /** @param {string} problem */
  const invalid = problem => 
    badInput(`Unexpected token "${tokens[at - 1] ?? ''}" while parsing css selector "${source}".\nThe selector is not valid CSS: ${problem}`);

  /**
   * The tokens after an opening bracket, up to its closing one.
   * @param {string} closing
   * @returns {string[]}
   */
  function bracketed(closing) {
    const inside = [];
    for (let token = tokens[at++]; token !== closing; token = tokens[at++]) {
      if (token === undefined) throw invalid(`add the missing "${closing}"`);
      inside.push(withBrackets(token));
    }
    return inside;
  }

  /** @param {string} token @returns {string} */
  function withBrackets(token) {
    if (token === '"' || token === "'") throw invalid(`add the missing closing ${token}, or use getByText for text`);
    if (token === ']' || token === ')') throw invalid(`remove or escape the stray "${token}"`);
    const closing = token === '[' ? ']' : token === '(' ? ')' : '';
    return closing ? token + bracketed(closing).join('') + closing : token;
  }

  /** @param {string} name @returns {Pseudo} */
  function parsePseudo(name) {
    isNative &&= !OWN.includes(name);
    if (name === 'visible' || name === 'scope') return { name };
    if (tokens[at++] !== '(') throw invalid(`give :${name} its argument in brackets`);
    if (TEXTUAL.includes(name)) {
      const texts = bracketed(')').filter(token => token.trim() && token !== ',');
      const most = name === 'text-matches' ? 2 : 1;
      if (!texts.length || texts.length > most || !texts.every(text => /^["']/.test(text))) {
        throw invalid(`put the text in quotes, as in :${name}("Save")`);
      }
      const [text, flags = ''] = texts.map(unquote);
      if (name === 'text-matches') return { name: 'text', pattern: regExpPattern(text, flags) };
      return { name, pattern: { text, exact: name === 'text-is' } };
    }
    const list = parseList(true);
    if (tokens[at++] !== ')') throw invalid('add the missing ")"');
    const last = list[list.length - 1][0].css;
    const number = !LOGICAL.includes(name) && list.length > 1 && /^[\d.]+$/.test(last) ? Number(last) : undefined;
    if (number !== undefined) list.pop();
    if (name === 'nth-match' && !number) throw invalid('give :nth-match a position from 1, as in :nth-match(li, 2)');
    return { name: name === 'where' ? 'is' : name, list, number };
  }

  /** @param {boolean} nested */
  function parseComplex(nested) {
    /** @type {Compound[]} */
    const complex = [];
    let combinator = ' ';
    let isOpen = false;
    while (at < tokens.length && tokens[at] !== ',' && !(nested && tokens[at] === ')')) {
      const token = tokens[at++];
      if (!token.trim()) {
        isOpen = false;
      } else if ('>+~'.includes(token)) {
        if (combinator !== ' ') throw invalid(`put an element between "${combinator}" and "${token}"`);
        if (!complex.length) complex.push({ combinator, css: '', pseudos: [{ name: 'scope' }] });
        isNative &&= nested || complex[0].css !== '';
        [combinator, isOpen] = [token, false];
      } else {
        if (!isOpen) complex.push({ combinator, css: '', pseudos: [] });
        [combinator, isOpen] = [' ', true];
        const compound = complex[complex.length - 1];
        const name = token[0] === ':' ? token.slice(1).toLowerCase() : '';
        if (LOGICAL.includes(name) || OWN.includes(name)) compound.pseudos.push(parsePseudo(name));
        else compound.css += withBrackets(token);
      }
    }
    if (combinator !== ' ') throw invalid(`put an element after "${combinator}"`);
    if (!complex.length) throw invalid('one of its parts is empty; name an element there');
    for (const compound of complex) compound.css ||= '*';
    return complex;
  }

  /** @param {boolean} nested @returns {Compound[][]} */
  function parseList(nested) {
    const list = [parseComplex(nested)];
    while (tokens[at] === ',') {
      at++;
      list.push(parseComplex(nested));
    }
    return list;
  }

  const list = parseList(false);
  // The browser's own engine forgives less than ours inside these, and :has differs in what it may match.
  return { kind: 'css', list, native: isNative && !/:has\(/i.test(source) ? source : undefined };
}
