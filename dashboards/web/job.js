// One job: why it ended as it did, and where its time went.

const SHOWN_CHARS = 20_000;

/** @param {unknown} value */
function jsonBlock(value) {
  const text = JSON.stringify(value, null, 2);
  return h(
    'pre',
    { tabindex: 0 },
    text.slice(0, SHOWN_CHARS),
    text.length > SHOWN_CHARS && dim(`\n… and ${count(text.length - SHOWN_CHARS)} more characters`),
  );
}

/** The file and the line at which a failure was thrown. @param {Record<string, string>} sources @param {string} location @param {string} error */
function blameOf(sources, location, error) {
  const places = [...error.matchAll(/\(([^()]+?):(\d+)(?::\d+)?\)/g), /^(.+?):(\d+)(?::\d+)?$/.exec(location)];
  const [, file, line] = places.findLast(place => place && Object.hasOwn(sources, place[1])) ?? [];
  return { file, line: Number(line) };
}

/** @param {Record<string, string>} sources @param {{ file?: string, line: number }} blamed @param {string} entry */
function sourceView(sources, { file: blamedFile, line: blamedLine }, entry) {
  const [names, box] = [Object.keys(sources), h('div.source.mono', { tabindex: 0, 'aria-label': 'Source' })];
  /** @param {string} file */
  const open = file => show(file, file === blamedFile ? blamedLine : undefined);
  const files = h('select', { 'aria-label': 'File', onchange: () => open(files.value) }, names.map(name => h('option', name)));
  /** @param {string} file @param {number} [line] */
  function show(file, line) {
    if (!Object.hasOwn(sources, file)) return;
    /** @param {number} number */
    const mark = number =>
      file === blamedFile && number === blamedLine ? '.blamed' : number === line ? '.chosen' : '';
    const first = Math.max(0, (line ?? 0) - 1000);
    const lines = sources[file]
      .trimEnd()
      .split('\n')
      .slice(first, first + 2000);
    files.value = file;
    fill(
      box,
      lines.map((text, at) => h(`div${mark(first + at + 1)}`, { 'data-line': first + at + 1 }, text || ' ')),
    );
    requestAnimationFrame(() => box.scrollTo(0, (box.querySelector(`[data-line="${line}"]`)?.offsetTop ?? 0) - 160));
  }
  open(blamedFile ?? (names.includes(entry) ? entry : names[0]));
  const place = names.length > 1 ? `${blamedFile}:${blamedLine}` : `line ${blamedLine}`;
  const blame = blamedFile && h('button.link.bad', { onclick: () => open(blamedFile) }, `failed at ${place}`);
  return { view: card(names.length > 1 ? files : names[0], blame, box), show };
}

/** The frame runs nothing, and this page's policy lets it load nothing. Hints that would look up names are removed. @param {string} html */
function inertFrame(html) {
  const parsed = new DOMParser().parseFromString(html, 'text/html');
  parsed
    .querySelectorAll('base, embed, frame, iframe, link, meta, noscript, object, script, template')
    .forEach(element => element.remove());
  parsed.querySelectorAll('a, area').forEach(link => link.removeAttribute('href'));
  return h('iframe', {
    sandbox: '',
    title: 'The page as it was',
    srcdoc: `<!doctype html>${parsed.documentElement.outerHTML}`,
  });
}

/** The ways to look at a page that was kept. @param {any} page @param {string} alt @returns {[string, () => Node][]} */
const viewsOf = ({ screenshot, html }, alt) =>
  [
    screenshot && [
      'Picture',
      () => h('img', { src: `data:image/jpeg;base64,${screenshot}`, alt }),
    ],
    html && ['Page', () => inertFrame(html)],
    html && ['HTML', () => h('pre', { tabindex: 0 }, html)],
  ].filter(Boolean);

/** @param {any} evidence */
function evidenceView(evidence) {
  const [body, views] = [h('div'), viewsOf(evidence, 'The page at the failure')];
  const choices = switcher(
    views.map(([label]) => label),
    0,
    at => body.replaceChildren(views[at][1]()),
  );
  return views.length > 0 && card('At the failure', choices, clipped(evidence.url, '.dim'), body);
}

/** @param {string[]} labels @param {number} first @param {(at: number) => void} show */
function switcher(labels, first, show) {
  /** @param {number} chosen */
  const choose = chosen => (
    buttons.forEach((button, at) => button.setAttribute('aria-pressed', String(at === chosen))),
    show(chosen)
  );
  const buttons = labels.map((label, at) => h('button', { onclick: () => choose(at) }, label));
  if (labels.length) choose(first);
  return h('div.row', { role: 'group' }, buttons);
}

/** @param {Span[]} spans @param {any[]} loaded */
function requestsView(spans, loaded) {
  const judged = spans
    .filter(span => span.name.startsWith('egress '))
    .map(span => {
      const fields = fieldsOf(span);
      return {
        place: fields['url.full'] ?? `${span.name.slice(7)}:${fields['server.port']}`,
        verdict: fields.verdict ?? 'cancelled',
        why: fields['error.message'] ?? fields.rule ?? '',
      };
    });
  const groups = [...Map.groupBy(judged, entry => JSON.stringify(entry)).values()].sort(([a], [b]) =>
    b.verdict.localeCompare(a.verdict),
  );
  const verdicts = groups
    .slice(0, 200)
    .map(({ 0: { place, verdict, why }, length }) => [badge(verdict), clipped(place), clipped(why, '.dim'), length]);
  const origin = URL.parse(loaded[0]?.url ?? '')?.origin ?? '';
  const requests = loaded
    .slice(0, 200)
    .map(({ url, kind, status, durationMs }) => [
      h(status >= 400 ? 'span.bad' : 'span', status || '–'),
      clipped(url.startsWith(`${origin}/`) ? url.slice(origin.length) : url),
      dim(kind),
      lasting(durationMs),
    ]);
  return card(
    'Network',
    null,
    table(['Guard', 'Address', 'Rule', 'Times'], verdicts, 'It made no connection.'),
    requests.length > 0 && table(['Status', 'The page loaded', 'As', 'Time'], requests),
  );
}

/** @param {any} story @param {any} attempt */
function attemptView({ sources, entry, job }, attempt) {
  /** @type {Span[]} */
  const spans = attempt?.spans.kept ?? [];
  const ending = spans.length > 0 ? fieldsOf(spans[spans.length - 1]) : { 'error.message': job.error };
  const source = sourceView(sources, blameOf(sources, ending['error.location'] ?? '', ending['error.message'] ?? ''), entry);
  if (!attempt) {
    const why = /queued|running/.test(job.status)
      ? 'A trace appears when its attempt has ended.'
      : 'No trace is kept of this job.';
    return h('div.columns.wide-first', card('Waterfall', null, h('p.dim', why)), source.view);
  }
  const lines = attempt.console.kept
    .map(fieldsOf)
    .map((/** @type {any} */ { level, text }) => h(/warn|error/i.test(level) ? 'div.bad' : 'div', text));
  const dropped =
    attempt.spans.dropped > 0 && h('p.dim', `Its earliest ${several(attempt.spans.dropped, 'span')} were not kept.`);
  const steps = attempt.steps?.length > 0 && stepsView(attempt.steps, attempt.droppedSteps, source.show);
  const left = [
    waterfall(spans, ending, fields => source.show(fields['code.file.path'], fields['code.line.number'])),
    dropped,
    requestsView(spans, attempt.evidence?.requests ?? []),
  ];
  const right = [
    source.view,
    attempt.evidence && evidenceView(attempt.evidence),
    lines.length > 0 && card('Console', null, h('pre', { tabindex: 0 }, lines)),
  ];
  return h('div.stack', steps, h('div.columns.wide-first', h('div.stack', left), h('div.stack', right)));
}

/** A script's calls, or the commands of a client, which makes none. @param {Span[]} spans */
function countCalls(spans) {
  const calls = spans.filter(({ name }) => name.startsWith('syscall'));
  return calls.length || spans.filter(({ name, parent }) => name.startsWith('cdp') && parent === 1).length;
}

/** @param {any} story @param {Child} runLabel */
function jobView(story, runLabel) {
  const { job, attempts } = story;
  const body = h('div');
  const labels = attempts.map((/** @type {unknown} */ _, /** @type {number} */ at) => `Attempt ${at + 1}`);
  const choices = switcher(labels.length ? labels : [''], Math.max(0, labels.length - 1), at =>
    body.replaceChildren(attemptView(story, attempts[at])),
  );
  document.title = `Row ${job.index} · tabwarden`;
  return [
    h(
      'div.row',
      h('h1', `Row ${count(job.index)}`),
      badge(job.status),
      h('span.dim.grow', 'of run ', runLabel),
      job.traceId && h('span.dim.mono.wrap', `trace ${job.traceId}`),
    ),
    job.error && h('div.notice', { role: 'alert' }, h('b', job.errorCode), h('pre', job.error)),
    figures([
      ['Queued', lasting(job.startedAt && job.startedAt - job.createdAt)],
      ['Last attempt', lasting(job.durationMs)],
      ['Attempts', job.attempts],
      [
        'Calls',
        attempts.length
          ? count(countCalls(attempts.at(-1).spans.kept))
          : '–',
      ],
    ]),
    labels.length > 1 && choices,
    body,
    h(
      'div.columns',
      card('Input', null, jsonBlock(job.input)),
      job.result !== null && card('Result', null, jsonBlock(job.result)),
    ),
    job.artifacts.length > 0 && card('Artifacts', null, h('pre', job.artifacts.join('\n'))),
  ];
}
