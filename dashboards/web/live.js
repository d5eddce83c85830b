// What a running session's tab shows, a few times a second.

/** @param {string} session @param {string} tab */
function showLive(session, tab) {
  const [state, picture, tree] = [h('span'), h('img', { alt: 'What the tab shows', hidden: true }), h('div')];
  const address = h('span.clip.dim');
  main.append(
    h('div.row', h('h1', `Session ${session}, tab ${tab}`), state),
    h('div.columns.wide-first', h('section.card', address, picture), card('Sessions, guests and tabs', null, tree)),
  );
  poll(async () => {
    const jpeg = await ask(`dashboard/sessions/${session}/tabs/${tab}`);
    if (jpeg) Object.assign(picture, { src: `data:image/jpeg;base64,${jpeg}`, hidden: false });
  }, 300);
  poll(async () => {
    const { engine } = (await overview()).now;
    const open = engine.sessions
      .find((/** @type {any} */ { id }) => id === +session)
      ?.tabs.find((/** @type {any} */ { id }) => id === +tab);
    fill(state, open ? badge('running', 'live') : badge('closed'));
    if (open || picture.hidden)
      address.textContent = open?.url ?? 'This tab has closed. Those that are open are listed beside it.';
    fill(tree, actorTree(engine));
  });
}
