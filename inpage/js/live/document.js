// What only a browser's own DOM can do.

/**
 * `scope` and each open shadow root below it.
 * @param {Scope | ShadowRoot} scope
 * @param {ParentNode[]} roots
 */
function rootsOf(scope, roots = []) {
  roots.push(scope);
  const walker = document.createTreeWalker(scope, NodeFilter.SHOW_ELEMENT);
  for (let node = /** @type {Node | null} */ (scope); node; node = walker.nextNode()) {
    const { shadowRoot } = /** @type {Element} */ (node);
    if (shadowRoot) rootsOf(shadowRoot, roots);
  }
  return roots;
}

/** @param {string} path */
function isValidXPath(path) {
  try {
    document.evaluate(path, document.createElement('p'), null, XPathResult.ORDERED_NODE_SNAPSHOT_TYPE);
    return true;
  } catch {
    return false;
  }
}

/**
 * An element as HTML, with what its open shadow roots show in their places.
 * @param {Element} element
 */
function markupOf(element) {
  /** @param {Node} node @returns {string} */
  const shown = node => {
    if (!(node instanceof Element)) return node instanceof Text ? node.data.replaceAll('&', '&amp;').replaceAll('<', '&lt;') : '';
    if (!composed.has(node)) return node.outerHTML;
    const name = node.localName;
    const attributes = [...node.attributes].map(it => ` ${it.name}="${it.value.replaceAll('&', '&amp;').replaceAll('"', '&quot;')}"`);
    const assigned = node instanceof HTMLSlotElement ? node.assignedNodes() : [];
    return `<${name}${attributes.join('')}>${[...(assigned.length ? assigned : (node.shadowRoot ?? node).childNodes)].map(shown).join('')}</${name}>`;
  };
  /** The hosts and slots, and all above them. @type {Set<Element>} */
  const composed = new Set();
  for (const root of rootsOf(element).filter(root => root instanceof ShadowRoot)) {
    for (const start of [root.host, ...root.querySelectorAll('slot')]) {
      for (let at = /** @type {Element | null | undefined} */ (start); at && !composed.has(at); at = parentOf(at)) composed.add(at);
    }
  }
  return { html: shown(element), url: document.baseURI, charset: document.characterSet };
}
