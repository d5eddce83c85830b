const MAX_CHARACTERS = 80_000;
const MAX_DEPTH = 500;

const DROPPED = [
  'script, style, noscript, template, link, meta, base',
  'img, picture, svg, canvas, video, audio, object, embed',
  'nav, [role=navigation]',
].join();
const VOID = new Set(['area', 'br', 'col', 'hr', 'input', 'source', 'track', 'wbr']);

/** @param {string} text */
const escaped = text =>
  text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;').replaceAll('"', '&quot;');

/** @param {Element} element */
function isDropped(element) {
  // A form's fields can hide its methods.
  if (Element.prototype.matches.call(element, DROPPED)) return true;
  const { display, visibility } = getComputedStyle(element);
  return display === 'none' || visibility === 'hidden';
}

/** The visible content, with white space collapsed. It stops soon after `MAX_CHARACTERS`. */
function cleanedHtml() {
  let html = '';
  /** @type {(node: Node | null | undefined, depth: number) => void} */
  const write = (node, depth) => {
    if (node?.nodeType === Node.TEXT_NODE) html += escaped(node.nodeValue ?? '').replace(/\s+/g, ' ');
    if (node?.nodeType !== Node.ELEMENT_NODE || depth > MAX_DEPTH) return;
    const element = /** @type {HTMLIFrameElement} */ (node);
    if (isDropped(element)) return;
    if (element.localName === 'iframe' || element.localName === 'frame') {
      html += `<div data-frame="${escaped(element.getAttribute('src') ?? '')}">`;
      writeChildren(element.contentDocument?.body, depth);
      html += '</div>';
      return;
    }
    html += `<${element.localName}`;
    for (const { name, value } of Reflect.get(Element.prototype, 'attributes', element)) {
      if (name !== 'style' && !name.startsWith('on')) html += ` ${name}="${escaped(value)}"`;
    }
    html += '>';
    if (VOID.has(element.localName)) return;
    writeChildren(element, depth);
    html += `</${element.localName}>`;
  };
  /** @type {(parent: Node | undefined, depth: number) => void} */
  const writeChildren = (parent, depth) => {
    for (let child = parent?.firstChild; child && html.length <= MAX_CHARACTERS; child = child.nextSibling) {
      write(child, depth + 1);
    }
  };
  write(document.body ?? document.documentElement, 0);
  return html;
}

/**
 * 64 hex digits that tell pages apart. It is no digest, since `crypto.subtle` is missing from http pages.
 * @param {string} text
 */
function fingerprint(text) {
  const lanes = Array.from({ length: 8 }, (_, lane) => {
    let state = Math.imul(lane + 1, 0x9e3779b9);
    for (let at = 0; at < text.length; at++) {
      state = Math.imul(state ^ text.charCodeAt(at), 0x85ebca6b);
      state ^= state >>> 13;
    }
    return (state >>> 0).toString(16).padStart(8, '0');
  });
  return lanes.join('');
}

ops.page = () => {
  const whole = cleanedHtml();
  const html = whole.slice(0, MAX_CHARACTERS).toWellFormed();
  const { URL: url, title } = document;
  return { url, title, hash: fingerprint(`${url}\n${html}`), html, truncated: whole.length > MAX_CHARACTERS };
};
