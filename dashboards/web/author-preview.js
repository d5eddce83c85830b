// A new script's rows, and what can be done with it: a download, a file or a service.

/** @param {any} made */
function previewOf({ script, serviceScript, url, key, notes, table: { columns, rows, count: total } }) {
  const address = URL.parse(url);
  const title = [address?.hostname.replace(/^www\./, ''), address?.pathname.split('/').findLast(Boolean)?.replace(/\.\w+$/, '')].filter(Boolean).join('-');
  const progress = h('div.row', { role: 'status' });
  /** @param {string} format */
  async function download(format) {
    const { runId } = await ask('api/v1/runs', { script, inputs: [{ url }], name: title });
    const cancel = action('Cancel', () => ask(`api/v1/runs/${runId}/cancel`, {}));
    const told = h('span.dim');
    progress.replaceChildren(told, cancel);
    try {
      for (;;) {
        const { status, counts } = await ask(`api/v1/runs/${runId}/wait?timeout=1`, undefined, { signal: null });
        told.textContent = `Read ${several(counts.completed, 'page')} of ${count(counts.total)} so far…`;
        if (status === 'cancelled') return progress.replaceChildren();
        if (status === 'failed') {
          const why = `${count(counts.failed)} of ${several(counts.total, 'page')} could not be read, so nothing was downloaded. `;
          return progress.replaceChildren(h('span.bad', why, h('a', { href: `#/runs/${runId}` }, 'See why, and get the rest')));
        }
        if (status === 'completed') break;
      }
    } catch (error) {
      progress.replaceChildren();
      throw error;
    }
    progress.replaceChildren();
    const shape = new URLSearchParams({ ...(format === 'xlsx' && { numbers: 'true' }), ...(key && { key }) });
    // A row's own `url` is told from that of its page by this prefix.
    const names = columns.map((/** @type {string} */ name) => (/^(url|error)$/.test(name) ? `result.${name}` : name));
    if (!names.some((/** @type {string} */ name) => name.includes(','))) shape.set('columns', names.join(','));
    await exportRun(runId, format, `${title}-${new Date().toISOString().slice(0, 10)}`, `&${shape}`);
  }
  const [name, saved] = [h('input', { required: true, placeholder: 'prices' }), h('p', { role: 'status' })];
  async function keep() {
    const wanted = name.value.trim();
    const { services } = await ask('api/v1/services');
    const isTaken = services.some((/** @type {any} */ service) => service.name === wanted);
    if (isTaken && !confirm(`A service is named ${wanted}. Save this as its next version?`)) return;
    const { imported } = await ask('api/v1/services', { name: wanted, script: serviceScript, targetUrl: url });
    fill(saved, `Saved as version ${imported[0].version}. `, h('a', { href: pageAt('services', wanted) }, 'Open it'), ' to run it, or to make a monitor of it.');
  }
  const files = h('div.row', dim('Download all'), ['xlsx', 'csv'].map(format => action(format.toUpperCase(), () => download(format))));
  const cells = rows.map((/** @type {string[]} */ row) => row.map(cell => cell && cellOf(cell)));
  return h(
    'div.columns.wide-first',
    card(
      `Preview: ${several(total, 'row')}`,
      files,
      progress,
      notes.length > 0 && h('ul.notes', notes.map((/** @type {string} */ note) => h('li.wrap', note))),
      table(columns, cells),
      total > rows.length && dim(`The first ${rows.length} are shown.`),
    ),
    h(
      'div.stack',
      h('form.card', h('h2', 'Save as a service'), field('Name', name), h('div.row', action('Save', keep, '.primary')), saved),
      card('Script', action('Download', async () => save(new Blob([script]), `${title}.js`)), h('pre', { tabindex: 0 }, script)),
    ),
  );
}
