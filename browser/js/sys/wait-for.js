/**
 * Checks a condition until its value is truthy, and has been the same for `stableMs`.
 * @param {{ check?: () => Promise<unknown>, selector?: string, text?: string, pollMs: number, stableMs: number }} args
 * @param {unknown} _nodes
 * @param {HeldCall} call
 */
async function waitFor({ check, selector, text, pollMs, stableMs }, _nodes, call) {
  const MAX_TEXT = 4000;
  const look =
    check ??
    (() => {
      if (!selector) return document.body?.innerText.includes(text ?? '') && { matched: true };
      const found = /** @type {HTMLElement | null} */ (document.querySelector(selector));
      return found && { matched: true, text: (found.innerText ?? found.textContent).slice(0, MAX_TEXT) };
    });
  if (selector) {
    try {
      document.querySelector(selector);
    } catch {
      return { invalid: true };
    }
  }

  /** @type {(a: any, b: any, depth: number) => boolean} */
  const same = (a, b, depth) => {
    if (!a || !b || typeof a !== 'object' || typeof b !== 'object') return a === b || (a !== a && b !== b);
    if (depth > 200) return false;
    for (const key in { __proto__: null, ...a, ...b }) if (!same(a[key], b[key], depth + 1)) return false;
    return true;
  };
  // A page may hand back one object that it goes on changing.
  /** @type {(value: any, depth: number) => unknown} */
  const snapshot = (value, depth) => {
    if (!value || typeof value !== 'object' || depth > 200) return value;
    if (typeof value.getTime === 'function') return value.getTime();
    const fields = { __proto__: null, ...value };
    for (const key in fields) fields[key] = snapshot(fields[key], depth + 1);
    return fields;
  };

  let wake = () => {};
  let timedOut = false;
  /** @type {(value?: unknown) => void} */
  let giveUp = () => {};
  const over = new Promise(resolve => (giveUp = resolve));
  const deadline = setTimeout(() => {
    timedOut = true;
    giveUp();
  }, call.timeoutMs);
  call.onCancel = giveUp;
  over.then(() => wake());
  const observer = check ? null : new MutationObserver(() => wake());
  observer?.observe(document, { subtree: true, childList: true, attributes: true, characterData: true });

  let value, seen, lastError;
  let stable = false;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  let steadyTimer;
  try {
    while (!call.cancelled && !timedOut) {
      let current;
      try {
        // A check that never settles must not outlast the deadline.
        current = await new Promise((resolve, reject) => {
          wake = () => (timedOut || call.cancelled) && resolve(undefined);
          (async () => look())().then(resolve, reject);
        });
      } catch (/** @type {any} */ error) {
        lastError = `${error?.message ?? error}`;
      }
      if (current) value = current;
      if (current && !stableMs) return { value, stable: false, timedOut: false };
      const shape = current && snapshot(current, 0);
      if (current && same(shape, seen, 0)) {
        if (stable) return { value, stable, timedOut: false };
      } else {
        clearTimeout(steadyTimer);
        stable = false;
        seen = shape;
        if (current) {
          steadyTimer = setTimeout(() => {
            stable = true;
            wake();
          }, stableMs);
        }
      }
      if (timedOut || call.cancelled) break;
      await new Promise(resolve => {
        const poll = setTimeout(resolve, pollMs);
        wake = () => resolve(clearTimeout(poll));
      });
    }
    return { value, stable: false, timedOut: true, lastError };
  } finally {
    clearTimeout(deadline);
    clearTimeout(steadyTimer);
    observer?.disconnect();
  }
}
