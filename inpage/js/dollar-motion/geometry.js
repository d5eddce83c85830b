/** @param {LibraryCall} call */
function subject(call) {
  return /** @type {Element} */ (call.nodes[0]);
}

/**
 * A box of `element`'s document, as it lies in the top viewport, where the mouse moves.
 * @param {Element} element
 * @param {DOMRect} [box]
 */
function placed(element, box = element.getBoundingClientRect()) {
  let { x, y } = box;
  for (let frame = frameOf(element); frame; frame = frameOf(frame)) {
    const outer = frame.getBoundingClientRect();
    const { paddingLeft, paddingTop } = getComputedStyle(frame);
    x += outer.x + frame.clientLeft + parseFloat(paddingLeft);
    y += outer.y + frame.clientTop + parseFloat(paddingTop);
  }
  return new DOMRect(x, y, box.width, box.height);
}

/** @param {Element} element */
function frameOf(element) {
  return element.ownerDocument.defaultView?.frameElement;
}

/**
 * The middle of the part of `box` that is in the viewport, if any is.
 * @param {DOMRect} box
 */
function middle(box) {
  const [left, right] = [Math.max(box.left, 0), Math.min(box.right, innerWidth)];
  const [top, bottom] = [Math.max(box.top, 0), Math.min(box.bottom, innerHeight)];
  return left < right && top < bottom ? { x: (left + right) / 2, y: (top + bottom) / 2 } : undefined;
}
