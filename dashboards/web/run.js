// One run: its progress, what failed, and how full its fields are.

const RATE_WINDOW_MS = 30_000;

/** @param {{ jobs: [string, number][], notes: { host: string, engine: string, why: string }[] }} used */
function enginesCard({ jobs, notes }) {
  const counts = dim(jobs.map(([engine, completed]) => `${engine} ${count(completed)}`).join(' · '));
  const reasons = notes.map(({ host, engine, why }) => [engine, host || 'All', why]);
  return card('Engines', counts, table(['Passed over', 'Host', 'Why'], reasons, 'No engine was passed over.'));
}

/** @param {string} id @param {URLSearchParams} query */
function showRun(id, query) {
  const [title, progress, numbers, causes, fields] = [h('div.row'), h('div'), h('div'), h('div'), h('div')];
  const [engines, elsewhere, watch] = [h('div.stack'), h('div.stack'), linkButton(`#/watch/${id}`, 'Watch')];
  const rows = rowsView(id, query);
  let name = id;
  const cancel = action(
    'Cancel',
    async () => confirm('Cancel every job of this run that has not ended?') && ask(`dashboard/runs/${id}/cancel`, {}),
  );
  const retry = action('Retry failed', () => ask(`dashboard/runs/${id}/retry`, {}));
  const exports = ['xlsx', 'csv', 'jsonl'].map(format => action(format.toUpperCase(), () => exportRun(id, format, name)));
  cancel.hidden = retry.hidden = watch.hidden = true;
  const sample = h('span.dim');
  main.append(
    h('div.heading', title, h('div.row', watch, retry, cancel, dim('Download'), exports)),
    elsewhere,
    progress,
    numbers,
    h('div.columns.wide-first', card('Failures', null, causes), card('Fields filled', sample, fields)),
    engines,
    rows.view,
  );
  /** @type {[number, number][]} */
  let history = [];
  poll(async () => {
    const { run, causes: found, filling, canRetry, engines: used } = await ask(`dashboard/runs/${id}`);
    const { total, completed, failed, cancelled } = run.counts;
    const [done, now, isRunning] = [completed + failed, performance.now(), run.state === 'running'];
    const left = total - done - cancelled;
    history = [...history.filter(([time, earlier]) => isRunning && now - time < RATE_WINDOW_MS && earlier <= done), [now, done]];
    const [[since, before]] = history;
    const rate = isRunning && now - since > 2000 ? (done - before) / (now - since) : done / Math.max(1, run.busyMs);
    name = run.name ?? run.script;
    document.title = `${name} · tabwarden`;
    fill(title, h('h1', name), badge(run.state), h('span.dim.mono', id), run.owner && dim(`for ${run.owner}`));
    cancel.hidden = !left || !run.isControlledHere;
    retry.hidden = !failed || !canRetry || !run.isControlledHere;
    watch.hidden = !isRunning || !run.isControlledHere;
    const command = h('code', `tabwarden resume ${id}${failed ? ' --retry-failed' : ''}`);
    const advice = isRunning ? 'Ctrl-C there stops it.' : [command, ' goes on with it.'];
    const needsAdvice = !run.isControlledHere && !run.owner && (left > 0 || failed > 0);
    fill(elsewhere, needsAdvice && h('p.dim', 'This run was started on the command line. ', advice));
    fill(progress, progressOf(run));
    fill(
      numbers,
      figures([
        ['Completed', count(completed), `of ${count(total)}`],
        ['Failed', h(failed ? 'span.bad' : 'span', count(failed))],
        cancelled > 0 && ['Cancelled', count(cancelled)],
        ['Jobs a second', (rate * 1000).toFixed(1)],
        left
          ? ['Time left', isRunning && rate ? lasting(Math.round(left / rate / 1000) * 1000) : '–']
          : ['Took', lasting(run.busyMs)],
      ]),
    );
    /** @param {any} cause */
    const causeRow = ({ code, host, jobs, first, example }) => [
      h(
        'button.badge.tone.failed',
        { onclick: () => rows.narrow(code, host), 'data-key': code + host, title: 'Show these rows' },
        code,
      ),
      host || '–',
      count(jobs),
      h('a.clip', { href: `#/jobs/${id}-${first}`, title: example }, `Row ${count(first)}: ${example}`),
    ];
    fill(causes, table(['Cause', 'Host', 'Jobs', 'First'], found.map(causeRow), 'No job has failed.'));
    fill(engines, used && enginesCard(used));
    /** @param {[string, number]} field */
    const fieldRow = ([name, filled]) => [
      name,
      meter(filling.rows, [[filled < filling.rows ? 'waiting' : 'completed', filled]]),
      `${Math.floor((100 * filled) / filling.rows)}%`,
    ];
    fill(fields, table(['Field', 'Filled', 'Share'], filling.fields.map(fieldRow), 'No job has given a row yet.'));
    fill(sample, filling.rows > 0 && `in the latest ${several(filling.rows, 'row')}`);
    await rows.refresh(JSON.stringify(run));
  });
}

/** @param {string} id */
function showJob(id) {
  const body = h('div.stack');
  main.append(body);
  let seen = '';
  poll(async () => {
    const story = await ask(`dashboard/jobs/${id}`);
    const { status, attempts, completedAt } = story.job;
    if (seen !== (seen = `${status} ${story.attempts.length}`))
      body.replaceChildren(...nodesOf(jobView(story, h('a', { href: `#/runs/${story.runId}` }, story.runId))));
    // A trace is stored a moment after its job's record.
    return !completedAt || (story.attempts.length < attempts && Date.now() - completedAt < 10_000);
  });
}
