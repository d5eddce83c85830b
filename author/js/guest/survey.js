// Gives a model what it needs of a page: an outline, and how often each of `input.selectors` matches.
// With `input.html`, that is the page, and no browser is used.
import { settle } from './settle.js';

const MOST_CHARS = 12_000;
const STRUCK = 's, del, strike, [style*=line-through]';
const LEFT_OUT = /^(head|link|meta|noscript|script|style|svg|template)$/;
const SHOWN_ATTRIBUTES =
  /^(alt|aria-label|data-[\w-]+|datetime|href|itemprop|name|placeholder|rel|role|src|title|type)$/;

/** @param {string | null} text @param {number} most */
function short(text, most) {
  const tidy = (text ?? '').replace(/\s+/g, ' ').trim();
  return tidy.length > most ? `${tidy.slice(0, most).toWellFormed()}…` : tidy;
}

/** @param {Element} element */
const kindOf = element =>
  [element.localName, ...[...element.classList].slice(0, 3)].map(name => short(name, 40)).join('.');

/**
 * Of siblings that are alike, only the first few are shown.
 * @param {Element} element @param {string} indent @param {number} repeats @param {string[]} lines
 */
function outline(element, indent, repeats, lines) {
  const attributes = [...element.attributes].filter(({ name }) => SHOWN_ATTRIBUTES.test(name)).slice(0, 3);
  const own = short(
    [...element.childNodes].map(node => (node.nodeType === 3 ? node.nodeValue : ' ')).join(''),
    40 * repeats,
  );
  const line = [
    kindOf(element),
    element.id && `#${short(element.id, 40)}`,
    ...attributes.map(({ name, value }) => `[${name}=${JSON.stringify(short(value, 50))}]`),
    own && ` ${JSON.stringify(own)}`,
  ].join('');
  const children = [...element.children].filter(child => !LEFT_OUT.test(child.localName));
  const isWrapper = (line === 'div' || line === 'span') && children.length < 2;
  if (!isWrapper) lines.push(indent + line);
  if (indent.length > 30) return;
  const inner = isWrapper ? indent : `${indent} `;
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const child of children) {
    const kind = kindOf(child);
    counts.set(kind, (counts.get(kind) ?? 0) + 1);
    const most = element.localName === 'tr' ? 20 : element.closest('nav, footer') ? 1 : repeats;
    if ((counts.get(kind) ?? 0) <= most) outline(child, inner, repeats, lines);
    else counts.set(`${inner}(more ${kind}`, (counts.get(kind) ?? 0) - most);
  }
  for (const [kind, count] of counts) if (kind.includes('(more ')) lines.push(`${kind}: ${count})`);
}

/** A long page keeps its start and its end, where the link to the next one is. @param {Element} body */
function fitted(body) {
  let text = '';
  for (const repeats of [3, 2, 1]) {
    /** @type {string[]} */
    const lines = [];
    outline(body, '', repeats, lines);
    if ((text = lines.join('\n')).length <= MOST_CHARS) return text;
  }
  return `${text.slice(0, MOST_CHARS * 0.8)}\n…\n${text.slice(-MOST_CHARS * 0.2)}`.toWellFormed();
}

/** The text that is not struck out. @param {any} node @returns {string} */
function standingText(node) {
  if (node.nodeType !== 1) return node.nodeType === 3 ? node.nodeValue : '';
  return node.matches(STRUCK) ? '' : [...node.childNodes].map(standingText).join('');
}

export default async function () {
  let { html, url } = input;
  let selection = '';
  if (html === undefined) {
    await settle();
    [html, selection, url] = [await page.content(), await page.evaluate(() => String(getSelection())), page.url()];
  }
  const parsed = new DOMParser().parseFromString(html, 'text/html');
  const counts = input.selectors.flatMap((/** @type {string} */ selector) => {
    try {
      return [[selector, parsed.querySelectorAll(selector).length]];
    } catch {
      return [];
    }
  });
  const shown = fitted(parsed.body);
  const old = [...parsed.querySelectorAll(STRUCK)].map(element => short(element.textContent, 200));
  const rest = old.length ? short(standingText(parsed.body), Infinity) : '';
  return {
    struck: [...new Set(old)].slice(0, 200).filter(text => text && !rest.includes(text)),
    url,
    html,
    title: short(parsed.title, 200),
    selection: short(selection, 4000),
    outline: shown,
    counts,
  };
}
