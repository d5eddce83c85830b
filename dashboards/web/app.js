// The dashboard's pages, by the address's fragment.

/** Each page, and the link in the header that stands for it. */
const SECTIONS = /** @type {Record<string, string>} */ ({ jobs: 'runs', live: 'runs', watch: 'runs', monitor: 'monitors' });

/** @param {string} text */
function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** Keeps a view's filter in the address, where Back and a reload find it. @param {Record<string, string>} values */
function rememberQuery(values) {
  const query = String(new URLSearchParams(Object.entries(values).filter(([, value]) => value)));
  history.replaceState(history.state, '', location.hash.split('?')[0] + (query && `?${query}`));
}

/** Goes back to where this entry of the history was scrolled to, as soon as the page is long enough. */
function restorePlace() {
  const [wanted, { signal }] = [history.state?.scrolled ?? 0, leaving];
  scrollTo(0, 0);
  const growth = new ResizeObserver(() => {
    scrollTo(0, wanted);
    if (scrollY >= wanted - 1) growth.disconnect();
  });
  if (wanted) growth.observe(main);
  for (const type of ['wheel', 'pointerdown', 'keydown']) addEventListener(type, () => growth.disconnect(), { signal });
  signal.addEventListener('abort', () => growth.disconnect());
}

/** @param {string} page @param {string[]} names @param {URLSearchParams} query @param {any} server */
function show(page, names, query, server) {
  const [id, second] = names.map(name => name.replace(/[^\w-]/g, ''));
  if (page === 'runs') return id ? showRun(id, query) : showRuns(query, Boolean(server));
  if (page === 'jobs') return showJob(id);
  if (page === 'live') return showLive({ session: +id, tab: +second });
  if (page === 'watch') return showLive({ run: id });
  if (page === 'new' && server) return showAuthor(server.hasModel);
  if (page === 'services' && server) return names[0] ? showService(names[0]) : showServices();
  if (page === 'monitors' && server) return names[0] ? showMonitor(names[0]) : showMonitors();
  if (page === 'monitor' && server) return showMonitorForm(query);
  return showOverview();
}

function route() {
  if (location.hash.startsWith('#key=')) {
    sessionStorage.setItem('key', decoded(location.hash.slice('#key='.length)));
    history.replaceState(null, '', '#/');
  }
  leaveView();
  clearTrouble();
  const [path, query] = location.hash.split('?');
  const [, page = '', ...names] = path.split('/').map(decoded);
  document.title = 'tabwarden';
  main.replaceChildren(trouble);
  poll(async () => {
    const { server } = await overview();
    const served = [['monitors', 'Monitors'], ['services', 'Services'], ['new', 'New script']];
    const links = [['', 'Overview'], ['runs', 'Runs'], ...(server ? served : [])];
    const current = SECTIONS[page] ?? page;
    fill(
      /** @type {Element} */ (document.querySelector('nav')),
      links.map(([name, label]) => h('a', { href: `#/${name}`, 'aria-current': name === current && 'page' }, label)),
    );
    main.replaceChildren(trouble);
    main.focus({ preventScroll: true });
    await show(page, names, new URLSearchParams(query), server);
    restorePlace();
    return false;
  });
}

history.scrollRestoration = 'manual';
addEventListener('click', () => history.replaceState({ scrolled: scrollY }, ''), true);
addEventListener('hashchange', route);
route();
