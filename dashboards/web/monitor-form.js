// Making a monitor, or changing one.

/** @type {[string, string][]} */
const INTERVALS = [['1m', 'Every minute'], ['5m', 'Every 5 minutes'], ['15m', 'Every 15 minutes'], ['1h', 'Every hour'], ['6h', 'Every 6 hours']];
/** What this page calls the API's fields. @type {Record<string, string>} */
const FIELD_LABELS = {
  name: 'Name', cron: 'Cron line', timezone: 'Time zone', check: 'Site', url: 'Site', notify: 'Webhooks', key: 'Key columns',
  watch: 'Watched columns', allowEmpty: 'An empty result is a change', inputs: 'Addresses',
};

/** @param {any} old */
function scheduleFields(old) {
  const [, minute, hour] = /^(\d+) (\d+) \* \* \*$/.exec(old.cron ?? '') ?? [];
  /** @type {[string, string][]} */
  const own = old.every && !INTERVALS.some(([value]) => value === old.every) ? [[old.every, `Every ${old.every}`]] : [];
  const kind = choice([...own, ...INTERVALS, ['daily', 'Every day at…'], ['cron', 'By a cron line…']], old.every ?? (hour ? 'daily' : old.cron ? 'cron' : '1h'));
  const time = h('input', { type: 'time', value: hour ? `${hour.padStart(2, '0')}:${minute.padStart(2, '0')}` : '07:00' });
  const cron = h('input', { placeholder: '30 7 * * 1-5', value: old.cron });
  const zone = h('input', { value: old.cron ? (old.timezone ?? 'UTC') : Intl.DateTimeFormat().resolvedOptions().timeZone });
  const views = [field('Time', time), field('Cron line', cron), field('Time zone', zone)];
  const update = () => [kind.value === 'daily', kind.value === 'cron', /daily|cron/.test(kind.value)].forEach((isShown, at) => (views[at].hidden = !isShown));
  kind.addEventListener('change', update);
  update();
  const daily = () => `${time.value.split(':').map(Number).reverse().join(' ')} * * *`;
  return {
    view: h('div.columns.tight', field('How often', kind), views),
    controls: { cron, timezone: zone },
    read: () =>
      /daily|cron/.test(kind.value)
        ? { every: null, cron: kind.value === 'daily' ? daily() : cron.value, timezone: zone.value.trim() }
        : { every: kind.value, cron: null, timezone: null },
  };
}

/** A button for each column, which adds it to the list in `control`. @param {string[]} names @param {HTMLInputElement} control */
function offersOf(names, control) {
  /** @param {string} name */
  function add(name) {
    control.value = [...new Set([...control.value.split(',').map(own => own.trim()).filter(Boolean), name])].join(', ');
    unmarkField(control);
  }
  const offered = names.filter(name => !name.includes(',')).slice(0, SHOWN_COLUMNS);
  return offered.length > 0 && [dim('Add'), offered.map(name => h('button', { type: 'button', onclick: () => add(name) }, name))];
}

/** @param {URLSearchParams} query */
async function showMonitorForm(query) {
  const [edited, wanted] = [query.get('edit'), query.get('service')];
  const path = `api/v1/monitors/${encodeURIComponent(edited ?? '')}`;
  const [{ services }, { definition: old, turns }] = await Promise.all([ask('api/v1/services'), edited ? ask(path) : { definition: { service: wanted } }]);
  /** @type {string[]} */
  const names = [...new Set([...services.map((/** @type {any} */ { name }) => name), old.service].filter(Boolean))];
  /** @type {[string, string][]} */
  const kinds = [['service', 'A saved service'], ['check', 'A check of a site’s links and errors'], ['script', 'A script'], ['specs', 'A Playwright spec']];
  const kind = choice(kinds.slice(names.length ? 0 : 1), kinds.find(([name]) => old[name])?.[0]);
  const name = h('input', { required: true, placeholder: 'prices', value: edited ?? wanted?.replace(/[^\p{L}\p{N}._-]+/gu, '-'), readonly: Boolean(edited) });
  const service = choice(names.map(name => [name, name]), old.service);
  const site = h('input', { placeholder: 'https://example.com/', value: old.check ?? old.url });
  const specName = Object.keys(old.specs ?? {}).find(path => /\.(spec|test)\./.test(path)) ?? 'monitor.spec.ts';
  const [script, spec] = [old.script, old.specs?.[specName]].map(source => h('textarea.mono', { rows: 8, spellcheck: 'false' }, source));
  const inputs = inputsPicker('With none, a service runs on its own page.', old.inputs);
  const list = (/** @type {unknown} */ values, /** @type {string} */ between) => [values ?? []].flat().join(between);
  const [key, watch] = [h('input', { placeholder: 'name', value: list(old.key, ', ') }), h('input', { placeholder: 'price', value: list(old.watch, ', ') })];
  const empty = checkbox(FIELD_LABELS.allowEmpty, Boolean(old.allowEmpty));
  const notify = h('textarea', { rows: 2, placeholder: 'https://hooks.slack.com/services/…', spellcheck: 'false' }, list(old.notify, '\n'));
  const schedule = scheduleFields(old);
  const [keyOffers, watchOffers] = [h('div.row.offers'), h('div.row.offers')];
  /** @type {Columns | undefined} */
  let columns;
  let lookups = 0;
  async function offerColumns() {
    const lookup = ++lookups;
    /** @param {Columns} [found] */
    function offer(found) {
      columns = found;
      // A result's `url` is told from that of its page by this prefix.
      const names = found?.names.map(name => (/^(url|error)$/.test(name) ? `result.${name}` : name)) ?? [];
      fill(keyOffers, offersOf(names, key));
      fill(watchOffers, offersOf(names, watch));
    }
    offer();
    const isService = kind.value === 'service';
    const lastRun = (isService ? service.value === old.service : kind.value === 'script' && old.script) && turns?.[0]?.runId;
    const find = async () => (lastRun && (await columnsOfRun(lastRun))) || (isService ? columnsOfService(service.value) : undefined);
    // The form works without them.
    const found = await find().catch(() => undefined);
    if (lookup === lookups) offer(found);
  }
  for (const control of [kind, service]) control.addEventListener('change', offerColumns);
  offerColumns();
  const comparing = h(
    'div.stack',
    h('h2', 'What counts as a change'),
    h(
      'div.columns.tight',
      h('div.stack.close', field(FIELD_LABELS.key, key, 'They tell one row from another, so a list needs them. With both fields empty, it only tells of failures.'), keyOffers),
      h('div.stack.close', field(FIELD_LABELS.watch, watch, 'With none, a change in any column counts.'), watchOffers),
    ),
    h('div.field', empty.view, h('small.dim', 'This is allowEmpty. Without it, a turn fails if a page that gave values now gives none.')),
  );
  /** @type {[HTMLElement, RegExp][]} */
  const parts = [
    [field('Service', service), /service/],
    [field('Site', site), /check|specs/],
    [field('Script', script), /script/],
    [field('Spec', spec), /specs/],
    [inputs.view, /service|script/],
    [comparing, /service|script/],
  ];
  const update = () => parts.forEach(([view, kinds]) => (view.hidden = !kinds.test(kind.value)));
  kind.addEventListener('change', update);
  update();

  /** @param {string} text @param {RegExp} between */
  const items = (text, between) => (text.trim() ? text.split(between).map(item => item.trim()).filter(Boolean) : null);
  async function what() {
    if (kind.value === 'check') return { check: site.value.trim() };
    if (kind.value === 'specs') return { specs: { ...old.specs, [specName]: spec.value }, url: site.value.trim() || null };
    if (kind.value === 'script' && !script.value.trim()) throw new Error('“Script” is empty.');
    const rows = { inputs: await inputs.rows(), key: items(key.value, /,/), watch: items(watch.value, /,/), allowEmpty: empty.box.checked || null };
    if (kind.value === 'service' && columns?.isList && rows.watch && !rows.key) {
      throw Object.assign(new Error('This service gives a list, so it needs a key: a column that differs in every row.'), { control: key });
    }
    return kind.value === 'service' ? { service: service.value, ...rows } : { script: script.value, ...rows };
  }
  /** By the API's names. @type {Record<string, HTMLElement>} */
  const controls = { ...schedule.controls, name, check: site, url: site, notify, key, watch, allowEmpty: empty.box };
  async function submit() {
    const kept = old[kind.value] ? old : { options: old.options, keep: old.keep, paused: old.paused };
    const definition = { ...kept, name: name.value.trim(), ...(await what()), ...schedule.read(), notify: items(notify.value, /\s+/) };
    await (edited ? ask(path, definition, { method: 'PUT' }) : ask('api/v1/monitors', definition)).catch(error => {
      const blamed = /^a monitor is named /.test(error.message) ? 'name' : (/`(\w+)`/.exec(error.message)?.[1] ?? '');
      if (Object.hasOwn(controls, blamed)) error.control = controls[blamed];
      error.message = error.message.replace(/`(\w+)`/g, (/** @type {string} */ all, /** @type {string} */ name) => (Object.hasOwn(FIELD_LABELS, name) ? `“${FIELD_LABELS[name]}”` : all));
      throw error;
    });
    location.hash = pageAt('monitors', definition.name);
  }
  main.append(
    h(
      'form.card.form',
      heading(edited ? `Edit ${edited}` : 'New monitor', null),
      h('div.columns.tight', field('Name', name, !edited && 'Letters, digits and - _ . with no spaces.'), field('What it runs', kind)),
      parts.map(([view]) => view),
      h('h2', 'When, and whom to tell'),
      schedule.view,
      field(FIELD_LABELS.notify, notify, 'One on each line. Each hears of a change, a failure and a recovery.'),
      h('div.row', action(edited ? 'Save' : 'Make the monitor', submit, '.primary')),
    ),
  );
}
