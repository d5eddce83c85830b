// A new script: from a URL and examples or a goal, to a preview, a file or a service.

/** @param {any} made */
function previewOf({ script, url, table: { columns, rows }, count: total }) {
  /** @param {string} format */
  async function download(format) {
    const { runId } = await ask('api/v1/runs', { script, inputs: [{ url }], name: 'new script' });
    for (;;) {
      const { status } = await ask(`api/v1/runs/${runId}`);
      if (status === 'completed') return exportRun(runId, format, 'rows');
      if (status === 'failed' || status === 'cancelled') return void (location.hash = `#/jobs/${runId}-0`);
      await new Promise(resume => setTimeout(resume, 300));
    }
  }
  const [name, saved] = [
    h('input.grow', { placeholder: 'A name, such as prices', 'aria-label': 'The service’s name' }),
    h('div', { role: 'status' }),
  ];
  async function keep() {
    const { imported } = await ask('api/v1/services', { name: name.value.trim(), script, targetUrl: url });
    fill(
      saved,
      h(
        'p',
        `Saved as version ${imported[0].version}. Call it with `,
        h('code.wrap', `POST /api/v1/services/${encodeURIComponent(imported[0].name)}/execute`),
      ),
    );
  }
  const files = h(
    'div.row',
    dim('Download'),
    ['xlsx', 'csv'].map(format => action(format.toUpperCase(), () => download(format))),
  );
  const cells = rows.map((/** @type {string[]} */ row) => row.map(cell => clipped(cell)));
  return h(
    'div.columns.wide-first',
    card(
      several(total, 'row'),
      files,
      table(columns, cells),
      total > rows.length && dim(`The first ${rows.length} are shown.`),
    ),
    h(
      'div.stack',
      card(
        'Script',
        action('Download', async () => save(new Blob([script]), 'script.js')),
        h('pre', { tabindex: 0 }, script),
      ),
      card('Save as a service', null, h('div.row', name, action('Save', keep)), saved),
    ),
  );
}

/** @param {boolean} hasModel */
function showAuthor(hasModel) {
  const url = h('input', { required: true, placeholder: 'https://example.com/products' });
  const goal = h('input', {
    disabled: !hasModel,
    placeholder: hasModel ? 'The name and price of each product' : 'Start the server with --model to use this',
  });
  const [examples, result, submit] = [h('div.stack'), h('div'), h('button.primary', 'Find the rows')];
  const addExample = (name = 'Field', value = 'Its value') =>
    examples.append(
      h(
        'div.row',
        h('input', { placeholder: name, 'aria-label': 'Field' }),
        h('input.grow', { placeholder: value, 'aria-label': 'Value' }),
      ),
    );
  addExample('name', 'Blue Mug');
  addExample('price', '12.50');
  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    const pairs = [...examples.children].map((row, at) => [
      row.children[0].value.trim() || `field${at + 1}`,
      row.children[1].value.trim(),
    ]);
    submit.disabled = true;
    result.replaceChildren(h('p.dim', { role: 'status' }, 'Reading the page…'));
    const made = await ask('dashboard/author', {
      url: url.value,
      goal: goal.value,
      examples: pairs.filter(([, value]) => value),
    }).catch(complain);
    result.replaceChildren(made ? previewOf(made) : '');
    submit.disabled = false;
  }
  const more = h('button', { type: 'button', onclick: () => addExample() }, 'Another field');
  main.append(
    h('h1', 'New script'),
    h(
      'form.card',
      { onsubmit },
      h('label', 'The page', url),
      h('h2', 'One record, as the page shows it'),
      examples,
      h('label', 'Or say what you want', goal),
      h('div.row', submit, more),
    ),
    result,
  );
  url.focus();
}
