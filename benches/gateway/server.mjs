// A server with a temporary folder of its own, and what /proc and that folder say of its browsers. Linux only.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { binary, browser } from '../support/contender.mjs';
import { freeAddress, scratchFolder } from '../support/daemon.mjs';
import { treeCpuMs } from '../support/processes.mjs';

export const KEY = 'benchmark';
const [LOOK_EVERY_MS, PATIENCE_MS] = [200, 30_000];

/** @typedef {{ id: number, parent: number, identity: string, isDead: boolean }} Process ids are reused, and identities not */

/** @returns {Process[]} */
function processes() {
  return readdirSync('/proc').filter(name => /^\d+$/.test(name)).flatMap(id => {
    try {
      const fields = readFileSync(`/proc/${id}/stat`, 'utf8').split(') ').pop()?.split(' ') ?? [];
      return { id: Number(id), parent: Number(fields[1]), identity: `${id} from tick ${fields[19]}`, isDead: fields[0] === 'Z' };
    } catch {
      return []; // The process has just ended.
    }
  });
}

/** @type {(root: number, all: Process[]) => Process[]} */
const below = (root, all) => all.filter(({ parent }) => parent === root).flatMap(child => [child, ...below(child.id, all)]);

/** Nothing announces these states, so they are looked for. @param {() => string} what @param {() => boolean} holds */
async function until(what, holds) {
  for (const end = Date.now() + PATIENCE_MS; !holds(); await sleep(LOOK_EVERY_MS)) {
    if (Date.now() > end) assert.fail(`waited in vain for ${what()}`);
  }
}

/** @param {string[]} options */
export async function startServer(options) {
  const [address, temporary] = [await freeAddress(), scratchFolder()];
  const env = { ...process.env, TMPDIR: temporary, TABWARDEN_DATA_DIR: scratchFolder(), TABWARDEN_API_KEY: KEY, TABWARDEN_BROWSER: browser() };
  const child = spawn(binary, ['serve', '--listen', address, ...options], { env });
  const [pid, seen] = [child.pid ?? 0, new Set()];
  process.prependListener('exit', () => child.kill('SIGKILL'));
  let [said, isStopping] = ['', false];
  await new Promise(resolve => {
    const hear = (/** @type {Buffer} */ text) => (said = (said + text).slice(-4000)).includes('http://') && resolve(child);
    child.stdout.on('data', hear);
    child.stderr.on('data', hear);
    child.on('exit', () => assert.ok(isStopping, `the server ended:\n${said}`));
  });

  const folders = () =>
    readdirSync(temporary).flatMap(name => (name.startsWith('tabwarden-engine.') ? readdirSync(join(temporary, name)) : name));
  const noteProcesses = () => below(pid, processes()).forEach(({ identity }) => seen.add(identity));

  /** The processes that were once below the server, and live on elsewhere. */
  function strays() {
    const all = processes();
    const own = new Set(below(pid, all));
    return all.filter(each => seen.has(each.identity) && !own.has(each) && !each.isDead).map(({ identity }) => identity);
  }

  return {
    address,
    noteProcesses,
    strays,
    megabytes: () => Number(readFileSync(`/proc/${pid}/status`, 'utf8').match(/^VmRSS:\s+(\d+)/m)?.[1]) / 1024,
    holdings: () => ({
      children: processes().filter(({ parent }) => parent === pid).length,
      descriptors: readdirSync(`/proc/${pid}/fd`).length,
    }),

    /** @param {string} route */
    async get(route) {
      const answer = await (await fetch(`http://${address}/api/v1/${route}`, { headers: { 'x-api-key': KEY } })).json();
      return answer.success ? answer : assert.fail(answer.error);
    },

    /** Waits until it has the browsers of so many connections and a spare one, and all are idle. @param {number} connections */
    async settle(connections) {
      let [cpuMs, idleLooks] = [NaN, 0];
      const what = () => `${connections + 1} idle browsers, with these folders: ${folders().join(', ')}`;
      await until(what, () => {
        const now = treeCpuMs(pid);
        idleLooks = Math.abs(now - cpuMs) <= 10 && folders().length === connections + 1 ? idleLooks + 1 : 0;
        cpuMs = now;
        return idleLooks === 2;
      });
    },

    /** Checks that it leaves nothing. */
    async stop() {
      noteProcesses();
      isStopping = true;
      child.kill('SIGTERM');
      assert.deepEqual(await once(child, 'exit'), [0, null], said);
      await until(() => `the end of ${strays().join(', ')}`, () => strays().length === 0);
      assert.deepEqual(readdirSync(temporary), [], 'folders are left');
    },
  };
}
