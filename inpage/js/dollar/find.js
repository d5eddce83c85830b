/** @param {string} css */
function checkCss(css) {
  try {
    document.documentElement?.matches(css);
  } catch {
    throw fault('BAD_INPUT', `'${css}' is not valid CSS; for text, roles or XPath, use page.locator`);
  }
}

/**
 * Splits `iframe#a::p` into the frames' selectors and the inner one.
 * @param {string} selector
 */
function parse(selector) {
  const frames = [];
  let start = 0;
  for (const token of selector.matchAll(/\\.|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|::/g)) {
    if (token[0] !== '::') continue;
    const prefix = selector.slice(start, token.index);
    if (!/(^|[\s>+~])i?frame(?![\w-])/i.test(prefix)) break;
    frames.push(prefix);
    start = token.index + 2;
  }
  const css = selector.slice(start);
  [...frames, css].forEach(checkCss);
  return { frames, css };
}

/** @typedef {ReturnType<typeof parse>} Query */

/**
 * A frame's document, if it is of this origin and has been parsed.
 * @param {Element | null | undefined} frame
 */
function inside(frame) {
  const inner = /** @type {HTMLIFrameElement | null | undefined} */ (frame)?.contentDocument;
  return inner && inner.readyState !== 'loading' ? inner : undefined;
}

/** @param {Query} query */
function* documents({ frames }) {
  /** @type {Document | undefined} */
  let root = document;
  for (const frame of frames) root = inside(root?.querySelector(frame));
  if (root) yield root;
  if (frames.length) return;
  for (const frame of document.querySelectorAll('iframe, frame')) if ((root = inside(frame))) yield root;
}

/** @param {Query} query */
function first(query) {
  for (const root of documents(query)) {
    const found = root.querySelector(query.css);
    if (found) return found;
  }
  return undefined;
}

/** @param {Query} query */
function all(query) {
  return [...documents(query)].flatMap(root => [...root.querySelectorAll(query.css)]);
}

/** @param {Element | undefined} element */
function isVisible(element) {
  if (!element) return false;
  const { visibility, opacity } = getComputedStyle(element);
  return visibility !== 'hidden' && opacity !== '0' && hasExtent(element);
}

/**
 * The first match once `accepts` takes it, or nothing at the deadline.
 * @param {{ selector: string, once?: boolean }} args `once` takes one look, and does not wait
 * @param {LibraryCall} call
 * @param {(element: Element) => boolean} [accepts]
 * @returns {Element | undefined | Promise<Element | undefined>}
 */
function awaited({ selector, once }, { timeoutMs, signal }, accepts = () => true) {
  const query = parse(selector);
  const look = () => {
    const element = first(query);
    return element && accepts(element) ? element : undefined;
  };
  const found = look();
  if (found || once) return found;
  return new Promise(resolve => {
    const end = () => {
      observer.disconnect();
      clearInterval(poll);
      clearTimeout(deadline);
      resolve(look());
    };
    const watch = () => {
      for (const root of documents(query)) {
        observer.observe(root, { subtree: true, childList: true, attributes: true });
      }
    };
    const observer = new MutationObserver(() => look() && end());
    // No mutation tells of a frame's new document, of `:checked` or of a style sheet's effect.
    const poll = setInterval(() => (look() ? end() : watch()), 100);
    const deadline = setTimeout(end, timeoutMs);
    signal.onabort = end;
    watch();
  });
}

/**
 * @param {Element | undefined} element
 * @param {string} selector
 */
function required(element, selector) {
  if (element) return element;
  throw fault('ELEMENT_NOT_FOUND', `ELEMENT_NOT_FOUND: ${selector}`);
}
