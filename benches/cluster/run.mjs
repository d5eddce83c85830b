// How throughput grows with workers on a slow site, and how fast one submitter can feed them. It needs `nats-server`.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { binary, run, tabwarden } from '../support/contender.mjs';
import { freeAddress, scratchFolder, start } from '../support/daemon.mjs';
import { cpuMs } from '../support/processes.mjs';
import { serve } from '../support/site.mjs';

const [SLOW_MS, SLOTS, SLOW_JOBS, QUICK_JOBS] = [500, 4, 400, 20_000];

const [[host, port], folder] = [(await freeAddress()).split(':'), scratchFolder()];
const broker = await start(['nats-server', '-js', '-a', host, '-p', port, '-sd', folder], 'Server is ready');
const site = await serve((request, response) => void sleep(SLOW_MS).then(() => response.end(request.url)));
const common = ['--nats', `nats://${host}:${port}`, '--allow', site];

/**
 * @param {{ workers: number, slots: number, jobs: number, script: string }} plan
 * @param {(index: number) => unknown} expected
 */
async function measure({ workers, slots, jobs, script }, expected) {
  const command = [binary, 'worker', ...common, '-j', `${slots}`, '--data-dir', folder];
  const crew = await Promise.all(Array.from({ length: workers }, () => start(command, 'takes jobs')));
  const [rows, seen] = [Array.from({ length: jobs }, (_, n) => `${site}/${n}`), new Set()];
  let ownMs = 0;
  const seconds = await run(tabwarden(script, common, ['url', ...rows]), ({ index, result }, pid) => {
    assert(!seen.has(index) && result === expected(index), `row ${index} is wrong or came twice`);
    if (seen.add(index).size === Math.floor(jobs * 0.9)) ownMs = cpuMs(pid) / seen.size;
  });
  assert.equal(seen.size, jobs);
  await Promise.all(crew.map(worker => worker.stop()));
  return { rate: jobs / seconds, ownMs };
}

/** @param {number} workers */
const onSlowSite = async workers =>
  (await measure({ workers, slots: SLOTS, jobs: SLOW_JOBS, script: 'scale/fetch.js' }, n => `/${n}`)).rate;

const [one, four] = [await onSlowSite(1), await onSlowSite(4)];
console.log(`1 worker: ${one.toFixed(1)} jobs a second; 4: ${four.toFixed(1)}; ${(four / one).toFixed(2)} times`);
const { rate, ownMs } = await measure({ workers: 2, slots: 32, jobs: QUICK_JOBS, script: 'costs/nothing.js' }, () => 1);
console.log(
  `jobs that do nothing: ${rate.toFixed(0)} a second, with ${ownMs.toFixed(2)} ms of the submitter's CPU each`,
);
await broker.stop();
