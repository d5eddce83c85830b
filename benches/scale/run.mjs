// How tabwarden holds up at scale. Every row is checked. Linux only, since memory is read from /proc.
//
//   node benches/scale/run.mjs rows 100000     fetch-only jobs: time, and the host's peak memory
//   node benches/scale/run.mjs soak 10000      browser jobs: the whole tree's memory, by tenth of the run
//   node benches/scale/run.mjs sessions 200    that many sessions at once, on a site that answers only then
//
// The binary is $TABWARDEN, or target/release/tabwarden.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';

const [kind, count] = [process.argv[2], Number(process.argv[3])];
const plan = {
  rows: { script: 'fetch.js', path: 'text', options: ['-j', '8'] },
  soak: { script: 'render.js', path: 'page', options: ['-j', '4'] },
  sessions: { script: 'render.js', path: 'page', options: ['-j', `${count}`, '--limit', 'navigation_ms=120000'] },
}[kind];
assert(plan && count > 0, 'usage: run.mjs rows|soak|sessions COUNT');

const beside = name => fileURLToPath(new URL(name, import.meta.url));
const read = path => {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return ''; // The process has just ended.
  }
};
const megabytes = (path, field) => Number(read(path).match(new RegExp(`^${field}:\\s+(\\d+)`, 'm'))?.[1] ?? 0) / 1024;

/** The proportional set size of a process and all below it. */
function treeMegabytes(root) {
  const ids = readdirSync('/proc').filter(name => /^\d+$/.test(name));
  const parents = new Map(ids.map(id => [id, read(`/proc/${id}/stat`).split(') ').at(-1).split(' ')[1]]));
  const inTree = id => id === `${root}` || (parents.has(id) && inTree(parents.get(id)));
  return ids.filter(inTree).reduce((sum, id) => sum + megabytes(`/proc/${id}/smaps_rollup`, 'Pss'), 0);
}

const page = read(beside('page.html'));
const held = [];
let allOpenMegabytes;
const server = createServer((request, response) => {
  const [, path, n] = request.url.split('/');
  const answer = () => response.setHeader('content-type', 'text/html').end(path === 'page' ? page : `row ${n}`);
  if (kind !== 'sessions' || path !== 'page') return answer();
  if (held.push(answer) < count) return;
  allOpenMegabytes = treeMegabytes(host.pid);
  held.forEach(release => release());
});
await once(server.listen(0, '127.0.0.1'), 'listening');

const scratch = mkdtempSync(join(tmpdir(), 'scale-'));
const input = join(scratch, 'rows.csv');
writeFileSync(input, `n\n${Array.from({ length: count }, (_, n) => n).join('\n')}\n`);
const url = `http://127.0.0.1:${server.address().port}/${plan.path}/{{n}}`;
const began = performance.now();
const host = spawn(
  process.env.TABWARDEN ?? 'target/release/tabwarden',
  ['run', beside(plan.script), '--input', input, '--url', url, '--retries', '0', '--data-dir', scratch, ...plan.options],
  { stdio: ['ignore', 'pipe', 'inherit'] },
);
const exited = once(host, 'exit');

const seen = new Uint8Array(count);
const tenths = Array.from({ length: 10 }, () => []);
let [done, wrong, hostPeak] = [0, 0, 0];
const samplers = [
  setInterval(() => (hostPeak = Math.max(hostPeak, megabytes(`/proc/${host.pid}/status`, 'VmHWM'))), 100),
  kind === 'soak' && setInterval(() => tenths[Math.floor((done * 10) / count)]?.push(treeMegabytes(host.pid)), 1000),
];
for await (const line of createInterface({ input: host.stdout })) {
  const { index, result, error } = JSON.parse(line);
  done++;
  if ((seen[index]++ || result !== `row ${index}`) && wrong++ < 5) console.error(`row ${index}: ${error ?? result}`);
}
const [status] = await exited;
const seconds = (performance.now() - began) / 1000;
samplers.forEach(clearInterval);
server.close();
rmSync(scratch, { recursive: true });

console.log(`${done} jobs in ${seconds.toFixed(1)} s, ${(done / seconds).toFixed(1)} a second; ${wrong} wrong`);
console.log(`the host's peak: ${hostPeak.toFixed(0)} MB`);
if (kind === 'sessions') console.log(`the whole tree with all sessions open: ${allOpenMegabytes?.toFixed(0)} MB`);
if (kind === 'soak') {
  const means = tenths.map(samples => samples.reduce((sum, sample) => sum + sample, 0) / samples.length);
  console.log(`the whole tree's mean, by tenth: ${means.map(mean => mean.toFixed(0)).join(', ')} MB`);
}
assert.deepEqual({ status, done, wrong }, { status: 0, done: count, wrong: 0 });
