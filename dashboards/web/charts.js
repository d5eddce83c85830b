// Charts of the last minutes, from one beat a second.

/** @typedef {{ time: number, completed: number, failed: number, medianMs: number | null, slowMs: number | null }} Beat */
/** @typedef {{ label: string, tone: string, value: (beats: Beat[]) => number | null }} Series */

const SLOTS = 60;

/** @param {Beat[]} beats @param {keyof Beat} field */
function mean(beats, field) {
  const values = beats.flatMap(beat => beat[field] ?? []);
  return values.length ? values.reduce((sum, value) => sum + value) / values.length : null;
}

/** @param {number} value */
function roundedUp(value) {
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * ([1, 2, 4, 6, 8].find(step => step * unit >= value) ?? 10);
}

/**
 * @param {string} title
 * @param {Beat[]} beats
 * @param {Series[]} series As bars, each stands on the one before.
 * @param {{ bars?: boolean, label: (value: number) => string }} how
 */
function chart(title, beats, series, { bars, label }) {
  const seconds = Math.max(1, Math.ceil(beats.length / SLOTS));
  const slotOf = (/** @type {Beat} */ beat) => Math.floor(Math.round(beat.time / 1000) / seconds);
  const slots = Map.groupBy(beats, slotOf);
  const last = beats.length ? slotOf(beats[beats.length - 1]) : 0;
  const columns = Array.from({ length: SLOTS }, (_, at) =>
    series.map(({ value }) => value(slots.get(last - SLOTS + 1 + at) ?? [])),
  );
  /** @param {(number | null)[]} values */
  const sum = values => values.reduce((/** @type {number} */ sum, value) => sum + (value ?? 0), 0);
  const top = roundedUp(
    Math.max(1, ...columns.flatMap(values => (bars ? sum(values) : values.map(value => value ?? 0)))),
  );
  const y = (/** @type {number} */ value) => 100 - (100 * value) / top;
  const paths = series.map(({ tone }, which) => {
    const steps = columns.map((values, x) => {
      const [value, base] = [values[which], sum(values.slice(0, which))];
      if (value === null) return '';
      if (bars) return `M${x + 0.1},${y(base)}V${y(base + value)}h0.8V${y(base)}z`;
      return `${columns[x - 1]?.[which] == null ? 'M' : 'L'}${x + 0.5},${y(value)}h0`;
    });
    return h(`path.tone.${tone}${bars ? '.area' : ''}`, { d: steps.join('') });
  });
  const picture = h(
    'svg',
    {
      viewBox: `0 0 ${SLOTS} 100`,
      preserveAspectRatio: 'none',
      role: 'img',
      'aria-label': `${title}, up to ${label(top)}`,
    },
    h('path.rule', { d: [0, 50, 100].map(level => `M0,${level}H${SLOTS}`).join('') }),
    paths,
  );
  const axes = [
    h(
      'div.y',
      [top, top / 2, 0].map(value => h('span', value ? label(value) : 0)),
    ),
    picture,
    h('div.x', h('span', `${seconds} min ago`), h('span', 'now')),
  ];
  return card(
    title,
    series.length > 1 && series.map(({ tone, label }) => h(`span.key.tone.${tone}`, label)),
    h('div.chart', axes),
  );
}

/** @param {Beat[]} beats */
function charts(beats) {
  /** @param {string} label @param {string} tone @param {keyof Beat} field @returns {Series} */
  const of = (label, tone, field) => ({ label, tone, value: some => mean(some, field) });
  /** @param {Beat[]} some */
  const failing = some => {
    const [completed, failed] = [mean(some, 'completed') ?? 0, mean(some, 'failed') ?? 0];
    return failed ? (100 * failed) / (completed + failed) : null;
  };
  return [
    chart('Jobs a second', beats, [of('completed', 'completed', 'completed'), of('failed', 'failed', 'failed')], {
      bars: true,
      label: count,
    }),
    chart('Job time', beats, [of('median', 'running', 'medianMs'), of('95%', 'waiting', 'slowMs')], { label: lasting }),
    chart('Share that failed', beats, [{ label: 'failed', tone: 'failed', value: failing }], {
      bars: true,
      label: share => `${share}%`,
    }),
  ];
}
