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

/** @param {string} name */
async function showService(name) {
  const path = `api/v1/services/${encodeURIComponent(name)}`;
  const { versions } = await ask(`${path}/versions`);
  const [{ service, version: latest }] = versions;
  const needed = service.inputSchema?.required ?? [];
  const ownPage = service.script && service.targetUrl && `With none, it runs on ${service.targetUrl}`;
  const inputs = inputsPicker(needed.length ? `Or a table with the columns ${needed.join(', ')}.` : (ownPage ?? ''));
  async function run() {
    const { runId } = await ask('api/v1/runs', { service: name, inputs: await inputs.rows() });
    location.hash = `#/runs/${runId}`;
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
    dim(entry.origin),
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
        h('form.card', h('h2', 'Run it'), inputs.view, h('div.row', action('Run', run, '.primary'))),
        card('Versions', null, table(['Version', 'Saved', 'By', ''], versions.map(row))),
      ),
      source,
    ),
  );
}
