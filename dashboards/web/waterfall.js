// One attempt's spans as a tree of bars.

/**
 * Times are microseconds from the start of the job.
 * @typedef {{ id: number, parent: number, name: string, start: number, length: number, fields: [string, any][] }} Span
 */

const SPANS_AT_ONCE = 400;

/** @param {Span} span @returns {Record<string, any>} */
const fieldsOf = span => Object.fromEntries(span.fields);

/** @param {Span} span */
const hasFailed = span =>
  span.fields.some(([name, value]) => name === 'error.type' || (name === 'verdict' && value !== 'allowed'));

/**
 * @param {Span[]} spans
 * @param {Record<string, any>} ending The fields of the attempt's own span.
 * @param {(fields: Record<string, any>) => void} onChoose
 */
function waterfall(spans, ending, onChoose) {
  const known = new Set(spans.map(span => span.id));
  const below = Map.groupBy(
    spans.toSorted((a, b) => a.start - b.start),
    span => (known.has(span.parent) ? span.parent : 0),
  );
  const begin = spans.reduce((least, span) => Math.min(least, span.start), Infinity);
  const whole = spans.reduce((most, span) => Math.max(most, span.start + span.length - begin), 1);
  const open = new Set(spans.filter(span => /^(attempt|guest)$/.test(span.name)).map(span => span.id));
  const [list, details] = [h('div.waterfall'), h('div')];
  let most = SPANS_AT_ONCE;
  /** @type {Span | undefined} */
  let chosen;

  /** @param {Span} span */
  function choose(span) {
    chosen = span;
    const fields = [['starts at', lasting((span.start - begin) / 1000)], ...span.fields];
    fill(
      details,
      h(
        'dl.fields.mono',
        fields.map(([name, value]) => [h('dt.dim', name), h('dd', String(value))]),
      ),
    );
  }

  /** @param {number} parent @param {number} depth @returns {[Span, number][]} */
  const shown = (parent, depth) =>
    (below.get(parent) ?? []).flatMap(span => [
      /** @type {[Span, number]} */ ([span, depth]),
      ...(open.has(span.id) ? shown(span.id, depth + 1) : []),
    ]);

  /** @param {[Span, number]} entry */
  function row([span, depth]) {
    const fields = fieldsOf(span);
    const about =
      fields.awaits ?? fields['url.full'] ?? fields.verdict ?? (fields.queued && 'waited for the tab') ?? '';
    const onclick = () => {
      if (!open.delete(span.id)) open.add(span.id);
      choose(span);
      onChoose(fields);
      draw();
    };
    const style = `left:${(100 * (span.start - begin)) / whole}%;width:${(100 * span.length) / whole}%`;
    return h(
      `button.span.tone.${span.name.split(' ')[0]}${hasFailed(span) ? '.failed' : ''}`,
      {
        onclick,
        'data-key': span.id,
        'aria-current': span === chosen && 'true',
        'aria-expanded': below.has(span.id) && String(open.has(span.id)),
      },
      h('span.clip', { style: `padding-left:${depth * 12}px`, title: about }, h('b', span.name), ' ', dim(about)),
      h('span.track', h('i', { style })),
      h('span', lasting(span.length / 1000)),
    );
  }

  function draw() {
    const rows = shown(0, 0);
    const onclick = () => ((most *= 4), draw());
    fill(
      list,
      rows.slice(0, most).map(row),
      rows.length > most && h('button', { onclick }, `Show more of the other ${count(rows.length - most)}`),
    );
  }

  list.addEventListener('keydown', (/** @type {any} */ event) => {
    const next = { ArrowDown: event.target.nextElementSibling, ArrowUp: event.target.previousElementSibling }[
      /** @type {string} */ (event.key)
    ];
    if (next) (event.preventDefault(), next.focus());
  });
  // A call whose failure the script caught is not why it ended.
  const blamed = spans.findLast(span => {
    const fields = fieldsOf(span);
    const place = `${fields['code.file.path']}:${fields['code.line.number']}`;
    const isThere = !ending['error.location'] || !fields['code.file.path'] || `${ending['error.location']}:`.startsWith(`${place}:`);
    return span.name.startsWith('syscall') && hasFailed(span) && fields['error.type'] === ending['error.type'] && isThere;
  });
  if (blamed) choose(blamed);
  draw();
  const expand = () => (spans.forEach(span => open.add(span.id)), draw());
  return card('Waterfall', h('button', { onclick: expand }, 'Show every hop'), list, details);
}
