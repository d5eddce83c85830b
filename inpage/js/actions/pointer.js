// Where the pointer must go to reach an element, and the guard that stops the input if it would reach another.

/** @typedef {{ x: number, y: number }} Point */

/** @type {ScrollLogicalPosition[]} */
const ALIGNMENTS = ['center', 'end', 'start'];

/** @param {Element} element @param {ScrollLogicalPosition} block */
const scrollToElement = (element, block) =>
  boxHolderOf(element).scrollIntoView({ block, inline: block === 'center' ? 'nearest' : block, behavior: 'instant' });

/**
 * `display: contents` has no box of its own.
 * @param {Element} element
 * @returns {Element}
 */
function boxHolderOf(element) {
  if (element.getClientRects().length) return element;
  const child = childElementsOf(element).find(isVisible);
  return child ? boxHolderOf(child) : (parentOf(element) ?? element);
}

/** @param {Point} point */
const isInViewport = ({ x, y }) => x >= 0 && y >= 0 && x < innerWidth && y < innerHeight;

/**
 * The middle of each of an element's boxes, or `position` in its padding box.
 * @param {Element} element
 * @param {Point} [position]
 */
function pointsOf(element, position) {
  if (position) {
    const { left, top } = element.getBoundingClientRect();
    return [{ x: left + element.clientLeft + position.x, y: top + element.clientTop + position.y }].filter(
      isInViewport,
    );
  }
  const range = document.createRange();
  range.selectNodeContents(element);
  const boxes = element.getClientRects();
  return [...(boxes.length ? boxes : range.getClientRects())].slice(0, 20).flatMap(box => {
    const [left, right] = [Math.max(box.left, 0), Math.min(box.right, innerWidth)];
    const [top, bottom] = [Math.max(box.top, 0), Math.min(box.bottom, innerHeight)];
    return right > left && (right - left) * (bottom - top) > 0.99
      ? [{ x: (left + right) / 2, y: (top + bottom) / 2 }]
      : [];
  });
}

/** @param {Point} point */
function elementAt({ x, y }) {
  let element = document.elementFromPoint(x, y);
  while (element?.shadowRoot) {
    const inner = element.shadowRoot.elementFromPoint(x, y);
    if (!inner || inner === element || inner.getRootNode() !== element.shadowRoot) break;
    element = inner;
  }
  return element;
}

/**
 * Whether input on `hit` reaches `target`.
 * @param {Element | null} hit
 * @param {Element} target
 */
function reaches(hit, target) {
  for (let element = hit; element; element = renderedParentOf(element)) if (element === target) return true;
  // Text that is slotted into the target reports its own parent, the host.
  return (
    !!hit?.shadowRoot &&
    [...target.querySelectorAll('slot')].some(slot =>
      slot.assignedNodes().some(node => node instanceof Text && node.parentNode === hit),
    )
  );
}

/** @param {Element | null} hit @param {Element} target */
function inTheWay(hit, target) {
  if (!hit) return new NotYet(`to be in view: ${preview(target)} is outside of the viewport`);
  let cover = hit;
  for (let at = parentOf(hit); at && !reaches(target, at); at = parentOf(at)) cover = at;
  const within = cover === hit ? '' : ` in ${preview(cover)}`;
  return new NotYet(`to be under the pointer: ${preview(hit)}${within} intercepts pointer events`);
}

/**
 * A point that reaches `target`, after scrolling if there is none as things stand.
 * @param {Element} target
 * @param {() => Point[]} points
 * @param {((block: ScrollLogicalPosition) => void)} scroll
 * @param {boolean} [force]
 */
function aim(target, points, scroll, force) {
  /** @type {Element | null} */
  let obstacle = null;
  for (const block of [undefined, ...ALIGNMENTS]) {
    if (block) scroll(block);
    const candidates = points();
    const point = candidates.find(at => reaches(elementAt(at), target)) ?? (force && block ? candidates[0] : undefined);
    if (point) return { point, scrolled: !!block };
    obstacle ??= candidates[0] ? elementAt(candidates[0]) : null;
  }
  return inTheWay(obstacle, target);
}

const PRESS_EVENTS = [
  'pointerdown',
  'mousedown',
  'pointerup',
  'mouseup',
  'click',
  'auxclick',
  'dblclick',
  'contextmenu',
];

/**
 * @typedef {{ target: Element, types: string[], deadline: number, verdict?: true | NotYet, release: () => void }} Guard
 */

/** @type {Map<number, Guard>} */
const guards = new Map();

/**
 * The first event decides: input that misses its target, or comes after its deadline, is kept from the page.
 * @param {Event} event
 */
function judge(event) {
  if (!event.isTrusted) return;
  const concerned = [...guards.values()].filter(({ types }) => types.includes(event.type));
  const path = event.composedPath();
  const open = concerned.filter(({ verdict }) => !verdict);
  const reached = open.find(({ target, deadline }) => path.includes(target) && performance.now() <= deadline);
  if (reached) reached.verdict = true;
  if (!concerned.length || concerned.some(({ verdict }) => verdict === true)) return;
  for (const guard of open) guard.verdict = inTheWay(/** @type {Element} */ (path[0]), guard.target);
  event.preventDefault();
  event.stopImmediatePropagation();
}

/**
 * @param {{ guard?: number, hover?: boolean }} args
 * @param {Element} target
 * @param {number} deadline
 */
function setGuard({ guard: id, hover }, target, deadline) {
  if (!id) return;
  guards.get(id)?.release();
  const types = hover ? ['mousemove'] : PRESS_EVENTS;
  const listening = new AbortController();
  for (const type of types) addEventListener(type, event => judge(event), { capture: true, signal: listening.signal });
  const release = () => {
    clearTimeout(timer);
    listening.abort();
    guards.delete(id);
  };
  // The guest releases it. If the guest is gone, the page must not stay guarded.
  const timer = setTimeout(release, Math.min(deadline - performance.now() + 1000, 5000));
  guards.set(id, { target, types, deadline, release });
}

/** Gives why the guarded input was stopped, if it was. */
ops.releaseGuard = ({ guard: id }) => {
  const guard = guards.get(id);
  guard?.release();
  return guard?.verdict instanceof NotYet ? guard.verdict.reason : null;
};

/** Waits until the pointer can reach the element, and gives the point; or null if it is `checked` as wanted already. */
ops.aim = (args, call) => {
  const deadline = performance.now() + call.timeoutMs;
  const { force, position, checked } = args;
  return until(call, async () => {
    const found = findReady(args, call);
    if (checked !== undefined && found instanceof Element) {
      if (READS.checked(found, '') === checked) return null;
      if (!checked && controlOf(found).matches('[type=radio]')) {
        throw fault('BAD_INPUT', 'Cannot uncheck radio button\nA radio button cannot be unchecked; check another one of its group');
      }
    }
    const element = findReady(args, call, force ? ['visible'] : args.states);
    if (force && found instanceof Element && element instanceof NotYet) throw fault('SYS_FAILED', `Element is not visible\nA forced action does not wait for ${preview(found)}.`);
    if (element instanceof NotYet) return element;
    const target = element.matches('input,textarea,select')
      ? element
      : (element.closest('button,[role=button],a,[role=link]') ?? element);
    const locate = () =>
      aim(
        target,
        () => pointsOf(element, position),
        block => scrollToPoint(element, position, block),
        force,
      );
    // In a frame, the element may be in view while the frame is not.
    if (window !== top)
      boxHolderOf(element).scrollIntoView({ block: 'nearest', inline: 'nearest', behavior: 'instant' });
    let aimed = locate();
    if (!force) {
      if (!(await holdsStill(element, aimed instanceof NotYet || aimed.scrolled))) return moving(element);
      if (aimed instanceof NotYet) return aimed;
      const again = freshly(() => findReady(args, call, args.states));
      if (again !== element) return again instanceof NotYet ? again : moving(element);
      const hit = elementAt(aimed.point);
      if (!reaches(hit, target)) aimed = inTheWay(hit, target);
    }
    if (aimed instanceof NotYet && force) throw fault('SYS_FAILED', `Element is outside of the viewport\nA forced action does not wait for ${preview(element)}.`);
    if (aimed instanceof NotYet) return aimed;
    setGuard(args, target, deadline);
    if (checked !== undefined) aimedControl = controlOf(element);
    return aimed.point;
  });
};

/**
 * The checkbox that was last aimed at.
 * @type {Element | undefined}
 */
let aimedControl;

/** Null if the page has replaced it since. */
ops.isAimedChecked = () => (aimedControl?.isConnected ? READS.checked(aimedControl, '') : null);

/**
 * @param {Element} element
 * @param {Point | undefined} position
 * @param {ScrollLogicalPosition} block
 */
function scrollToPoint(element, position, block) {
  scrollToElement(element, block);
  if (!position || pointsOf(element, position).length) return;
  const { left, top } = element.getBoundingClientRect();
  scrollBy({ left: left + position.x - innerWidth / 2, top: top + position.y - innerHeight / 2, behavior: 'instant' });
}

/**
 * Where a frame's viewport starts in this one, and how it is scaled.
 * @param {HTMLElement} owner
 */
function placementOf(owner) {
  const box = owner.getBoundingClientRect();
  const style = getComputedStyle(owner);
  const scale = owner.offsetWidth && Math.abs(box.width - owner.offsetWidth) >= 1 ? box.width / owner.offsetWidth : 1;
  const x = box.left + (owner.clientLeft + parseFloat(style.paddingLeft)) * scale;
  return { x, y: box.top + (owner.clientTop + parseFloat(style.paddingTop)) * scale, scale };
}

/**
 * Where a point of a frame's viewport is in this one. Turning a box keeps its middle in the middle of its bounds.
 * @param {HTMLElement} owner
 * @param {Point} point
 */
function pointOutside(owner, point) {
  let turn = new DOMMatrix();
  for (let at = /** @type {Element | null} */ (owner); at; at = renderedParentOf(at)) {
    const { transform, rotate } = getComputedStyle(at);
    turn = new DOMMatrix(transform).preMultiplySelf(new DOMMatrix().rotateSelf(parseFloat(rotate) || 0)).multiplySelf(turn);
  }
  const { x, y, scale } = placementOf(owner);
  if (!turn.b && !turn.c && turn.a === turn.d && turn.a > 0) return { x: x + point.x * scale, y: y + point.y * scale };
  const [box, style] = [owner.getBoundingClientRect(), getComputedStyle(owner)];
  const across = owner.clientLeft + parseFloat(style.paddingLeft) + point.x - owner.offsetWidth / 2;
  const down = owner.clientTop + parseFloat(style.paddingTop) + point.y - owner.offsetHeight / 2;
  return { x: box.x + box.width / 2 + turn.a * across + turn.c * down, y: box.y + box.height / 2 + turn.b * across + turn.d * down };
}

ops.framePlacement = (_, call) => placementOf(/** @type {HTMLElement} */ (call.nodes[0]));

/** Carries a point of a frame into this document, which holds it. Gives `point`, or the `reason` why it is no use. */
ops.aimAtFrame = async (args, call) => {
  const deadline = performance.now() + call.timeoutMs;
  const owner = /** @type {HTMLElement} */ (call.nodes[0]);
  const offset = () => {
    const [{ x, y }, box] = [pointOutside(owner, args.point), owner.getBoundingClientRect()];
    return { x: x - box.left - owner.clientLeft, y: y - box.top - owner.clientTop };
  };
  const aimed = aim(
    owner,
    () => pointsOf(owner, offset()),
    block => scrollToPoint(owner, offset(), block),
    args.force,
  );
  if (aimed instanceof NotYet) return { reason: aimed.reason };
  // The browser routes input by what it last drew, so the frame's place must have been drawn.
  if (!(await holdsStill(owner, true)) && !args.force) return { reason: moving(owner).reason };
  setGuard(args, owner, deadline);
  return { point: aimed.point };
};

/** Scrolls to the element unless all of it shows, and gives its box. */
ops.reveal = (args, call) =>
  until(call, async () => {
    const element = findReady(args, call, args.states ?? ['attached']);
    if (element instanceof NotYet) return element;
    if (!element.checkVisibility() && !isVisible(element))
      return new NotYet(`to be visible: ${preview(element)} is not visible`);
    if ((await visibleShareOf(element)) < 1) scrollToElement(element, 'center');
    return (await holdsStill(element, false)) ? READS.box(boxHolderOf(element), '') : moving(element);
  });
