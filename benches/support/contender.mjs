// Starts tabwarden or a peer as a process of its own, and hands on the records that it prints.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';

/** @typedef {{ index: number, result: any, error?: string | null }} JobRecord */
/** @typedef {(scratch: string) => string[]} Command the program and its arguments, given an empty folder */

/** @param {string} path from the benchmarks' folder */
export const file = path => fileURLToPath(new URL(`../${path}`, import.meta.url));

export const binary = process.env.TABWARDEN ?? file('../target/release/tabwarden');

export const lightpanda = process.env.TABWARDEN_LIGHTPANDA ?? file('../.tools/lightpanda/lightpanda');

/** The one Chromium that every contender drives. */
export const browser = () =>
  process.env.TABWARDEN_BROWSER ?? execFileSync('which', ['chromium-headless-shell'], { encoding: 'utf8' }).trim();

/** @param {number[]} values */
export const median = values => values.toSorted((a, b) => a - b)[values.length >> 1];

/**
 * @param {string} script
 * @param {string[]} options
 * @param {string[]} [lines] of the input file
 * @returns {Command}
 */
export const tabwarden = (script, options, lines) => scratch => {
  const input = join(scratch, 'input.csv');
  if (lines) writeFileSync(input, `${lines.join('\n')}\n`);
  return [binary, 'run', file(script), '--retries', '0', ...options, ...(lines ? ['--input', input] : [])];
};

/**
 * @param {Command} command
 * @param {(record: JobRecord, pid: number) => void} onRecord
 * @param {(pid: number) => void} [onStart]
 * @returns {Promise<number>} the seconds from its start to its end
 */
export async function run(command, onRecord, onStart) {
  const scratch = mkdtempSync(join(tmpdir(), 'tabwarden-bench-'));
  const [program, ...parameters] = command(scratch);
  const env = { ...process.env, TABWARDEN_DATA_DIR: scratch, TABWARDEN_BROWSER: browser(), TABWARDEN_LIGHTPANDA: lightpanda };
  const began = performance.now();
  const child = spawn(program, parameters, { env, stdio: ['ignore', 'pipe', 'pipe'] });
  const [closed, pid] = [once(child, 'close'), child.pid ?? 0];
  let said = '';
  child.stderr.on('data', text => (said = (said + text).slice(-4000)));
  try {
    onStart?.(pid);
    for await (const line of createInterface({ input: child.stdout })) onRecord(JSON.parse(line), pid);
    const [status] = await closed;
    assert.equal(status, 0, `${program} failed:\n${said}`);
    return (performance.now() - began) / 1000;
  } finally {
    child.kill('SIGKILL');
    rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
  }
}
