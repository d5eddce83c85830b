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
