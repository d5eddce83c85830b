// How late the turns of many monitors start, what `diff` takes for two large runs, and the dashboard's search in one.
//
//   node benches/monitors/run.mjs [MONITORS] [EVERY_SECONDS] [ROWS] [ROWS_OF_A_JOB]
//
// By default 1,000 monitors spread evenly over 30 s, with three turns each, and 1,000,000 rows in jobs of 100.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { binary, median } from '../support/contender.mjs';
import { freeAddress, scratchFolder, start } from '../support/daemon.mjs';
import { peakMegabytes } from '../support/processes.mjs';

const [MONITORS = 1000, EVERY_SECONDS = 30, ROWS = 1_000_000, ROWS_OF_A_JOB = 100] = process.argv.slice(2).map(Number);
assert.ok([MONITORS, EVERY_SECONDS, ROWS, ROWS_OF_A_JOB].every(size => Number.isInteger(size) && size > 0), 'the sizes are whole numbers above 0');
assert.ok(ROWS >= 1000 && ROWS % ROWS_OF_A_JOB === 0, 'ROWS is at least 1000, and a multiple of ROWS_OF_A_JOB');
const [TURNS, SEARCHES, KEY] = [3, 5, 'benchmark'];

/** @param {boolean} isMet */
const verdict = isMet => (isMet ? 'met' : 'MISSED');

/** @param {string} folder its data folder */
async function startServer(folder) {
  const address = await freeAddress();
  const { stop } = await start([binary, 'serve', '--listen', address], 'http://', { TABWARDEN_DATA_DIR: folder, TABWARDEN_API_KEY: KEY });
  /** @param {string} route @param {object} [body] */
  async function ask(route, body) {
    const init = { method: body ? 'POST' : 'GET', body: JSON.stringify(body), headers: { 'x-api-key': KEY } };
    const reply = await fetch(`http://${address}/${route}`, init);
    return reply.ok ? reply.json() : assert.fail(`${route}: ${await reply.text()}`);
  }
  return { ask, stop };
}

async function monitors() {
  const [{ ask, stop }, everyMs] = [await startServer(scratchFolder()), EVERY_SECONDS * 1000];
  // A monitor's first turn is due when it is made, so the times of their making spread them.
  const make = async (/** @type {number} */ n) => {
    await sleep((n * everyMs) / MONITORS);
    await ask('api/v1/monitors', { name: `m${n}`, every: `${EVERY_SECONDS}s`, script: `return { n: ${n}, at: Date.now() }` });
  };
  await Promise.all([...Array(MONITORS).keys()].map(make));
  // Asking nothing until the last turn is due keeps the questions out of the measurement.
  await sleep((TURNS - 1) * everyMs);

  /** Its first turns, once they have ended. @param {number} n @returns {Promise<any[]>} */
  async function turnsOf(n) {
    for (const end = Date.now() + 60_000; Date.now() < end; await sleep(50)) {
      const turns = (await ask(`api/v1/monitors/m${n}`)).turns.toReversed().slice(0, TURNS);
      if (turns[TURNS - 1]?.endedAt) return turns;
    }
    assert.fail(`m${n} has not had ${TURNS} turns`);
  }
  await turnsOf(MONITORS - 1);

  const [turnDelays, scriptDelays] = /** @type {number[][]} */ ([[], []]);
  for (let n = 0; n < MONITORS; n++) {
    const turns = await turnsOf(n);
    for (const [at, { dueAt, startedAt, error, runId }] of turns.entries()) {
      assert.equal(error, null, `m${n} failed: ${error}`);
      assert.equal(dueAt, turns[0].dueAt + at * everyMs, `m${n} missed a turn`);
      const { result } = (await ask(`api/v1/jobs/${runId}-0`)).job;
      assert.equal(result.n, n);
      assert.ok(startedAt >= dueAt && result.at >= startedAt, `m${n} ran before its time`);
      turnDelays.push(startedAt - dueAt);
      scriptDelays.push(result.at - dueAt);
    }
  }
  await stop();

  console.log(`${MONITORS} monitors, every ${EVERY_SECONDS} s, ${turnDelays.length} turns. From the time that a turn is due`);
  for (const [what, delays] of Object.entries({ 'its start': turnDelays, "its script's first line": scriptDelays })) {
    delays.sort((a, b) => a - b);
    const at = (/** @type {number} */ share) => delays[Math.floor(share * (delays.length - 1))];
    console.log(`  to ${what}: median ${at(0.5)} ms, 99th percentile ${at(0.99)} ms, longest ${at(1)} ms (within 1 s: ${verdict(at(1) <= 1000)})`);
  }
}

/** @param {string} folder its data folder @param {string[]} parameters @param {number} status the one that it must end with */
async function tabwarden(folder, parameters, status) {
  const began = performance.now();
  const child = spawn(binary, parameters, { cwd: folder, env: { ...process.env, TABWARDEN_DATA_DIR: folder }, stdio: ['ignore', 'pipe', 'pipe'] });
  let [printed, said, peak] = ['', '', 0];
  const timer = setInterval(() => (peak = Math.max(peak, peakMegabytes(child.pid ?? 0))), 5);
  child.stdout.setEncoding('utf8').on('data', text => parameters[0] !== 'run' && (printed += text));
  child.stderr.on('data', text => (said = (said + text).slice(-4000)));
  const [ended] = await once(child, 'close');
  clearInterval(timer);
  assert.equal(ended, status, said);
  const records = printed.split('\n').filter(Boolean).map(line => JSON.parse(line));
  return { records, peak, seconds: (performance.now() - began) / 1000 };
}

/** In the later run, one row in a hundred has another price, and one in a thousand another key. @param {boolean} isLater */
const script = isLater => `return Array.from({ length: ${ROWS_OF_A_JOB} }, (_, at) => {
  const n = input.page * ${ROWS_OF_A_JOB} + at;
  const [isRenamed, isDearer] = [${isLater} && n % 1000 === 1, ${isLater} && n % 100 === 0];
  const name = n === ${ROWS - 1} ? 'Été' : 'Item ' + n + ' of page ' + input.page;
  return { sku: (isRenamed ? 'new-' : 'sku-') + n, name, price: (n % 500) + (isDearer ? 1.5 : 0.5), inStock: n % 2 === 0 };
});`;

/** @param {string} folder which gets the two runs */
async function diff(folder) {
  writeFileSync(join(folder, 'pages.csv'), ['page', ...Array(ROWS / ROWS_OF_A_JOB).keys(), ''].join('\n'));
  for (const isLater of [false, true]) {
    writeFileSync(join(folder, 'prices.js'), script(isLater));
    await tabwarden(folder, ['run', 'prices.js', '--input', 'pages.csv', '--name', 'prices', '--key', 'sku'], 0);
  }
  const { records, peak, seconds } = await tabwarden(folder, ['diff', 'prices'], 1);

  const expected = [];
  for (let n = 0; n < ROWS; n += 100) expected.push(`changed sku-${n} ${(n % 500) + 0.5} ${(n % 500) + 1.5}`);
  for (let n = 1; n < ROWS; n += 1000) expected.push(`removed sku-${n} 1.5 none`, `added new-${n} none 1.5`);
  const found = records.map(({ change, key, before, after }) => `${change} ${key.sku} ${before?.price ?? 'none'} ${after?.price ?? 'none'}`);
  assert.deepEqual(found.sort(), expected.sort());
  assert.ok(peak > 0, 'diff ended before its memory could be read');
  console.log(
    `diff of two runs of ${ROWS} rows, with ${found.length} changes: ${seconds.toFixed(1)} s, ` +
      `${peak.toFixed(0)} MB at the peak (under 100 MB: ${verdict(peak < 100)})`,
  );
}

/** @param {string} folder which has the runs */
async function search(folder) {
  const [{ id }] = (await tabwarden(folder, ['runs', '--json'], 0)).records;
  const { ask, stop } = await startServer(folder);
  const lastJob = ROWS / ROWS_OF_A_JOB - 1;
  for (const [what, text, expected] of /** @type {const} */ ([
    ['the last row', `sku-${ROWS - 1}`, [lastJob]],
    ['the last row, in another letter case', 'été', [lastJob]],
    ['no row', 'item of no page', []],
  ])) {
    const times = [];
    for (let n = 0; n < SEARCHES; n++) {
      const [began, found] = [performance.now(), []];
      // As the page does, it asks again until the whole run has been read.
      for (let from = 0; from !== null; ) {
        const { jobs, next } = await ask(`dashboard/runs/${id}/jobs?${new URLSearchParams({ text, from: `${from}` })}`);
        found.push(...jobs);
        from = next;
      }
      times.push(performance.now() - began);
      assert.deepEqual(found.map(job => job.index), expected);
    }
    const longest = Math.max(...times);
    console.log(`search for ${what}: median ${median(times).toFixed(0)} ms, longest ${longest.toFixed(0)} ms (under 1 s: ${verdict(longest < 1000)})`);
  }
  await stop();
}

await monitors();
const folder = scratchFolder();
await diff(folder);
await search(folder);
