// A run's rows, with their fields as columns, and the search among them.

const PAGE_OF_JOBS = 50;
const SHOWN_COLUMNS = 30;

/** @param {any[]} jobs @param {string} ifEmpty */
function rowsTable(jobs, ifEmpty) {
  /** @type {string[]} */
  const names = [...new Set(jobs.flatMap(job => job.rows.flat().map((/** @type {string[]} */ [name]) => name)))];
  const columns = names.length ? names.slice(0, SHOWN_COLUMNS) : [jobs.some(job => job.error) ? 'Error' : 'Result'];
  const hasInputs = jobs.some(job => job.input !== '{}');
  /** @param {string} label @param {Child} content */
  const across = (label, content) => h('td', { colspan: columns.length, 'data-label': label }, content);
  /** @param {any} job */
  function linesOf({ id, index, status, input, error, durationMs, rows, rowCount }) {
    const href = `#/jobs/${id}`;
    /** @type {Child[][]} */
    const lines = rows.map((/** @type {[string, string][]} */ row) => {
      const cells = new Map(row);
      return columns.map(name => cells.get(name) && cellOf(cells.get(name) ?? ''));
    });
    if (error) lines.unshift([across('Error', cellOf(error, '.bad'))]);
    if (rowCount > rows.length) lines.push([across('', h('a', { href }, `${count(rowCount - rows.length)} more in this job`))]);
    if (!lines.length) lines.push([across('', status === 'completed' && dim('no rows'))]);
    const first = [h('a', { href }, count(index)), badge(status), lasting(durationMs), ...(hasInputs ? [cellOf(input)] : [])];
    return lines.map((cells, at) => [...first.map(cell => (at ? h('td.repeated') : cell)), ...cells]);
  }
  return [
    table(['Row', 'Status', 'Time', ...(hasInputs ? ['Input'] : []), ...columns], jobs.flatMap(linesOf), ifEmpty),
    names.length > SHOWN_COLUMNS && h('p.dim', `An export has all ${names.length} fields.`),
  ];
}

/** @param {string} id @param {URLSearchParams} query */
function rowsView(id, query) {
  const [list, pager, cause] = [h('div.stack'), h('div.row'), h('span')];
  const search = h('input.grow', {
    type: 'search',
    placeholder: 'Text, or a row’s number',
    'aria-label': 'Search the rows',
    value: query.get('text') ?? '',
  });
  const statuses = ['', 'failed', 'completed', 'running', 'queued', 'cancelled'];
  const status = choice(statuses.map(name => [name, name || 'any status']), query.get('status') ?? '');
  status.ariaLabel = 'Status';
  /** @type {Record<string, string>} */
  let narrowed = query.has('code') ? { code: query.get('code') ?? '', host: query.get('host') ?? '' } : {};
  /** Where each page up to this one starts. */
  let starts = [0, ...(query.get('pages')?.match(/\d+/g) ?? []).map(Number)];
  let asked = 0;
  /** The state of the run that the list shows, or is being loaded for. */
  let shown = '';
  let isLoading = false;

  /** @param {string} label @param {boolean} disabled @param {number | null} to @param {() => void} turnPage */
  const pageButton = (label, disabled, to, turnPage) =>
    h('button', { disabled, 'data-key': label, 'data-to': to, onclick: () => (turnPage(), reload()) }, label);

  /** @param {number} turn @param {boolean} isQuiet What is shown stays until the search has ended. */
  async function read(turn, isQuiet) {
    const text = search.value.trim();
    const number = /^#?\d[\d,]*$/.test(text) && starts.length === 1 ? Number(text.replace(/\D/g, '')) : NaN;
    /** @param {object} query */
    const find = query => ask(`dashboard/runs/${id}/jobs?${new URLSearchParams(/** @type {any} */ (query))}`);
    const numbered = number < 2 ** 32 ? (await find({ from: number })).jobs.slice(0, 1) : [];
    const filter = { ...(text && { text }), ...(status.value && { status: status.value }), ...narrowed };
    /** @type {any[]} */
    const jobs = [];
    for (let next = starts.at(-1) ?? null, isOn = true; isOn; ) {
      const found = await find({ ...filter, from: next });
      if (turn !== asked) return;
      jobs.push(...found.jobs);
      next = found.next;
      isOn = next !== null && jobs.length < PAGE_OF_JOBS;
      if (isOn && isQuiet) continue;
      fill(list, rowsTable([...numbered, ...jobs.filter(job => job.index !== number)], isOn ? '' : 'No row matches.'));
      const onward = next ?? 0;
      fill(
        pager,
        pageButton('Previous', starts.length === 1, next, () => starts.pop()),
        pageButton('Next', next === null || isOn, next, () => starts.push(onward)),
        isOn && dim(`Searching, at row ${count(onward)}…`),
      );
    }
  }

  /** @param {boolean} isQuiet */
  async function load(isQuiet) {
    const turn = ++asked;
    isLoading = true;
    try {
      await read(turn, isQuiet);
    } catch (error) {
      shown = '';
      throw error;
    } finally {
      if (turn === asked) isLoading = false;
    }
  }

  function drawCause() {
    const { code, host } = narrowed;
    fill(cause, code && h('button', { onclick: () => restart() }, `${code}${host && ` on ${host}`} ×`));
  }

  function reload() {
    rememberQuery({ text: search.value, status: status.value, ...narrowed, pages: starts.slice(1).join('-') });
    drawCause();
    // The next refresh tries again, and tells of a failure.
    load(false).catch(() => {});
  }

  /** @param {Record<string, string>} [by] */
  function restart(by = {}) {
    [narrowed, starts] = [by, [0]];
    reload();
  }
  search.addEventListener('input', () => restart(narrowed));
  status.addEventListener('change', () => restart());
  drawCause();
  const view = card('Rows', null, h('div.row', search, status, cause), list, pager);
  return {
    view,
    /** @param {string} state */
    async refresh(state) {
      if (isLoading || shown === state) return;
      shown = state;
      await load(asked > 0);
    },
    /** @param {string} code @param {string} host */
    narrow(code, host) {
      status.value = 'failed';
      restart({ code, host });
      view.scrollIntoView();
    },
  };
}
