// Pages a second for tabwarden and its peers. Each is timed as a whole process, and every row is checked.
//
//   node benches/speed/run.mjs [--site shop|docs] [--pages 200] [--jobs 4] [--rounds 3] [--latency MS]
//                              [--chart FILE.svg] [NAME[:JOBS]…]
//
// NAME is one of `contenders.mjs`; with none, all run. `tabwarden:0` has tabwarden choose how many jobs run at once.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { median, run } from '../support/contender.mjs';
import { cpuMs } from '../support/processes.mjs';
import { chart } from './chart.mjs';
import { CONTENDERS, SERVED, commandOf } from './contenders.mjs';
import { docs, shop } from './sites.mjs';

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    site: { type: 'string', default: 'shop' },
    pages: { type: 'string', default: '200' },
    jobs: { type: 'string', default: '4' },
    rounds: { type: 'string', default: '3' },
    latency: { type: 'string', default: '0' },
    chart: { type: 'string' },
  },
});
const openSite =
  options.site === 'docs' ? docs : options.site === 'shop' ? shop : assert.fail('--site is shop or docs');
const site = await openSite(() => (Number(options.latency) ? sleep(Number(options.latency)) : undefined));

const entries = (positionals.length > 0 ? positionals : Object.keys(CONTENDERS)).map(name => {
  const [key, jobs = options.jobs] = name.split(':');
  const contender = CONTENDERS[key] ?? assert.fail(`${key} is none of ${Object.keys(CONTENDERS).join(', ')}`);
  return { name, contender, jobs: Number(jobs), samples: /** @type {{ rate: number, ownMs: number }[]} */ ([]) };
});

/** @param {(typeof entries)[number]} entry */
async function measure({ name, contender, jobs }) {
  const needsBrowser = contender.group !== SERVED;
  const count = Number(options.pages) * (contender.scale ?? 1);
  const urls = Array.from({ length: count }, (_, page) => site.url(page, needsBrowser));
  /** @type {import('../support/contender.mjs').JobRecord[]} */
  const records = [];
  // Between these two records, so that neither the start nor the end counts.
  const [first, last] = [Math.floor(count * 0.1), Math.floor(count * 0.9)];
  let ownMs = 0;
  const seconds = await run(commandOf(contender, site, urls, jobs), (record, pid) => {
    const number = records.push(record);
    if (number === first || number === last) ownMs = cpuMs(pid) - ownMs;
  });
  const results = records.sort((a, b) => a.index - b.index).map(record => record.result);
  assert.deepEqual(
    results,
    urls.map((_, page) => site.rows(page)),
    `${name} gave wrong rows`,
  );
  return { rate: count / seconds, ownMs: ownMs / (last - first) };
}

// They take turns, so that a change in the machine's load falls on all.
for (let round = 1; round <= Number(options.rounds); round++) {
  for (const entry of entries) entry.samples.push(await measure(entry));
  console.error(`round ${round} of ${options.rounds} done`);
}

console.log("| Contender | Pages a second | Each round | Main process's CPU a page |\n|---|--:|---|--:|");
const bars = entries.map(({ name, contender, samples }) => {
  const [rates, ownMs] = [samples.map(sample => sample.rate), median(samples.map(sample => sample.ownMs))];
  const rounds = rates.map(rate => rate.toFixed(1)).join(', ');
  console.log(`| ${name} | ${median(rates).toFixed(1)} | ${rounds} | ${ownMs.toFixed(2)} ms |`);
  return { ...contender, rate: median(rates) };
});
if (options.chart) writeFileSync(options.chart, chart(bars));
