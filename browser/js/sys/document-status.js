/** The HTTP status that the document came with, or 0. */
function documentStatus() {
  const [entry] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType('navigation'));
  return entry?.responseStatus ?? 0;
}
