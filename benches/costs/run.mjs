// What the small things cost: a syscall, a `sys.eval`, the start, an open session, and tracing.
//
//   node benches/costs/run.mjs [syscall] [eval] [start] [memory] [tracing]
import assert from 'node:assert/strict';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { CONTENDERS, commandOf } from '../speed/contenders.mjs';
import { shop } from '../speed/sites.mjs';
import { browser, median, run, tabwarden } from '../support/contender.mjs';
import { Browser } from '../support/devtools.mjs';
import { cpuMs, machineCpuMs, treeCpuMs, treeMegabytes } from '../support/processes.mjs';

const [SYSCALLS, EVALS, STARTS, SESSIONS, PAGES, ROUNDS] = [20_000, 2000, 21, 100, 100, 5];

/** @type {(count: number, measure: () => Promise<number>) => Promise<number>} */
async function medianOf(count, measure) {
  const samples = [];
  while (samples.length < count) samples.push(await measure());
  return median(samples);
}

async function syscallMicros() {
  let cpu = 0;
  // The second job keeps the processes there to be read.
  const command = tabwarden(
    'costs/calls.js',
    ['-j', '1', '--set', `count=${SYSCALLS}`],
    ['call', 'capabilities', 'rest'],
  );
  await run(command, (_, pid) => (cpu ||= treeCpuMs(pid)));
  return (cpu * 1000) / SYSCALLS;
}

/** @param {string} url */
async function evalMicros(url) {
  let ms = 0;
  await run(
    tabwarden('costs/calls.js', ['--url', url, '--set', 'call=eval', '--set', `count=${EVALS}`]),
    ({ result }) => (ms = result),
  );
  return (ms * 1000) / EVALS;
}

/** @param {string} url */
async function bareEvalMicros(url) {
  const folder = mkdtempSync(join(tmpdir(), 'tabwarden-bench-'));
  const chromium = Browser.launch(browser(), folder);
  const tab = await chromium.openTab();
  await tab.goto(url);
  assert.equal(await tab.evaluate('1 + 1'), 2);
  const began = performance.now();
  for (let left = EVALS; left > 0; left--) await tab.evaluate('1 + 1');
  const ms = performance.now() - began;
  await chromium.close();
  rmSync(folder, { recursive: true, maxRetries: 5 });
  return (ms * 1000) / EVALS;
}

async function startMs() {
  let [began, ms] = [0, 0];
  const command = tabwarden('costs/nothing.js', []);
  await run(
    scratch => ((began = performance.now()), command(scratch)),
    () => (ms = performance.now() - began),
  );
  return ms;
}

/** The shop holds back every page's goods until all sessions have asked for theirs. @param {string} name */
async function sessionMegabytes(name) {
  let [root, total] = [0, 0];
  /** @type {((value?: unknown) => void)[]} */
  const held = [];
  const hold = () =>
    new Promise(release => {
      if (held.push(release) < SESSIONS) return;
      total = treeMegabytes(root);
      held.forEach(one => one());
    });
  const site = await shop(path => (path.startsWith('/cards/') ? hold() : undefined));
  const urls = Array.from({ length: SESSIONS }, (_, page) => site.url(page, true));
  const check = (/** @type {any} */ { index, result }) => assert.deepEqual(result, site.rows(index));
  await run(commandOf(CONTENDERS[name], site, urls, SESSIONS), check, pid => (root = pid));
  return total / SESSIONS;
}

/** Of the whole machine, less this process, since a browser's children are not all waited for. @param {string[]} options */
async function cpuMsAPage(options) {
  const site = await shop(() => undefined);
  const command = commandOf(
    CONTENDERS.tabwarden,
    site,
    Array.from({ length: PAGES }, (_, page) => site.url(page, true)),
    4,
  );
  const others = () => machineCpuMs() - cpuMs(process.pid);
  const before = others();
  await run(
    scratch => [...command(scratch), ...options],
    ({ index, result }) => assert.deepEqual(result, site.rows(index)),
  );
  return (others() - before) / PAGES;
}

/** @type {Record<string, () => Promise<string>>} */
const COSTS = {
  syscall: async () =>
    `A syscall with no page: ${(await medianOf(ROUNDS, syscallMicros)).toFixed(0)} µs of CPU, in supervisor and guest`,
  async eval() {
    const url = (await shop(() => undefined)).url(0, false);
    const [ours, bare] = /** @type {number[][]} */ ([[], []]);
    while (ours.length < ROUNDS) {
      ours.push(await evalMicros(url));
      bare.push(await bareEvalMicros(url));
    }
    const [a, b] = [median(ours), median(bare)];
    return `sys.eval: ${a.toFixed(0)} µs; a bare Runtime.evaluate: ${b.toFixed(0)} µs; ${(a / b).toFixed(2)} times`;
  },
  start: async () => `From the start to the first record: ${(await medianOf(STARTS, startMs)).toFixed(1)} ms`,
  async memory() {
    const [ours, theirs] = [await sessionMegabytes('tabwarden'), await sessionMegabytes('playwright')];
    return `An open session, one of ${SESSIONS}: ${ours.toFixed(1)} MB; Playwright's: ${theirs.toFixed(1)} MB`;
  },
  async tracing() {
    const [traced, untraced] = /** @type {number[][]} */ ([[], []]);
    while (traced.length < ROUNDS) {
      traced.push(await cpuMsAPage([]));
      untraced.push(await cpuMsAPage(['--limit', 'trace_bytes=0']));
    }
    const [a, b] = [median(traced), median(untraced)];
    return `CPU a page, traced: ${a.toFixed(1)} ms; untraced: ${b.toFixed(1)} ms; ${(100 * (a / b - 1)).toFixed(1)}% more`;
  },
};

for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(COSTS)) {
  console.log(await (COSTS[name] ?? assert.fail(`${name} is none of ${Object.keys(COSTS).join(', ')}`))());
}
