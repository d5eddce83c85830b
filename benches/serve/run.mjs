// 50 clients submit 10,000 jobs one by one, while the server is killed twice. No acknowledged job may be lost.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import { binary, file } from '../support/contender.mjs';
import { freeAddress, scratchFolder, start } from '../support/daemon.mjs';
import { serve } from '../support/site.mjs';

const [JOBS, CLIENTS, KILLS, KEY] = [10_000, 50, 2, 'benchmark'];

const [site, address] = [await serve((request, response) => void response.end(request.url)), await freeAddress()];
const command = [binary, 'serve', '--listen', address, '--allow', site, '--services', file('scale')];
const variables = { TABWARDEN_DATA_DIR: scratchFolder(), TABWARDEN_API_KEY: KEY };
let server = await start(command, 'http://', variables);

/** Asks again while the server is away. @param {string} route @param {object} [body] */
async function ask(route, body) {
  const init = { method: body ? 'POST' : 'GET', body: JSON.stringify(body), headers: { 'x-api-key': KEY } };
  for (const end = Date.now() + 30_000; Date.now() < end; await sleep(50)) {
    const answer = await fetch(`http://${address}/api/v1/${route}`, init)
      .then(reply => reply.json())
      .catch(() => {});
    if (answer) return answer.success ? answer : assert.fail(answer.error);
  }
  assert.fail('the server did not come back');
}

/** @param {(n: number) => Promise<void>} work */
function forEachJob(work) {
  const numbers = Array(JOBS).keys();
  const client = async () => {
    for (const n of numbers) await work(n);
  };
  return Promise.all(Array.from({ length: CLIENTS }, client));
}

const prober = new Worker(new URL('probe.mjs', import.meta.url), { workerData: `http://${address}/health` });
const [began, ids] = [performance.now(), /** @type {string[]} */ ([])];
const seconds = () => ((performance.now() - began) / 1000).toFixed(1);
await forEachJob(async n => {
  if (n > 0 && n % Math.ceil(JOBS / (KILLS + 1)) === 0) {
    await server.stop();
    server = await start(command, 'http://', variables);
  }
  ids[n] = (await ask('services/fetch/execute', { input: { url: `${site}/${n}` } })).jobId;
});
console.log(`${JOBS} jobs acknowledged in ${seconds()} s, with ${KILLS} kills`);
await forEachJob(async n => assert.equal((await ask(`jobs/${ids[n]}/wait`)).job.result, `/${n}`));
console.log(`all of them had the right result after ${seconds()} s`);

prober.postMessage('stop');
const [times] = await once(prober, 'message');
const at = (/** @type {number} */ share) => times[Math.floor(share * (times.length - 1))].toFixed(1);
console.log(
  `/health, ${times.length} times: median ${at(0.5)} ms, 99th percentile ${at(0.99)} ms, longest ${at(1)} ms`,
);
await Promise.all([server.stop(), prober.terminate()]);
