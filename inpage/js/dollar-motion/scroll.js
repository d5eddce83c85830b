/** @param {string} [selector] */
function scrollRoot(selector) {
  const element = selector ? required(first(parse(selector)), selector) : document.documentElement;
  const { body, documentElement, scrollingElement } = element.ownerDocument;
  // Whichever of the two a script names, it means the document, unless the body scrolls on its own.
  const isDocument = element === documentElement || (element === body && !scrolls(body, 1));
  return isDocument ? (scrollingElement ?? element) : element;
}

/**
 * @param {Element} element
 * @param {number} times how many times its visible height it must hold
 */
function scrolls(element, times) {
  const holdsMore = element.clientHeight > 0 && element.scrollHeight > times * element.clientHeight;
  return holdsMore && /auto|scroll/.test(getComputedStyle(element).overflowY);
}

ops.scrollBy = ({ selector, pixels }) => {
  const root = scrollRoot(selector);
  const prevY = root.scrollTop;
  root.scrollBy({ top: pixels, behavior: 'instant' });
  return { scrolled: root.scrollTop !== prevY, prevY, newY: root.scrollTop };
};

ops.scrollIntoView = ({ selector }) => {
  required(first(parse(selector)), selector).scrollIntoView({ block: 'start', behavior: 'instant' });
  return { found: true };
};

ops.scrollRoot = ({ selector }) => [scrollRoot(selector)];

ops.tallestScroller = () => {
  const scrollers = all(parse('*')).filter(element => scrolls(element, 1.5));
  return scrollers.sort((a, b) => b.scrollHeight - a.scrollHeight).slice(0, 1);
};

/** Moves by a share of the visible height, and says where the root is, and where a wheel would turn it. */
ops.scrollStep = ({ share }, call) => {
  const root = subject(call);
  if (share) root.scrollBy({ top: Math.ceil(root.clientHeight * share), behavior: 'instant' });
  const isDocument = root === root.ownerDocument.scrollingElement;
  const box = placed(root, isDocument ? new DOMRect(0, 0, root.clientWidth, root.clientHeight) : undefined);
  return { y: root.scrollTop, height: root.scrollHeight, visible: root.clientHeight, point: middle(box) };
};
