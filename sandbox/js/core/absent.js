// The page's globals are absent, so that packages can tell where they run. Their errors say what to use instead.

const IN_PAGE = 'use it inside page.evaluate(() => …) or sys.eval({ code })';

const ADVICE = new Map(
  Object.entries({
    chrome: 'use sys.tabs and sys.cdp',
    window: IN_PAGE,
    document: `${IN_PAGE}, or use page.locator() or DOMParser`,
    self: 'use globalThis',
    frames: 'use page.frames() or sys.tabs.frames()',
    parent: IN_PAGE,
    top: IN_PAGE,
    indexedDB: IN_PAGE,
    localStorage: IN_PAGE,
    sessionStorage: IN_PAGE,
    XMLHttpRequest: 'use fetch(url) or sys.fetch({ url })',
    caches: IN_PAGE,
    cookieStore: 'use context.cookies()',
    navigator: IN_PAGE,
    location: 'use input.url, page.url() or page.goto(url)',
  }),
);

/** @param {string} message that of a ReferenceError */
export function advised(message) {
  const advice = ADVICE.get(/^(\w+) is not defined$/.exec(message)?.[1] ?? '');
  return advice ? `${message}: a script runs outside the page; ${advice}` : message;
}
