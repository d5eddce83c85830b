const POLL_MS = 100;
const DISCOVER_AFTER_MS = 500;
const SILENCE_MS = 3000;

/**
 * The page just before the mouse moved.
 * @typedef {object} Before
 * @property {{ x: number, y: number }} point
 * @property {WeakSet<Element>} known
 * @property {WeakMap<Element, string>} named the markup of each visible match of the popover's selector
 * @property {WeakMap<Element, string>} near the text of each element that could pass for a popover
 */

/** @type {WeakMap<Element, Before>} */
const beforeHover = new WeakMap();

/** @param {Element} anchor */
function neighbours(anchor) {
  return [...new Set([document, anchor.ownerDocument])].flatMap(root => [...root.querySelectorAll('*')]);
}

/**
 * @param {Element} anchor
 * @param {string} [popover]
 */
function namedPopovers(anchor, popover) {
  if (!popover) return [];
  const query = parse(popover);
  const beside = query.frames.length ? [] : anchor.ownerDocument.querySelectorAll(query.css);
  return [...beside, ...all(query)].filter(isVisible);
}

/**
 * Those of `elements` that are shown near the pointer and have the size of a popover.
 * @param {Element[]} elements
 * @param {Element} anchor
 * @param {Before['point']} point
 */
function plausible(elements, anchor, point) {
  return elements.flatMap(element => {
    const own = element.getBoundingClientRect();
    const area = own.width * own.height;
    if (own.width < 50 || own.height < 50 || area > (innerWidth * innerHeight) / 2) return [];
    const box = placed(element, own);
    const distance = Math.hypot(box.x + box.width / 2 - point.x, box.y + box.height / 2 - point.y);
    const isShown = distance <= 600 && element.checkVisibility({ opacityProperty: true, visibilityProperty: true });
    return isShown && !element.contains(anchor) ? [{ element, distance, area }] : [];
  });
}

/**
 * @param {Element} anchor
 * @param {Before} before
 */
function discover(anchor, { point, known, near }) {
  const changed = plausible(neighbours(anchor), anchor, point).filter(
    ({ element }) => near.get(element) !== element.textContent,
  );
  const appeared = changed.map(({ element }) => element).filter(element => !near.has(element));
  const outermost = changed.filter(({ element }) => {
    const isPartOf = (/** @type {Element} */ other) => other !== element && other.contains(element);
    return !appeared.some(isPartOf);
  });
  const ranked = outermost.map(({ element, distance, area }) => {
    const { position, zIndex } = getComputedStyle(element);
    const floats = position === 'absolute' || position === 'fixed';
    return { element, rank: [+!known.has(element), +floats, Number(zIndex) || 0, -distance, area] };
  });
  ranked.sort((a, b) => b.rank.map((value, at) => value - a.rank[at]).find(Boolean) ?? 0);
  return ranked[0]?.element;
}

/** Centres the anchor and notes what is there already. `point` is where the mouse must go. */
ops.aim = ({ popover }, call) => {
  const anchor = subject(call);
  if (popover) parse(popover);
  anchor.scrollIntoView({ block: 'center', inline: 'center', behavior: 'instant' });
  // The middle of a link that wraps may lie between its lines.
  const point = [...anchor.getClientRects()].map(box => middle(placed(anchor, box))).find(Boolean);
  if (point) {
    const elements = neighbours(anchor);
    beforeHover.set(anchor, {
      point,
      known: new WeakSet(elements),
      named: new WeakMap(namedPopovers(anchor, popover).map(element => [element, element.outerHTML])),
      near: new WeakMap(plausible(elements, anchor, point).map(({ element }) => [element, element.textContent])),
    });
  }
  return { point, href: anchor.getAttribute('href') ?? '', text: read(anchor)?.slice(0, 120) };
};

/** Waits for a popover that was not there at `aim`, and has stopped changing. */
ops.popover = async ({ popover, waitMs }, call) => {
  const anchor = subject(call);
  const before = /** @type {Before} */ (beforeHover.get(anchor));
  const start = performance.now();
  let previous;
  let hasSignal = false;
  while (!call.signal.aborted) {
    const elapsed = performance.now() - start;
    const shown = namedPopovers(anchor, popover);
    const named = shown.find(
      one => (one.childElementCount || one.textContent.trim().length >= 20) && before.named.get(one) !== one.outerHTML,
    );
    const html = (named ?? (elapsed >= DISCOVER_AFTER_MS ? discover(anchor, before) : undefined))?.outerHTML;
    if (html && html === previous) return { html, discovered: !named };
    previous = html;
    hasSignal ||= !!html || shown.length > 0 || neighbours(anchor).some(element => !before.known.has(element));
    if (elapsed >= SILENCE_MS && !hasSignal) return { reason: 'no_hover_signal_early_exit' };
    if (elapsed >= waitMs) break;
    await new Promise(resolve => setTimeout(resolve, POLL_MS));
  }
  return { reason: 'popover_timeout' };
};
