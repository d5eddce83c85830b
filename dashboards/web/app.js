// The dashboard's pages, by the address's fragment.

async function route() {
  const [, key] = /^#key=([\w-]+)$/.exec(location.hash) ?? [];
  if (key) {
    sessionStorage.setItem('key', key);
    history.replaceState(null, '', '#/');
  }
  leaveView();
  const [, page = '', ...ids] = location.hash.split('/').map(part => part.replace(/[^\w-]/g, ''));
  trouble.hidden = true;
  document.title = 'tabwarden';
  main.replaceChildren(trouble);
  try {
    const { server } = await overview();
    const links = [['', 'Overview'], ['runs', 'Runs'], ...(server ? [['new', 'New script']] : [])];
    const current = /jobs|older/.test(page) ? 'runs' : page;
    fill(
      /** @type {Element} */ (document.querySelector('nav')),
      links.map(([name, label]) => h('a', { href: `#/${name}`, 'aria-current': name === current && 'page' }, label)),
    );
    main.focus({ preventScroll: true });
    if (page === 'runs' && ids[0]) showRun(ids[0]);
    else if (page === 'runs' || page === 'older') showRuns(ids[0]);
    else if (page === 'jobs') showJob(ids[0]);
    else if (page === 'live') showLive(ids[0], ids[1]);
    else if (page === 'new' && server) showAuthor(server.hasModel);
    else showOverview();
  } catch (error) {
    complain(error);
  }
}

addEventListener('hashchange', route);
route();
