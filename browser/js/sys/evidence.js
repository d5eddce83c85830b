const MOST_CHARACTERS = 500_000;
const MOST_REQUESTS = 250;

/** The document's HTML and requests, for the trace of a job that failed. */
function evidence() {
  // A copy in a document of its own loads nothing and runs nothing.
  const root =
    document.documentElement && document.implementation.createHTMLDocument().importNode(document.documentElement, true);
  // Some frameworks mirror what is typed into the attribute, and a page can show a password as text.
  for (const field of root?.querySelectorAll('input[value]') ?? []) {
    if (!/^(button|submit|reset|checkbox|radio)$/i.test(field.getAttribute('type') ?? ''))
      field.removeAttribute('value');
  }
  const html = root?.outerHTML ?? '';
  const entries = /** @type {PerformanceResourceTiming[]} */ (
    ['navigation', 'resource'].flatMap(type => performance.getEntriesByType(type))
  );
  const requests = entries.slice(0, MOST_REQUESTS).map(entry => ({
    url: entry.name.slice(0, 2000),
    kind: entry.initiatorType,
    status: entry.responseStatus ?? 0,
    durationMs: Math.round(entry.duration),
  }));
  return { html: html.slice(0, MOST_CHARACTERS).toWellFormed(), requests };
}
