// How tabwarden holds up at scale. Every row is checked.
//
//   node benches/scale/run.mjs rows 100000     fetch-only jobs: time, and the supervisor's peak memory
//   node benches/scale/run.mjs soak 10000      browser jobs: the whole tree's memory, by tenth of the run
//   node benches/scale/run.mjs sessions 200    that many sessions at once, on a site that answers only then
//
// A third argument sets `-j` for the first two. TABWARDEN_ENGINE chooses the engine, as it does for any run.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { file, run, tabwarden } from '../support/contender.mjs';
import { cpuMs, peakMegabytes, treeMegabytes } from '../support/processes.mjs';
import { serve } from '../support/site.mjs';

const [kind, count, jobs] = [process.argv[2], Number(process.argv[3]), process.argv[4]];
const plan = {
  rows: { script: 'scale/fetch.js', path: 'text', options: ['-j', jobs ?? '8'] },
  soak: { script: 'scale/render.js', path: 'page', options: ['-j', jobs ?? '4'] },
  sessions: { script: 'scale/render.js', path: 'page', options: ['-j', `${count}`, '--limit', 'navigation_ms=120000'] },
}[kind];
assert(plan && count > 0, 'usage: run.mjs rows|soak|sessions COUNT [JOBS]');

const page = readFileSync(file('scale/page.html'));
/** @type {(() => void)[]} */
const held = [];
let [supervisor, done, supervisorPeak, supervisorMs, allOpenMegabytes] = [0, 0, 0, 0, 0];

const origin = await serve((request, response) => {
  const [, path, n] = request.url?.split('/') ?? [];
  const answer = () => void response.setHeader('content-type', 'text/html').end(path === 'page' ? page : `row ${n}`);
  if (kind !== 'sessions' || path !== 'page') return answer();
  if (held.push(answer) < count) return;
  allOpenMegabytes = treeMegabytes(supervisor);
  held.forEach(release => release());
});

/** @type {number[][]} */
const tenths = Array.from({ length: 10 }, () => []);
setInterval(() => {
  supervisorPeak = Math.max(supervisorPeak, peakMegabytes(supervisor));
  supervisorMs = Math.max(supervisorMs, cpuMs(supervisor));
}, 100).unref();
if (kind === 'soak')
  setInterval(() => tenths[Math.floor((done * 10) / count)]?.push(treeMegabytes(supervisor)), 1000).unref();

const seen = new Uint8Array(count);
const rows = ['n', ...Array.from({ length: count }, (_, n) => `${n}`)];
const seconds = await run(
  tabwarden(plan.script, ['--url', `${origin}/${plan.path}/{{n}}`, ...plan.options], rows),
  ({ index, result, error }) => {
    assert(seen[index]++ === 0 && result === `row ${index}`, `row ${index} is wrong or came twice: ${error ?? result}`);
    done++;
  },
  pid => (supervisor = pid),
);
assert.equal(done, count);

console.log(`${done} jobs in ${seconds.toFixed(1)} s, ${(done / seconds).toFixed(1)} a second, all right`);
console.log(`the supervisor: ${supervisorPeak.toFixed(0)} MB at its peak, ${(supervisorMs / done).toFixed(2)} ms of CPU a job`);
if (kind === 'sessions') console.log(`the whole tree with all sessions open: ${allOpenMegabytes.toFixed(0)} MB`);
if (kind === 'soak') {
  const means = tenths.map(samples => samples.reduce((sum, sample) => sum + sample, 0) / samples.length);
  console.log(`the whole tree's mean, by tenth: ${means.map(mean => mean.toFixed(0)).join(', ')} MB`);
}
