// Saved services: their list, and one of them, to run and to look back on.

function showServices() {
  const list = h('section.card');
  main.append(heading('Services', null, linkButton('#/new', 'New script')), list);
  /** @param {any} service */
  const row = ({ name, displayName, targetUrl, version, enabled }) => [
    h('a.clip', { href: pageAt('services', name), title: displayName }, displayName),
    clipped(targetUrl ?? '', '.dim'),
    [count(version), ' ', !enabled && badge('paused', 'disabled')],
  ];
  const none = ['No service is saved yet. ', h('a', { href: '#/new' }, 'Make a script'), ' from an example, and save it.'];
  poll(async () => fill(list, table(['Service', 'Page', 'Version'], (await ask('api/v1/services')).services.map(row), none)), 3000);
}

/** @param {any} service */
const sourceOf = service => service.script ?? JSON.stringify(service, null, 2);

/** @typedef {{ names: string[], isList: boolean }} Columns */

/** @param {string} id @returns {Promise<Columns | undefined>} */
async function columnsOfRun(id) {
  /** @type {{ jobs: { rows: [string, string][][], rowCount: number }[] }} */
  const { jobs } = await ask(`dashboard/runs/${id}/jobs?from=0&status=completed`);
  const names = [...new Set(jobs.flatMap(job => job.rows.flat().map(([name]) => name)))];
  return names.length ? { names, isList: jobs.some(job => job.rowCount > 1) } : undefined;
}

/** From a recent run of the version in use, from the preview that made it, or from its schema. @param {string} name @returns {Promise<Columns | undefined>} */
async function columnsOfService(name) {
  const [{ versions }, runs] = await Promise.all([ask(`api/v1/services/${encodeURIComponent(name)}/versions`), ask('dashboard/runs')]);
  const [[{ service, savedAt }], { made }] = [versions, savedDraft()];
  const run = runs.find((/** @type {any} */ run) => run.name === name && run.createdAt >= savedAt && run.counts.completed > 0);
  const seen = run && (await columnsOfRun(run.id));
  if (seen) return seen;
  if (made && made.serviceScript === service.script) return { names: made.table.columns, isList: made.table.count > 1 };
  const { type, items, properties } = service.outputSchema ?? {};
  const names = Object.keys(items?.properties ?? properties ?? {});
  return names.length ? { names, isList: type === 'array' } : undefined;
}

/** @param {string} name */
async function showService(name) {
  const path = `api/v1/services/${encodeURIComponent(name)}`;
  const { versions } = await ask(`${path}/versions`);
  const [{ service, version: latest }] = versions;
  const needed = service.inputSchema?.required ?? [];
  const ownPage = service.script && service.targetUrl && `With none, it runs on ${service.targetUrl}`;
  const inputs = inputsPicker(needed.length ? `Or a table with the columns ${needed.join(', ')}.` : (ownPage ?? ''));
  /** @param {any[] | undefined} rows */
  async function start(rows) {
    const { runId } = await ask('api/v1/runs', { service: name, inputs: rows });
    location.hash = `#/runs/${runId}`;
  }
  // A script may open its pages by itself, which its definition does not tell.
  const anyway = Object.assign(action('Run without an address', async () => start(await inputs.rows())), { hidden: true });
  async function run() {
    const rows = await inputs.rows();
    const lack = inputs.lack(rows, needed.length || service.targetUrl ? needed : ['url']);
    anyway.hidden = !lack || needed.length > 0;
    if (lack) throw lack;
    await start(rows);
  }
  async function remove() {
    if (!confirm(`Delete the service ${name}? Monitors that run it will fail.`)) return;
    await ask(path, undefined, { method: 'DELETE' });
    location.hash = '#/services';
  }
  const source = h('div');
  /** @param {any} chosen */
  function view({ version, service }) {
    const download = async () => save(new Blob([sourceOf(service)]), `${name}.${service.script ? 'js' : 'json'}`);
    source.replaceChildren(card(`Version ${version}`, action('Download', download), h('pre', { tabindex: 0 }, sourceOf(service))));
  }
  /** @param {any} entry */
  const row = entry => [
    h('button.link', { onclick: () => view(entry) }, `Version ${entry.version}`),
    dim(dated(entry.savedAt)),
    h('span.dim.wrap', entry.origin),
    entry.version === latest
      ? badge('completed', 'in use')
      : action('Restore', () => ask(`${path}/versions/${entry.version}/restore`, {}).then(route)),
  ];
  view(versions[0]);
  main.append(
    heading(
      service.displayName ?? name,
      null,
      linkButton(`#/monitor?${new URLSearchParams({ service: name })}`, 'Make a monitor of it'),
      action('Delete', remove),
    ),
    ...nodesOf([service.userDescription && h('p.dim.wrap', service.userDescription)]),
    h(
      'div.columns.even',
      h(
        'div.stack',
        h('form.card', h('h2', 'Run it'), inputs.view, h('div.row', action('Run', run, '.primary'), anyway)),
        card('Versions', null, table(['Version', 'Saved', 'By', ''], versions.map(row))),
      ),
      source,
    ),
  );
}
