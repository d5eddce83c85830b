/**
 * Lightpanda has no layout, and makes geometry up. While `run` lasts, a read of any ends it with `NEEDS_BROWSER`.
 * @param {(...values: unknown[]) => unknown} run
 */
const withoutGeometry = run => async (/** @type {unknown[]} */ ...values) => {
  const key = Symbol.for('tabwarden geometry');
  /** @type {Set<{ member?: string }> | undefined} */
  let watchers = Reflect.get(globalThis, key);
  if (!watchers) {
    const all = (watchers = new Set());
    Object.defineProperty(globalThis, key, { value: all });
    const sides = ['Width', 'Height', 'Top', 'Left'];
    /** @type {[any, string[]][]} */
    const members = [
      [Element.prototype, ['getBoundingClientRect', 'getClientRects', ...sides.flatMap(side => [`client${side}`, `scroll${side}`])]],
      [HTMLElement.prototype, ['offsetParent', ...sides.map(side => `offset${side}`)]],
      [HTMLImageElement.prototype, ['naturalWidth', 'naturalHeight', 'width', 'height', 'currentSrc']],
      [Document.prototype, ['elementFromPoint', 'elementsFromPoint']],
      [Range.prototype, ['getBoundingClientRect', 'getClientRects']],
      [globalThis, ['getComputedStyle']],
    ];
    for (const [holder, names] of members) {
      for (const name of names) {
        const found = /** @type {any} */ (Object.getOwnPropertyDescriptor(holder, name));
        const part = found?.get ? 'get' : 'value';
        const original = found?.[part];
        if (!original) continue;
        /** @this {unknown} @param {unknown[]} given */
        found[part] = function (...given) {
          for (const watcher of all) watcher.member ??= name;
          return original.apply(this, given);
        };
        Object.defineProperty(holder, name, found);
      }
    }
  }
  /** @type {{ member?: string }} */
  const watcher = {};
  watchers.add(watcher);
  let outcome;
  try {
    outcome = await run(...values);
  } catch (error) {
    if (!watcher.member) throw error;
  } finally {
    watchers.delete(watcher);
  }
  if (watcher.member) throw { needsBrowser: watcher.member };
  return outcome;
};
