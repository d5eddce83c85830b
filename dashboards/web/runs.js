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

/** @param {any[]} runs */
function runsTable(runs) {
  const rows = runs.map(run => [
    h('a.clip', { href: `#/runs/${run.id}`, title: run.name ?? run.script }, run.name ?? run.script, ' ', h('span.dim.mono', run.id.slice(0, 6))),
    badge(run.state),
    progressOf(run),
    count(run.counts.total),
    run.counts.failed ? h('span.bad', count(run.counts.failed)) : dim(0),
    dim(dated(run.createdAt)),
  ]);
  return table(['Run', 'State', 'Progress', 'Jobs', 'Failed', 'Started'], rows, 'There are no runs yet.');
}

/** @param {URLSearchParams} query @param {boolean} isServer */
function showRuns(query, isServer) {
  const [list, group] = [h('section.card'), query.get('group') ?? 'batch'];
  const tabs = RUN_GROUPS.map(([name, label]) => h('a', { href: `#/runs?group=${name}`, 'aria-current': name === group && 'true' }, label));
  main.append(heading('Runs', null, isServer && h('nav', { 'aria-label': 'Kinds of run' }, tabs)), list);
  poll(async () => {
    const runs = await ask(`dashboard/runs?${query}`);
    const older = new URLSearchParams({ group, before: runs.at(-1)?.id });
    fill(list, runsTable(runs), runs.length >= PAGE_OF_RUNS && h('a', { href: `#/runs?${older}` }, 'Older runs'));
  }, 2000);
}
