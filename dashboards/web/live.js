// What a running job's tab shows, a few times a second. When it closes, the view goes on with another of its run.

/** @param {{ run?: string, session?: number, tab?: number }} wanted */
function showLive({ run, session, tab }) {
  const [title, picture, tree] = [h('div.row'), h('img', { alt: 'What the tab shows', hidden: true }), h('div')];
  const address = h('span.clip.dim');
  main.append(
    title,
    h('div.columns.wide-first', h('section.card', address, picture), card('Sessions, guests and tabs', null, tree)),
  );
  let isOpen = false;
  poll(async () => {
    const jpeg = isOpen && (await ask(`dashboard/sessions/${session}/tabs/${tab}`));
    if (jpeg) Object.assign(picture, { src: `data:image/jpeg;base64,${jpeg}`, hidden: false });
  }, 300);
  poll(async () => {
    const { engine } = (await overview()).now;
    /** @type {{ session: number, tab: number, url: string, job?: string }[]} */
    const tabs = engine.sessions.flatMap((/** @type {any} */ { id, tabs }) =>
      tabs.map((/** @type {any} */ { id: tab, url, holder }) => {
        const job = engine.guests.find((/** @type {any} */ guest) => guest.id === holder)?.job;
        return { session: id, tab, url, job };
      }),
    );
    const own = tabs.find(open => open.session === session && open.tab === tab);
    run ??= own?.job?.split('-')[0];
    const isOfRun = (/** @type {typeof own} */ open) => open?.job?.startsWith(`${run}-`);
    const open = isOfRun(own) ? own : (tabs.findLast(isOfRun) ?? own);
    if (open) ({ session, tab } = open);
    isOpen = Boolean(open);
    fill(
      title,
      h('h1', 'Live view'),
      open ? badge('running', 'live') : badge('closed', 'no tab is open'),
      dim([open?.job && [jobLink(open.job), ' of '], run && ['run ', h('a', { href: `#/runs/${run}` }, run)]]),
    );
    if (open || picture.hidden) address.textContent = open?.url ?? 'A picture appears when a job has a tab in Chromium.';
    fill(tree, actorTree(engine));
  }, 500);
}
