// One monitor: its state, its turns, and what has changed.

const PAGE_OF_CHANGES = 50;
const LISTED_TURNS = 10;

/** @param {unknown} value */
const textOf = value => (value == null ? '' : typeof value === 'object' ? JSON.stringify(value) : String(value));

/** @param {any[]} changes @param {string[]} watched @param {Child} ifEmpty */
function changesTable(changes, watched, ifEmpty) {
  /** @param {any} entry */
  function row({ at, change, key, before, after }) {
    const all = Object.keys({ ...before, ...after }).filter(name => !(name in key));
    const differing = all.filter(name => textOf(before?.[name]) !== textOf(after?.[name]));
    const named = differing.filter(name => change === 'changed' && watched.includes(name.replace(/^result\./, '')));
    /** @param {any} side @param {string} tag */
    const values = (side, tag) =>
      side && (named.length ? named : differing).slice(0, 12).map(name => h('div.wrap.value', dim(`${name} `), h(tag, textOf(side[name]).slice(0, 500) || '(nothing)')));
    return [when(at), badge(change), cellOf(Object.values(key).map(textOf).join(' · ')), values(before, 'del'), values(after, 'ins')];
  }
  return table(['When', 'Change', 'Row', 'Before', 'After'], changes.map(row), ifEmpty);
}

/** A bar for each turn, as high as it was long. @param {any[]} turns The newest first. */
function durations(turns) {
  const ended = turns.filter(turn => turn.endedAt).toReversed();
  if (!ended.length) return h('p.dim', 'No turn has ended yet.');
  const top = roundedUp(Math.max(1, ...ended.map(lengthOf)));
  /** @param {any} turn */
  const bar = turn =>
    h(`i.tone.${resultOf(turn)}`, {
      style: `height:${(100 * lengthOf(turn)) / top}%`,
      title: `${dated(turn.startedAt)}: ${lasting(lengthOf(turn))}`,
    });
  return h(
    'div.chart',
    h('div.y', [top, top / 2, 0].map(ms => h('span', ms ? lasting(ms) : 0))),
    h('div.bars', { role: 'img', 'aria-label': `The time of each turn, up to ${lasting(top)}` }, ended.map(bar)),
    h('div.x', { style: `--bars:${ended.length}` }, h('span', dated(ended[0].startedAt)), h('span', 'latest')),
  );
}

/** Only the hosts, since the rest of a webhook's address is its secret. @param {string[]} addresses */
const receiversOf = addresses =>
  [...Map.groupBy(addresses, address => URL.parse(address)?.host)]
    .map(([host, { length }]) => (length > 1 ? `${length} webhooks on ${host}` : host))
    .join(', ');

/** One for each site and error, however many webhooks it has. @param {{ origin: string, notices: number, error: string | null }[]} undelivered */
const refusalsOf = undelivered =>
  [...Map.groupBy(undelivered.filter(({ error }) => error), ({ origin, error }) => `${origin} ${error}`).values()].map(same => {
    const [[{ origin, error }], notices] = [same, same.reduce((sum, { notices }) => sum + notices, 0)];
    return h('div.notice', `${origin} has not taken ${several(notices, 'notice')}${same.length > 1 ? ` for ${same.length} webhooks` : ''}: ${error}`);
  });

/** @param {any} monitor */
function settingsOf({ definition, schedule, kind, fromSettings }) {
  const { service, check, url, sitemap, inputs, key, watch, notify } = definition;
  const listed = (/** @type {unknown} */ names) => [names ?? []].flat().join(', ');
  const entries = [
    ['Runs', service ? h('a', { href: pageAt('services', service) }, service) : check ? `a check of ${check}` : kind === 'specs' ? 'specs' : 'a script'],
    ['On', sitemap ?? (Array.isArray(inputs) ? several(inputs.length, 'input') : (inputs ?? url))],
    ['Schedule', schedule],
    ['Key', listed(key)],
    ['Watches', listed(watch)],
    ['Notifies', receiversOf([notify ?? []].flat()) || 'nobody'],
    ['Set in', fromSettings && 'the server’s settings file'],
  ];
  return h('dl.fields', entries.map(([name, value]) => value && [h('dt.dim', name), h('dd', value)]));
}

/** @param {string} name */
function showMonitor(name) {
  const path = `api/v1/monitors/${encodeURIComponent(name)}`;
  const [state, alerts, numbers, chart, changes, turns, settings] = [h('span'), h('div.stack'), h('div'), h('div'), h('div.stack'), h('div.stack'), h('div')];
  /** The change after which each page starts. @type {number[]} */
  const pages = [];
  let mostTurns = LISTED_TURNS;
  /** @param {boolean} paused */
  const setPaused = paused => ask(path, { paused }, { method: 'PUT' }).then(update);
  async function remove() {
    if (!confirm(`Delete the monitor ${name}, with its history and its runs?`)) return;
    await ask(path, undefined, { method: 'DELETE' });
    location.hash = '#/monitors';
  }
  const [pause, resume] = [action('Pause', () => setPaused(true)), action('Resume', () => setPaused(false))];
  const editing = [linkButton(`#/monitor?${new URLSearchParams({ edit: name })}`, 'Edit'), action('Delete', remove)];
  for (const control of [pause, resume, ...editing]) control.hidden = true;
  /** @param {string} label @param {() => unknown} change @param {unknown} [key] */
  const more = (label, change, key) => h('button', { 'data-to': key, onclick: () => (change(), update().catch(complain)) }, label);

  /** @param {any} turn */
  const turnRow = turn => [
    turn.runId ? h('a', { href: `#/runs/${turn.runId}` }, dated(turn.startedAt)) : dated(turn.startedAt),
    badge(resultOf(turn)),
    lasting(lengthOf(turn)),
    turn.error ? clipped(newsOf(turn), '.bad') : newsOf(turn),
  ];

  async function update() {
    const before = pages.length ? `&before=${pages.at(-1)}` : '';
    const [monitor, seen] = await Promise.all([ask(path), ask(`${path}/changes?limit=${PAGE_OF_CHANGES}${before}`)]);
    const { definition, error, undelivered, nextAt } = monitor;
    const ended = monitor.turns.filter((/** @type {any} */ turn) => turn.endedAt);
    const lengths = ended.map(lengthOf).sort((/** @type {number} */ a, /** @type {number} */ b) => a - b);
    [pause.hidden, resume.hidden] = [monitor.state === 'paused', monitor.state !== 'paused'];
    editing.forEach(control => (control.hidden = monitor.fromSettings));
    fill(state, stateOf(monitor));
    fill(
      alerts,
      error && h('div.notice', h('b', 'Its last turn failed. '), inFormWords(error), ' ', ended[0]?.runId && h('a', { href: `#/runs/${ended[0].runId}` }, 'Open the run')),
      refusalsOf(undelivered),
    );
    fill(
      numbers,
      figures([
        ['Last good turn', when(monitor.lastSuccessAt)],
        ['Next turn', monitor.turns.length > ended.length ? 'running' : when(nextAt && Math.max(nextAt, Date.now()))],
        ['Good turns', count(ended.filter((/** @type {any} */ turn) => !turn.error).length), `of the last ${ended.length}`],
        ['Median time', lasting(lengths[lengths.length >> 1])],
      ]),
    );
    fill(chart, durations(monitor.turns));
    const compares = definition.key?.length || definition.watch?.length;
    const unchanged = monitor.lastSuccessAt ? 'Nothing has changed since its first good turn.' : 'It has had no good turn yet, so there is nothing to compare.';
    const none = compares ? unchanged : 'It compares no rows, and only tells whether its turns fail.';
    const oldest = seen.changes.at(-1)?.id;
    const paging = [pages.length > 0 && more('Newer', () => pages.pop()), seen.changes.length === PAGE_OF_CHANGES && more('Older', () => pages.push(oldest), oldest)];
    fill(changes, changesTable(seen.changes, [definition.watch ?? []].flat(), none), paging.some(Boolean) && h('div.row', paging));
    fill(
      turns,
      table(['Started', 'Result', 'Took', 'News'], monitor.turns.slice(0, mostTurns).map(turnRow), 'It has had none yet.'),
      monitor.turns.length > mostTurns && h('div.row', more('Show more', () => (mostTurns = Infinity))),
    );
    fill(settings, settingsOf(monitor));
  }
  const keys = [['passed', 'no change'], ['changed', 'changed'], ['failed', 'failed']].map(([tone, label]) => h(`span.key.tone.${tone}`, label));
  main.append(
    heading(name, state, action('Run now', () => ask(`${path}/run`, {})), pause, resume, editing),
    alerts,
    numbers,
    card('Changes', null, changes),
    card('Time of each turn', keys, chart),
    h('div.columns.wide-first', card('Turns', null, turns), card('Settings', null, settings)),
  );
  poll(update);
}
