// What /proc says of a process and of the tree below it. Linux only.
import { readFileSync, readdirSync } from 'node:fs';

const TICK_MS = 10;

/** @param {string} path */
function read(path) {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return ''; // The process has just ended.
  }
}

/** @type {(path: string, field: string) => number} */
const megabytes = (path, field) => Number(read(path).match(new RegExp(`^${field}:\\s+(\\d+)`, 'm'))?.[1] ?? 0) / 1024;

/** The fields after the program's name, from the state on. @param {number | string} id */
const stat = id => read(`/proc/${id}/stat`).split(') ').pop()?.split(' ') ?? [];

/** @param {number} root */
function tree(root) {
  const ids = readdirSync('/proc').filter(name => /^\d+$/.test(name));
  const parents = new Map(ids.map(id => [id, stat(id)[1]]));
  /** @type {(id: string | undefined) => boolean} */
  const inTree = id => id === `${root}` || (id !== undefined && inTree(parents.get(id)));
  return ids.filter(inTree);
}

/** The highest resident size so far. @param {number} id */
export const peakMegabytes = id => megabytes(`/proc/${id}/status`, 'VmHWM');

/** The proportional set size, which counts a shared page once. @param {number} root */
export const treeMegabytes = root =>
  tree(root).reduce((sum, id) => sum + megabytes(`/proc/${id}/smaps_rollup`, 'Pss'), 0);

/** The CPU time of all of one process's threads, without its children's. @param {number | string} id */
export const cpuMs = id => TICK_MS * (Number(stat(id)[11] ?? 0) + Number(stat(id)[12] ?? 0));

/** The CPU time of the processes that are in the tree now. @param {number} root */
export const treeCpuMs = root => tree(root).reduce((sum, id) => sum + cpuMs(id), 0);

/** The time that all cores have spent working. */
export function machineCpuMs() {
  const [user, nice, system, , , interrupts, softInterrupts] = read('/proc/stat').split(/\s+/).slice(1, 8).map(Number);
  return TICK_MS * (user + nice + system + interrupts + softInterrupts);
}
