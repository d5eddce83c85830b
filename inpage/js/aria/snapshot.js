// The accessibility tree below an element. The guest writes it out, or matches it against a template.

/**
 * @typedef {{ role: string, name: string, states: object, properties: Record<string, string>, children: (AriaNode |
 *   string)[] }} AriaNode
 */

/** @param {Element} root @returns {(AriaNode | string)[]} */
function ariaTreeOf(root) {
  const seen = new Set();
  /** @param {Node} node @param {(AriaNode | string)[]} siblings */
  const visit = (node, siblings) => {
    if (seen.has(node)) return;
    seen.add(node);
    if (node instanceof Text) siblings.push(node.data);
    if (!(node instanceof Element) || isHiddenFromAria(node)) return;
    const entry = ariaNodeOf(node);
    if (entry) siblings.push(entry);
    const children = entry?.children ?? siblings;
    if (entry && (node instanceof HTMLTextAreaElement || node instanceof HTMLInputElement)) {
      if (!['checkbox', 'radio', 'file'].includes(node.type)) children.push(node.value);
    } else {
      const gap = gapAround(node);
      const showsText = entry?.role !== 'textbox' && !node.matches('details:not([open])');
      children.push(gap, generatedText(node, '::before'));
      for (const child of renderedChildrenOf(node)) {
        if (showsText || child instanceof Element) visit(child, children);
      }
      for (const child of referencedBy(node, 'aria-owns')) visit(child, children);
      children.push(generatedText(node, '::after'), gap);
    }
    if (!entry) return;
    entry.children = mergeTexts(children);
    if (entry.children.length === 1 && entry.children[0] === entry.name) entry.children = [];
  };
  /** @type {(AriaNode | string)[]} */
  const top = [];
  visit(root, top);
  return mergeTexts(top);
}

/** @param {Element} element @returns {AriaNode | undefined} */
function ariaNodeOf(element) {
  const role = element.localName === 'iframe' ? 'iframe' : roleOf(element);
  if (!role || isPresentation(role)) return undefined;
  const name = role === 'iframe' ? '' : nameOf(element);
  const states = Object.entries(ARIA_STATES).map(([state, read]) => [state, read(element)]);
  /** @type {Record<string, string>} */
  const properties = {};
  const [url, placeholder] = [element.getAttribute('href'), element.getAttribute('placeholder')];
  if (role === 'link' && url !== null) properties.url = url;
  if (role === 'textbox' && placeholder !== null && placeholder !== name) properties.placeholder = placeholder;
  return { role, name, states: Object.fromEntries(states.filter(([, value]) => value)), properties, children: [] };
}

/** @param {(AriaNode | string)[]} children */
function mergeTexts(children) {
  /** @type {(AriaNode | string)[]} */
  const merged = [];
  for (const child of children) {
    if (typeof child === 'string' && typeof merged.at(-1) === 'string') merged[merged.length - 1] += child;
    else merged.push(child);
  }
  return merged.map(child => (typeof child === 'string' ? squeeze(child) : child)).filter(Boolean);
}
