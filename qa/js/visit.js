// One address of an audit. A page of the site is loaded in the browser; anything else is only asked whether it is there.

const QUIET_MS = 1500;
const MOST_MESSAGES = 50;

/** @param {string} url */
const bare = url => url.split('#')[0];

/** @param {string} url */
const isOfSite = url => url.startsWith(input.scope);

/** A body is never read past the limit on one, and that there is one is enough. @param {string} url */
async function probe(url) {
  try {
    const head = await sys.fetch({ url, as: 'session', init: { method: 'HEAD' } }).catch(() => undefined);
    return { status: head?.ok ? head.status : (await sys.fetch({ url, as: 'session' })).status };
  } catch (/** @type {any} */ error) {
    if (error.code === 'TOO_LARGE') return { status: 200 };
    throw error;
  }
}

/** Whether the page makes something of a fragment that names none of its elements. */
async function followsFragment() {
  await page.goto(input.url);
  await page.waitForLoadState('networkidle', { timeout: QUIET_MS }).catch(() => {});
  const asked = new URL(input.url).href;
  return {
    isFollowed: await page.evaluate(
      url => location.href !== url || scrollY > 0 || !!document.querySelector(':target'),
      asked,
    ),
  };
}

if (input.url.includes('#')) return followsFragment();
if (!isOfSite(input.url) && input.url !== input.site) return probe(input.url);

/** @type {Map<string, string>} */
const resources = new Map();
/** @type {[Set<string>, Set<string>]} */
const [errors, messages] = [new Set(), new Set()];
/** @param {Set<string>} set @param {string} text */
const note = (set, text) => set.size < MOST_MESSAGES && set.add(text.slice(0, 1000));
/** @param {any} request */
const isResource = request =>
  !(request.isNavigationRequest() && request.frame() === page.mainFrame()) && /^https?:/.test(request.url());

page.on('pageerror', error => note(errors, error.name === 'Error' ? error.message : `${error.name}: ${error.message}`));
// The browser logs each resource that it could not load, and those are reported as what they are.
page.on(
  'console',
  message =>
    message.type() === 'error' &&
    !message.text().startsWith('Failed to load resource') &&
    note(messages, message.text()),
);
page.on(
  'response',
  response =>
    response.status() >= 400 &&
    isResource(response.request()) &&
    resources.set(response.url(), `HTTP ${response.status()}`),
);
page.on('requestfailed', request => {
  const why = request.failure()?.errorText ?? '';
  if (isResource(request) && !/ERR_ABORTED|BLOCKED_BY_CLIENT/.test(why) && !resources.has(request.url()))
    resources.set(request.url(), why);
});

const response = await page.goto(input.url, { waitUntil: 'domcontentloaded' }).catch(error => {
  // The site has led elsewhere, or has refused with no page.
  if (/HTTP_RESPONSE_CODE_FAILURE|INVALID_AUTH/.test(error.message)) return null;
  throw error;
});
if (!response || response.status() >= 400) return response ? { status: response.status() } : probe(input.url);
if (!/html/.test(response.headers()['content-type'] ?? 'html') || page.url() === 'about:blank')
  return { status: response.status() };
const hasLoaded = await page.waitForLoadState('load').then(
  () => true,
  () => false,
);
await page.waitForLoadState('networkidle', { timeout: QUIET_MS }).catch(() => {});

const seen = await page.evaluate(() => {
  /** @param {Document | ShadowRoot} root @returns {Element[]} */
  const all = root =>
    [...root.querySelectorAll('*')].flatMap(element => [
      element,
      ...(element.shadowRoot ? all(element.shadowRoot) : []),
    ]);
  const elements = all(document);
  const links = elements
    .filter(element => element.matches('a[href], area[href]'))
    .map(link => URL.parse(link.getAttribute('href') ?? '', document.baseURI)?.href ?? '');
  const anchors = elements.flatMap(element => [
    element.getAttribute('id'),
    element.localName === 'a' && element.getAttribute('name'),
  ]);
  const [{ loadEventEnd }] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType('navigation'));
  return {
    url: location.href,
    links: [...new Set(links)].filter(link => /^https?:/.test(link)),
    anchors: [...new Set(anchors)].filter(Boolean),
    loadMs: Math.round(loadEventEnd || performance.now()),
  };
});
// The address that was typed may lead to the site's real one.
const scope = input.url === input.site && !isOfSite(seen.url) ? new URL('.', seen.url).href : input.scope;
if (!seen.url.startsWith(scope)) return { status: response.status() };

/** @type {[string, string][]} */
const denied = [];
for (const [url, why] of [...resources].slice(0, MOST_MESSAGES)) {
  if (!why.includes('SOCKS')) continue;
  // The browser knows only that the guard did not connect.
  const error = await sys.fetch({ url, init: { method: 'HEAD' }, timeoutMs: 5000 }).then(
    () => undefined,
    error => error,
  );
  if (error?.code === 'NET_DENIED' && resources.delete(url)) denied.push([url, error.message]);
  else if (error) resources.set(url, error.message);
}
// A fetch that the guard refused is no fault of the page's. One that failed by itself is among the resources.
/** @param {string} text */
const isPagesOwn = text => denied.length === 0 || !text.includes('Failed to fetch');
await enqueue([...new Set(seen.links.map(bare))].map(url => ({ url, site: input.site, scope })));
return {
  ...seen,
  url: bare(seen.url),
  status: response.status(),
  hasLoaded,
  resources: [...resources],
  denied,
  errors: [...errors].filter(isPagesOwn),
  messages: [...messages].filter(isPagesOwn),
};
