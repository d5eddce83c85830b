// Times a URL until it is told to stop. It has a thread of its own, so that the clients' work is not timed with it.
import { setTimeout as sleep } from 'node:timers/promises';
import { parentPort, workerData } from 'node:worker_threads';

/** @type {number[]} */
const times = [];
parentPort?.on('message', () => parentPort?.postMessage(times.toSorted((a, b) => a - b)));
for (;;) {
  const began = performance.now();
  // A server that has just been killed gives no answer to time.
  const answer = await fetch(workerData).then(reply => reply.text()).catch(() => {});
  if (answer) times.push(performance.now() - began);
  await sleep(10);
}
