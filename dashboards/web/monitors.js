// The list of monitors.

const PAGE_OF_MONITORS = 200;

/** One that has not ended a turn yet is not known to be up. @param {any} monitor */
const stateOf = ({ state, lastSuccessAt }) => badge(state === 'up' && !lastSuccessAt ? 'new' : state);

/** @param {any} turn */
const resultOf = ({ endedAt, error, changes }) => (!endedAt ? 'running' : error ? 'failed' : changes ? 'changed' : 'passed');

/** A turn's error, with the setting that it names as the form labels it. @param {string} error */
const inFormWords = error => error.replace(/\bset allowEmpty$/, `tick “${FIELD_LABELS.allowEmpty}” (allowEmpty)`);

/** @param {{ error: string | null, changes: number }} turn */
const newsOf = ({ error, changes }) => (error ? inFormWords(error) : changes ? several(changes, 'change') : '');

/** @param {any} turn */
const lengthOf = ({ startedAt, endedAt }) => endedAt && endedAt - startedAt;

/** @param {any[]} turns The newest first. */
function strip(turns) {
  const label = `${turns.filter(turn => turn.error).length} of the last ${several(turns.length, 'turn')} failed`;
  return h('span.strip', { role: 'img', 'aria-label': label, title: label }, turns.toReversed().map(turn => h(`i.tone.${resultOf(turn)}`)));
}

function showMonitors() {
  const [numbers, list] = [h('div.stack'), h('div.stack')];
  const search = h('input', { type: 'search', placeholder: 'Name', 'aria-label': 'Search the monitors', oninput: () => draw() });
  /** @type {any[]} */
  let monitors = [];
  /** @param {any} monitor */
  function row(monitor) {
    const last = monitor.turns.find((/** @type {any} */ turn) => turn.endedAt);
    const refused = monitor.undelivered.filter((/** @type {any} */ { error }) => error);
    const waiting = refused.reduce((/** @type {number} */ sum, /** @type {any} */ { notices }) => sum + notices, 0);
    return [
      h('a', { href: pageAt('monitors', monitor.name) }, cellOf(monitor.name)),
      [stateOf(monitor), waiting > 0 && h('div', badge('waiting', `${count(waiting)} undelivered`))],
      strip(monitor.turns),
      when(last?.endedAt),
      lasting(last && lengthOf(last)),
      dim(monitor.schedule),
      monitor.error ? clipped(inFormWords(monitor.error), '.bad') : last?.changes > 0 && several(last.changes, 'change'),
    ];
  }
  function draw() {
    const found = monitors.filter(({ name }) => name.toLowerCase().includes(search.value.trim().toLowerCase()));
    found.sort((a, b) => Number(b.state === 'down') - Number(a.state === 'down'));
    const none = monitors.length ? 'No monitor has such a name.' : 'A monitor runs a script, a test or a site check on a schedule, and tells you what changed or broke. There is none yet.';
    const headings = ['Monitor', 'State', 'History', 'Last turn', 'Took', 'Schedule', 'News'];
    const more = found.length - PAGE_OF_MONITORS;
    fill(list, table(headings, found.slice(0, PAGE_OF_MONITORS).map(row), none), more > 0 && dim(`Search to find the other ${count(more)}.`));
    const inState = (/** @type {string} */ state) => monitors.filter(monitor => monitor.state === state).length;
    const down = h(inState('down') ? 'span.bad' : 'span', count(inState('down')));
    fill(numbers, monitors.length > 0 && figures([['Up', count(inState('up'))], ['Down', down], ['Paused', count(inState('paused'))]]));
  }
  main.append(heading('Monitors', null, search, linkButton('#/monitor', 'New monitor')), numbers, h('section.card', list));
  poll(async () => {
    ({ monitors } = await ask('api/v1/monitors'));
    draw();
  }, 2000);
}
