// HTML drag and drop. A real drag would pass to the window system, which a headless browser lacks, so its events are
// made here once the browser has decided, from real input, that a drag begins.

/** @type {{ source?: EventTarget, dataTransfer: DataTransfer, listening: AbortController } | undefined} */
let drag;

/**
 * @param {EventTarget} target
 * @param {string} type
 * @param {Point} point
 * @returns {boolean} Whether the page let it pass.
 */
const sendDragEvent = (target, type, { x, y }) =>
  target.dispatchEvent(new DragEvent(type, { ...BUBBLING, clientX: x, clientY: y, dataTransfer: drag?.dataTransfer }));

ops.expectDrag = () => {
  drag?.listening.abort();
  const current = (drag = /** @type {NonNullable<typeof drag>} */ ({
    dataTransfer: new DataTransfer(),
    listening: new AbortController(),
  }));
  /** @param {DragEvent} event */
  const takeOver = event => {
    if (!event.isTrusted) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    const [source] = event.composedPath();
    if (!current.source && sendDragEvent(source, 'dragstart', event)) current.source = source;
  };
  addEventListener('dragstart', takeOver, { capture: true, signal: current.listening.signal });
};

/** Ends the drag, if one began, with a drop at `point`. */
ops.endDrag = async ({ point }) => {
  drag?.listening.abort();
  const source = drag?.source;
  if (!source) return;
  const target = point && elementAt(point);
  if (target) {
    sendDragEvent(source, 'drag', point);
    sendDragEvent(target, 'dragenter', point);
    const accepted = !sendDragEvent(target, 'dragover', point);
    await nextFrame();
    sendDragEvent(target, accepted ? 'drop' : 'dragleave', point);
  }
  sendDragEvent(source, 'dragend', point ?? { x: 0, y: 0 });
  drag = undefined;
};
