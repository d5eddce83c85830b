// One run: its progress, what failed, how full its fields are, and its rows.

const PAGE_OF_ROWS = 50;
const RATE_WINDOW_MS = 30_000;

/** @param {string} id */
function rowsView(id) {
  const [list, pager, cause] = [h('div'), h('div.row'), h('span')];
  const search = h('input.grow', {
    type: 'search',
    placeholder: 'Text, or a row’s number',
    'aria-label': 'Search the rows',
  });
  const statuses = ['', 'failed', 'completed', 'running', 'queued', 'cancelled'];
  const status = h(
    'select',
    { 'aria-label': 'Status' },
    statuses.map(name => h('option', { value: name }, name || 'any status')),
  );
  /** @type {Record<string, string>} */
  let narrowed = {};
  /** Where each page up to this one starts. */
  let starts = [0];
  let asked = 0;
  let isSearching = false;

  /** @param {any} job */
  const row = ({ id, index, status, input, outcome, durationMs }) => [
    h('a', { href: `#/jobs/${id}` }, count(index)),
    badge(status),
    clipped(input),
    clipped(outcome, status === 'failed' ? '.bad' : '.mono'),
    lasting(durationMs),
  ];

  async function load() {
    const turn = ++asked;
    const text = search.value.trim();
    const number = /^#?\d[\d,]*$/.test(text) && starts.length === 1 ? Number(text.replace(/\D/g, '')) : NaN;
    /** @param {object} query */
    const find = query => ask(`dashboard/runs/${id}/jobs?${new URLSearchParams(/** @type {any} */ (query))}`);
    isSearching = true;
    const numbered = number < 2 ** 32 ? (await find({ from: number })).jobs.slice(0, 1) : [];
    const filter = { ...(text && { text }), ...(status.value && { status: status.value }), ...narrowed };
    /** @type {any[]} */
    const jobs = [];
    let next = starts.at(-1) ?? null;
    while (next !== null && jobs.length < PAGE_OF_ROWS && turn === asked) {
      const found = await find({ ...filter, from: next });
      if (turn !== asked) return;
      jobs.push(...found.jobs);
      next = found.next;
      const isOn = next !== null && jobs.length < PAGE_OF_ROWS;
      const all = [...numbered, ...jobs.filter(job => job.index !== number)];
      fill(
        list,
        table(['Row', 'Status', 'Input', 'Result or error', 'Time'], all.map(row), isOn ? '' : 'No row matches.'),
      );
      /** @param {string} label @param {boolean} disabled @param {() => void} turnPage */
      const button = (label, disabled, turnPage) =>
        h(
          'button',
          { disabled, 'data-key': label, 'data-to': next, onclick: () => (turnPage(), load().catch(complain)) },
          label,
        );
      const onward = next ?? 0;
      fill(
        pager,
        button('Previous', starts.length === 1, () => starts.pop()),
        button('Next', next === null || isOn, () => starts.push(onward)),
        isOn && dim(`Searching, at row ${count(onward)}…`),
      );
    }
    isSearching = false;
  }

  /** @param {Record<string, string>} [by] */
  function restart(by = {}) {
    [narrowed, starts] = [by, [0]];
    fill(cause, by.code && h('button', { onclick: () => restart() }, `${by.code}${by.host && ` on ${by.host}`} ×`));
    load().catch(complain);
  }
  search.addEventListener('input', () => restart(narrowed));
  status.addEventListener('change', () => restart());
  const view = card('Rows', null, h('div.row', search, status, cause), list, pager);
  return {
    view,
    refresh: () => isSearching || (asked > 0 && search.value) || load().finally(() => (isSearching = false)),
    /** @param {string} code @param {string} host */
    narrow(code, host) {
      status.value = 'failed';
      restart({ code, host });
      view.scrollIntoView();
    },
  };
}

/** @param {{ jobs: [string, number][], notes: { host: string, engine: string, why: string }[] }} used */
function enginesCard({ jobs, notes }) {
  const counts = dim(jobs.map(([engine, completed]) => `${engine} ${count(completed)}`).join(' · '));
  const reasons = notes.map(({ host, engine, why }) => [engine, host || 'All', why]);
  return card('Engines', counts, table(['Passed over', 'Host', 'Why'], reasons, 'No engine was passed over.'));
}

/** @param {string} id */
function showRun(id) {
  const [title, progress, numbers, causes, fields] = [h('div.row.grow'), h('div'), h('div'), h('div'), h('div')];
  const engines = h('div');
  const rows = rowsView(id);
  const cancel = action(
    'Cancel',
    async () => confirm('Cancel every job of this run that has not ended?') && ask(`dashboard/runs/${id}/cancel`, {}),
  );
  const retry = action('Retry failed', () => ask(`dashboard/runs/${id}/retry`, {}));
  const exports = ['xlsx', 'csv', 'jsonl'].map(format => action(format.toUpperCase(), () => exportRun(id, format)));
  cancel.hidden = retry.hidden = true;
  const sample = h('span.dim');
  main.append(
    h('div.row', title, dim('Export'), exports, retry, cancel),
    progress,
    numbers,
    h('div.columns.wide-first', card('Failures', null, causes), card('Fields filled', sample, fields)),
    engines,
    rows.view,
  );
  /** @type {[number, number][]} */
  let history = [];
  let seen = '';
  poll(async () => {
    const { run, causes: found, filling, canRetry, engines: used } = await ask(`dashboard/runs/${id}`);
    const { total, completed, failed, cancelled } = run.counts;
    const [done, now] = [completed + failed + cancelled, performance.now()];
    history = [...history.filter(([time, earlier]) => now - time < RATE_WINDOW_MS && earlier <= done), [now, done]];
    const [[since, before]] = history;
    const rate =
      run.state === 'running' && now - since > 2000
        ? (done - before) / (now - since)
        : done / Math.max(1, run.updatedAt - run.createdAt);
    document.title = `${run.name ?? run.script} · tabwarden`;
    fill(
      title,
      h('h1', run.name ?? run.script),
      badge(run.state),
      h('span.dim.mono', id),
      run.owner && dim(`for ${run.owner}`),
    );
    [cancel.hidden, retry.hidden] = [done === total, failed === 0 || !canRetry];
    fill(progress, progressOf(run));
    fill(
      numbers,
      figures([
        ['Completed', count(completed), `of ${count(total)}`],
        ['Failed', h(failed ? 'span.bad' : 'span', count(failed))],
        cancelled > 0 && ['Cancelled', count(cancelled)],
        ['Jobs a second', (rate * 1000).toFixed(1)],
        done < total
          ? [
              'Time left',
              run.state === 'running' && rate ? lasting(Math.round((total - done) / rate / 1000) * 1000) : '–',
            ]
          : ['Took', lasting(run.updatedAt - run.createdAt)],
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
    if (seen !== (seen = JSON.stringify(run))) await rows.refresh();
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
