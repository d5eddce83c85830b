// Passes elements between this world and the page's as the `relatedTarget` of events whose type only the guest knows.
// Node ids cost two DevTools commands an element; this costs none.

/** Finds the locator's elements and hands them over when the page's world sends `channel`. Gives their number. */
ops.offer = (args, call) => {
  const elements = freshly(() => findAll(args, call));
  const handOver = () => {
    for (const relatedTarget of elements) dispatchEvent(new FocusEvent(`${args.channel}:element`, { relatedTarget }));
  };
  addEventListener(args.channel, handOver, {
    once: true,
    signal: AbortSignal.timeout(Math.min(call.timeoutMs, 30_000)),
  });
  return elements.length;
};

/**
 * Elements that handles name. Without a holder, one that is not in the document would be collected.
 * @type {Map<string, Node>}
 */
const received = new Map();

ops.expectElement = ({ channel }) => {
  /** @param {Event} event */
  const keep = event => received.set(channel, /** @type {Node} */ (/** @type {FocusEvent} */ (event).relatedTarget));
  addEventListener(channel, keep, { once: true });
};

ops.takeElement = ({ channel }) => [received.get(channel) ?? []].flat();
