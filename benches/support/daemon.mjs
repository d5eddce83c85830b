// A program that runs beside a benchmark, and ends with it.
import { spawn } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { once } from 'node:events';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'tabwarden-bench-'));
  process.on('exit', () => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  return folder;
}

export async function freeAddress() {
  const probe = createServer();
  await once(probe.listen(0, '127.0.0.1'), 'listening');
  const { port } = /** @type {import('node:net').AddressInfo} */ (probe.address());
  await once(probe.close(), 'close');
  return `127.0.0.1:${port}`;
}

/**
 * @param {string[]} command
 * @param {string} ready what it prints once it is
 * @param {Record<string, string>} [variables]
 * @returns {Promise<{ stop: () => Promise<unknown> }>} `stop` is `kill -9`
 */
export async function start([program, ...parameters], ready, variables) {
  const child = spawn(program, parameters, { env: { ...process.env, ...variables } });
  const kill = () => child.kill('SIGKILL');
  process.prependListener('exit', kill);
  let said = '';
  await new Promise((resolve, reject) => {
    const hear = (/** @type {Buffer} */ text) => (said = (said + text).slice(-4000)).includes(ready) && resolve(child);
    child.stdout.on('data', hear);
    child.stderr.on('data', hear);
    child.on('error', reject).on('exit', () => reject(new Error(`${program} ended:\n${said}`)));
  });
  return { stop: () => (process.off('exit', kill), kill(), once(child, 'exit')) };
}
