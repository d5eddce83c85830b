// Passes elements between this world and the page's as the `relatedTarget` of events whose type only the guest knows.
// Node ids cost two DevTools commands an element; this costs none.

/**
 * Finds the locator's elements and hands them over when the page's world sends `channel`.
 * Gives their number, and the CSS by which that world can find them by itself, if there is such.
 */
ops.offer = (args, call) => {
  const [step, ...more] = args.steps;
  const { elements, css } = freshly(() => {
    const isPlain = step?.native && !more.length && !call.nodes.length && rootsBelow(document).length === 1;
    return { elements: findAll(args, call), css: isPlain ? step.native : undefined };
  });
  if (css) return { count: elements.length, css };
  const handOver = () => {
    for (const relatedTarget of elements) dispatchEvent(new FocusEvent(`${args.channel}:element`, { relatedTarget }));
  };
  addEventListener(args.channel, handOver, {
    once: true,
    signal: AbortSignal.timeout(Math.min(call.timeoutMs, 30_000)),
  });
  return { count: elements.length };
};

/**
 * Elements that handles name. Without a holder, one that is not in the document would be collected. They
 * outlast this library, which may be sent again.
 * @type {Map<string, Node>}
 */
const received = (/** @type {any} */ (globalThis)[Symbol.for('received')] ??= new Map());

ops.expectElement = ({ channel }) => {
  /** @param {Event} event */
  const keep = event => received.set(channel, /** @type {Node} */ (/** @type {FocusEvent} */ (event).relatedTarget));
  addEventListener(channel, keep, { once: true });
};

ops.takeElement = ({ channel }) => [received.get(channel) ?? []].flat();
