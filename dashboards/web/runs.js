// The list of runs.

const PAGE_OF_RUNS = 30;
const RUN_GROUPS = [['batch', 'Batches'], ['monitor', 'Monitor turns'], ['session', 'Session scripts']];

/** @param {any} run */
const progressOf = ({ counts, running }) =>
  meter(counts.total, [
    ['completed', counts.completed],
    ['failed', counts.failed],
    ['cancelled', counts.cancelled],
    ['running', running],
  ]);

/** @param {any} run */
function runLink({ id, name, script }) {
  const label = name ?? script;
  return h('a.clip.with-id', { href: `#/runs/${id}`, title: label }, h('span.clip', label), ' ', h('span.dim.mono', id.slice(0, 6)));
}

/** @param {any[]} runs */
function runsTable(runs) {
  const rows = runs.map(run => [
    runLink(run),
    badge(run.state),
    progressOf(run),
    count(run.counts.total),
    run.counts.failed ? h('span.bad', count(run.counts.failed)) : dim(0),
    dim(dated(run.createdAt)),
  ]);
  return table(['Run', 'State', 'Progress', 'Jobs', 'Failed', 'Started'], rows, 'There are no runs yet.');
}

/**
 * A turn can fail though all of its jobs completed, and only its monitor knows that.
 * @param {any[]} runs
 * @param {Map<string, any>} turns By their runs' ids, and `undefined` if not found. One that has ended is not read again.
 */
async function readTurns(runs, turns) {
  const open = runs.filter(({ id }) => !turns.has(id) || turns.get(id)?.endedAt === null);
  const reading = [...Map.groupBy(open, run => run.name)].map(async ([name, own]) => {
    const monitor = await ask(`api/v1/monitors/${encodeURIComponent(name)}`).catch(error => {
      if (error.status !== 404) throw error;
    });
    for (const { id, createdAt } of own) {
      // A turn names only the first of its runs.
      const isDuring = (/** @type {any} */ turn) => turn.startedAt <= createdAt && createdAt <= (turn.endedAt ?? Infinity);
      turns.set(id, monitor?.turns.find((/** @type {any} */ turn) => turn.runId === id) ?? monitor?.turns.find(isDuring));
    }
  });
  await Promise.all(reading);
}

/** @param {any[]} runs @param {Map<string, any>} turns */
function turnsTable(runs, turns) {
  const rows = runs.map(run => {
    const turn = turns.get(run.id);
    const news = turn && newsOf(turn);
    return [
      runLink(run),
      turn ? badge(resultOf(turn)) : badge(run.state === 'completed' ? 'ended' : run.state),
      count(run.counts.total),
      dim(dated(run.createdAt)),
      news && h(turn.error ? 'a.clip.bad' : 'a.clip', { href: pageAt('monitors', run.name), title: news }, news),
    ];
  });
  return table(['Run', 'Result', 'Jobs', 'Started', 'News'], rows, 'There are no runs yet.');
}

/** @param {URLSearchParams} query @param {boolean} isServer */
function showRuns(query, isServer) {
  const [list, group] = [h('section.card'), query.get('group') ?? 'batch'];
  const tabs = RUN_GROUPS.map(([name, label]) => h('a', { href: `#/runs?group=${name}`, 'aria-current': name === group && 'true' }, label));
  main.append(heading('Runs', null, isServer && h('nav', { 'aria-label': 'Kinds of run' }, tabs)), list);
  /** @type {Map<string, any> | undefined} */
  const turns = isServer && group === 'monitor' ? new Map() : undefined;
  poll(async () => {
    const runs = await ask(`dashboard/runs?${query}`);
    if (turns) await readTurns(runs, turns);
    const older = new URLSearchParams({ group, before: runs.at(-1)?.id });
    fill(list, turns ? turnsTable(runs, turns) : runsTable(runs), runs.length >= PAGE_OF_RUNS && h('a', { href: `#/runs?${older}` }, 'Older runs'));
  }, 2000);
}
