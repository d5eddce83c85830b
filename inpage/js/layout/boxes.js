// What needs a page to have been laid out.

/** @param {Element} element */
const rectOf = element => element.getBoundingClientRect();

/**
 * Whether a node that is rendered has a width and a height.
 * @param {Element | Text} node
 */
function hasArea(node) {
  const range = node instanceof Text ? document.createRange() : undefined;
  range?.selectNode(node);
  const { width, height } = (range ?? /** @type {Element} */ (node)).getBoundingClientRect();
  return width > 0 && height > 0;
}

/**
 * Whether it has a width or a height.
 * @param {Element} element
 */
function hasExtent(element) {
  const { width, height } = rectOf(element);
  return width + height > 0;
}

/** @param {Element} element @returns {Promise<number>} */
const visibleShareOf = element =>
  new Promise(resolve => {
    /** @param {number} ratio */
    const finish = ratio => {
      clearTimeout(timer);
      observer.disconnect();
      resolve(ratio);
    };
    const observer = new IntersectionObserver(([entry]) => finish(entry.intersectionRatio));
    observer.observe(element);
    // A frame that is out of sight reports nothing.
    const timer = setTimeout(finish, 1000, 0);
  });

/** @param {Element} element @param {string} name */
const styleOf = (element, name) => getComputedStyle(element).getPropertyValue(name);

/**
 * A browser decides by itself whether an element takes text.
 * @type {(element: Element) => void}
 */
const checkTypeable = () => {};
