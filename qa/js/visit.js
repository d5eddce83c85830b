// One address of an audit. A page of the site is loaded in the browser; anything else is only asked whether it is there.

const QUIET_MS = 1500;
const MOST_MESSAGES = 50;

const MOST_SCROLLS = 300;
const SIGN_OUT = [
  '(?:log|sign)[-_ ]?(?:me[-_ ])?(?:out|off)',
  'abmeld(?:en|ung)|ausloggen|(?:se )?d[eé]connect?[a-z]*|d[eé]connexion|cerrar[-_ ]?sesi[oó]n|uitloggen|afmelden',
  'logga[-_ ]?ut|wyloguj|выйти|выход|ログアウト|退出登录|登出|로그아웃',
].join('|');
/** A whole part of the path or value of the query, as in `/user_logout.php`, and unlike `/how-to-log-out-everywhere`. */
const SIGN_OUT_ADDRESS = new RegExp(`(?:^|[/=?&#])(?:[a-z]+[-_.]|do|user|customer)?(?:${SIGN_OUT})(?:$|[/=?&#.;])`, 'i');
/** It may be followed by a name, as in "Sign out (ada)" or "Log out Ada", and not by a sentence. */
const SIGN_OUT_LABEL = new RegExp(`^\\W*?(?:${SIGN_OUT})(?![a-z])\\W*(?:\\S+\\s*){0,2}$`, 'i');
/** What no web page is, by the browser's type of a request and by the name of a file. */
const FILE_TYPES = ['font', 'image', 'manifest', 'media', 'script', 'stylesheet'];
const FILE_NAME = /\.(?:pdf|zip|gz|csv|json|docx?|xlsx?|pptx?|png|jpe?g|gif|svg|webp|mp[34]|txt|xml)$/i;
const FALLBACK = "it is answered with the application's page for unknown addresses";

/** Without its anchor. The route of a single-page application stays. @param {string} url */
const bare = url => url.replace(/#(?![/!]+[^/!]).*/s, '');

/** @param {string} url */
const isOfSite = url => url.startsWith(input.scope);

/** A body is never read past the limit on one, and that there is one is enough. @param {string} url */
async function probe(url) {
  try {
    const head = await sys.fetch({ url, as: 'session', init: { method: 'HEAD' } }).catch(() => undefined);
    return { status: head?.ok ? head.status : (await sys.fetch({ url, as: 'session' })).status };
  } catch (/** @type {any} */ error) {
    if (error.code === 'TOO_LARGE') return { status: 200 };
    if (error.reason === 'redirect-loop') return { reason: error.reason };
    if (error.reason !== 'tls-handshake' && error.reason !== 'certificate') throw error;
    // A browser knows older ciphers, and fetches the certificates that a server leaves out.
    const response = await page.goto(url, { waitUntil: 'commit' });
    return { status: response?.status() ?? 0, reason: 'tls-handshake' };
  }
}

/** The text at `url`, if that is an HTML page. @param {string | URL} url */
async function htmlAt(url) {
  const reply = await sys.fetch({ url: String(url), as: 'session' }).catch(() => undefined);
  return reply?.ok && /^\s*<(?!\?xml|svg)/.test(reply.text) ? reply.text : undefined;
}

/** Whether an address that names a file gets the page that any other would get. @param {string} url */
async function isFallback(url) {
  const [extension] = FILE_NAME.exec(new URL(url).pathname) ?? [];
  const unknown = extension && (await htmlAt(new URL(`no-such-file-${Date.now()}${extension}`, url)));
  return !!unknown && unknown === (await htmlAt(url));
}

/** Brings each picture and frame into view, since many load only then. */
async function loadLazyParts() {
  const hasScrolled = await page.evaluate(async mostScrolls => {
    const parts = document.querySelectorAll('img, iframe, video, [data-src], [data-bg], [data-background]');
    const painted = () => new Promise(done => requestAnimationFrame(() => setTimeout(done)));
    let scrolls = 0;
    for (const part of [...parts, document.body?.lastElementChild]) {
      if (!part) continue;
      const isDeferred = part.matches('[loading=lazy i]');
      if (isDeferred) part.setAttribute('loading', 'eager');
      const isLoaded = part instanceof HTMLImageElement && part.currentSrc.startsWith('http') && !part.dataset.src;
      const { top, left } = part.getBoundingClientRect();
      const isInView = top >= 0 && top < innerHeight && left >= 0 && left < innerWidth;
      if (!isDeferred && (isLoaded || isInView)) continue;
      if (scrolls++ >= mostScrolls) continue;
      part.scrollIntoView({ behavior: 'instant' });
      await painted();
    }
    if (scrolls) await painted();
    return scrolls > 0;
  }, MOST_SCROLLS);
  for (const end = Date.now() + QUIET_MS; hasScrolled && Date.now() < end; ) {
    await sleep(100);
    if (pending.size === 0) break;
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

if (input.isAnchor) return followsFragment();
if (!isOfSite(input.url) && input.url !== input.site) return probe(input.url);

/** @type {Map<string, string>} */
const resources = new Map();
/** The resources that came as HTML, and the requests under way. @type {[Set<string>, Set<unknown>]} */
const [suspects, pending] = [new Set(), new Set()];
/** All that the page asked for, and the pictures among it that came and have a size of their own. @type {Set<string>[]} */
const [requested, bitmaps] = [new Set(), new Set()];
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
page.on('request', request => pending.add(request) && requested.add(request.url()));
page.on('requestfinished', request => pending.delete(request));
page.on('response', response => {
  const request = response.request();
  if (!isResource(request)) return;
  if (response.status() >= 400) return void resources.set(response.url(), `HTTP ${response.status()}`);
  if (response.status() === 200 && !/svg/.test(response.headers()['content-type'] ?? '')) bitmaps.add(response.url());
  const isHtml = response.status() === 200 && /html/.test(response.headers()['content-type'] ?? '');
  const isFile = FILE_TYPES.includes(request.resourceType()) || /\.json$/.test(new URL(response.url()).pathname);
  const isOwn = new URL(response.url()).origin === new URL(input.url).origin;
  if (isHtml && isFile && isOwn) note(suspects, response.url());
});
page.on('requestfailed', request => {
  pending.delete(request);
  const why = request.failure()?.errorText ?? '';
  if (isResource(request) && !/ERR_ABORTED|BLOCKED_BY_CLIENT/.test(why) && !resources.has(request.url()))
    resources.set(request.url(), why);
});

let response;
try {
  response = await page.goto(input.url, { waitUntil: 'domcontentloaded' });
} catch (/** @type {any} */ error) {
  if (error.reason === 'redirect-loop') return { reason: error.reason };
  if (error.code === 'NOT_A_PAGE') return probe(input.url);
  // A browser shows no response that refuses with no page, or that asks for a password.
  const probed = error.code === 'NAVIGATION_FAILED' && !error.reason && (await probe(input.url).catch(() => {}));
  if (probed && (probed.status ?? 0) >= 400) return probed;
  throw error;
}
if (!response || response.status() >= 400) return response ? { status: response.status() } : probe(input.url);
if (!/html/.test(response.headers()['content-type'] ?? 'html') || page.url() === 'about:blank')
  return { status: response.status() };
if (await isFallback(input.url)) return { status: response.status(), broken: FALLBACK };
const hasLoaded = await page.waitForLoadState('load').then(
  () => true,
  () => false,
);
await page.waitForLoadState('networkidle', { timeout: QUIET_MS }).catch(() => {});
await loadLazyParts();

const seen = await page.evaluate(refreshHeader => {
  /** @param {Document | ShadowRoot} root @returns {Element[]} */
  const all = root =>
    [...root.querySelectorAll('*')].flatMap(element => [
      element,
      ...(element.shadowRoot ? all(element.shadowRoot) : []),
    ]);
  const elements = all(document);
  /** @type {[string, string][]} */
  const links = elements
    .filter(element => element.matches('a[*|href], area[href]'))
    .map(link => {
      // Only the element knows the page's encoding, in which a query is sent.
      const resolved = Reflect.get(link, 'href');
      const written = link.getAttribute('href') ?? link.getAttribute('xlink:href') ?? '';
      const href = typeof resolved === 'string' ? resolved : (URL.parse(written, document.baseURI)?.href ?? written);
      return [href, (link.textContent?.trim() || link.ariaLabel || link.getAttribute('title') || '').slice(0, 60)];
    });
  const refreshes = [...document.querySelectorAll('meta[http-equiv=refresh i]')].map(it => it.getAttribute('content'));
  for (const refresh of [...refreshes, refreshHeader]) {
    const [, , target] = /^\s*[\d.]+\s*[;,\s]\s*(?:url\s*=\s*)?(['"]?)(.+?)\1\s*$/i.exec(refresh ?? '') ?? [];
    if (target) links.push([URL.parse(target, document.baseURI)?.href ?? target, '']);
  }
  // The browser loads one candidate of a `srcset` at most, and a video only when it plays.
  const candidates = elements.flatMap(element => [
    ...((element.getAttribute('srcset') ?? '').match(/(?<=^\s*|,\s+|\d[wx],)[^\s,]\S*[^\s,]/g) ?? []),
    ...(element.matches('video[src], audio[src], source[src], track[src]') ? [element.getAttribute('src') ?? ''] : []),
  ]);
  const files = candidates.flatMap(address => URL.parse(address, document.baseURI)?.href ?? []);
  const undecodable = elements.flatMap(image =>
    image instanceof HTMLImageElement && image.complete && !image.naturalWidth ? [image.currentSrc] : [],
  );
  const anchors = elements.flatMap(element => [
    element.getAttribute('id'),
    element.localName === 'a' && element.getAttribute('name'),
  ]);
  const [{ loadEventEnd }] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType('navigation'));
  return {
    url: location.href,
    links,
    files,
    undecodable,
    anchors: [...new Set(anchors)].filter(Boolean),
    loadMs: Math.round(loadEventEnd || performance.now()),
  };
}, response.headers().refresh);
// The address that was typed may lead to the site's real one.
const scope = input.url === input.site && !isOfSite(seen.url) ? new URL('.', seen.url).href : input.scope;
if (!seen.url.startsWith(scope)) return { status: response.status() };

/** @type {Set<string>[]} */
const [links, malformed, signOuts] = [new Set(), new Set(), new Set()];
for (const [href, label] of seen.links) {
  const url = URL.parse(href);
  const isWeb = url?.protocol === 'http:' || url?.protocol === 'https:';
  if (!url || (!isWeb && /^h*t+p+s*:$/.test(url.protocol))) note(malformed, href);
  else if (!isWeb) continue;
  else if (SIGN_OUT_ADDRESS.test(url.pathname + url.search + url.hash)) signOuts.add(bare(href));
  else if (SIGN_OUT_LABEL.test(label) && bare(href) !== bare(seen.url)) signOuts.add(bare(href));
  else links.add(href);
}
for (const link of links) if (signOuts.has(bare(link))) links.delete(link);
for (const url of suspects) if (await htmlAt(url)) resources.set(url, 'it is answered with an HTML page');
for (const url of seen.undecodable)
  if (bitmaps.has(url) && !resources.has(url)) resources.set(url, 'the browser cannot read it as a picture');
for (const url of seen.files) if (/^https?:/.test(url) && !requested.has(url)) links.add(url);

/** @type {[string, string][]} */
const denied = [];
for (const [url, why] of [...resources].slice(0, MOST_MESSAGES)) {
  if (why !== 'net::ERR_SOCKS_CONNECTION_FAILED') continue;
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
await enqueue([...new Set([...links].map(bare))].map(url => ({ url, site: input.site, scope })));
return {
  url: bare(seen.url),
  anchors: seen.anchors,
  loadMs: seen.loadMs,
  links: [...links],
  malformed: [...malformed],
  signOuts: [...signOuts],
  status: response.status(),
  hasLoaded,
  resources: [...resources],
  denied,
  errors: [...errors].filter(isPagesOwn),
  messages: [...messages].filter(isPagesOwn),
};
