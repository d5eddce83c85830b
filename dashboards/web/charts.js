// Charts of the last minutes, from one beat a second.

/** @typedef {{ time: number, completed: number, failed: number, timesMs: number[] }} Beat */
/** @typedef {{ label: string, tone: string, value: (beats: Beat[]) => number | null }} Series */

const SLOTS = 60;

/** @param {Beat[]} beats @param {'completed' | 'failed'} field */
const mean = (beats, field) => (beats.length ? beats.reduce((sum, beat) => sum + beat[field], 0) / beats.length : null);

/** Of all the jobs of `beats`: each of a beat's times stands for its share of them. @param {Beat[]} beats @param {number} share */
function percentile(beats, share) {
  const times = beats.flatMap(({ timesMs, completed, failed }) => timesMs.map(ms => [ms, (completed + failed) / timesMs.length]));
  let left = share * times.reduce((sum, [, jobs]) => sum + jobs, 0);
  return times.sort(([a], [b]) => a - b).find(([, jobs]) => (left -= jobs) <= 1e-9)?.[0] ?? null;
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
  /** @param {'completed' | 'failed'} field @returns {Series} */
  const of = field => ({ label: field, tone: field, value: some => mean(some, field) });
  /** @param {string} label @param {string} tone @param {number} share @returns {Series} */
  const time = (label, tone, share) => ({ label, tone, value: some => percentile(some, share) });
  /** @param {Beat[]} some */
  const failing = some => {
    const [completed, failed] = [mean(some, 'completed') ?? 0, mean(some, 'failed') ?? 0];
    return failed ? (100 * failed) / (completed + failed) : null;
  };
  return [
    chart('Jobs a second', beats, [of('completed'), of('failed')], {
      bars: true,
      label: count,
    }),
    chart('Job time', beats, [time('median', 'running', 0.5), time('95%', 'waiting', 0.95)], { label: lasting }),
    chart('Share that failed', beats, [{ label: 'failed', tone: 'failed', value: failing }], {
      bars: true,
      label: share => `${share}%`,
    }),
  ];
}
