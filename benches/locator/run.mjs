// Times one locator click and one text read on tabwarden and on Playwright, with the same script, page and browser.
//
//   npm install --prefix benches && TABWARDEN=target/release/tabwarden node benches/locator/run.mjs

import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { chromium } from 'playwright-core';

const ROUNDS = 3;
const binary = process.env.TABWARDEN ?? 'tabwarden';
const executablePath = process.env.TABWARDEN_BROWSER ?? '/usr/bin/chromium-headless-shell';
const script = fileURLToPath(new URL('measure.js', import.meta.url));
const html = readFileSync(new URL('page.html', import.meta.url));

const server = createServer((_, response) => response.writeHead(200, { 'content-type': 'text/html' }).end(html));
await once(server.listen(0, '127.0.0.1'), 'listening');
const url = `http://127.0.0.1:${server.address().port}/`;

async function onTabwarden() {
  const folder = mkdtempSync(join(tmpdir(), 'locator-bench-'));
  const env = { ...process.env, TABWARDEN_BROWSER: executablePath, TABWARDEN_DATA_DIR: folder };
  try {
    return JSON.parse((await promisify(execFile)(binary, ['run', script, '--url', url], { env })).stdout).result;
  } finally {
    rmSync(folder, { recursive: true });
  }
}

async function onPlaywright() {
  const AsyncFunction = onPlaywright.constructor;
  const browser = await chromium.launch({ executablePath });
  try {
    return await new AsyncFunction('page', 'input', readFileSync(script, 'utf8'))(await browser.newPage(), { url });
  } finally {
    await browser.close();
  }
}

// The two take turns, so that a change in the machine's load falls on both.
const [ours, theirs] = [[], []];
for (let round = 0; round < ROUNDS; round++) {
  ours.push(await onTabwarden());
  theirs.push(await onPlaywright());
}
server.close();

function median(rounds, operation) {
  const times = rounds.flatMap(round => round[operation]).sort((a, b) => a - b);
  return times[times.length >> 1];
}

console.log('| Median | tabwarden | Playwright | Ratio |\n|---|---|---|---|');
for (const operation of ['click', 'read']) {
  const [a, b] = [median(ours, operation), median(theirs, operation)];
  console.log(`| ${operation} | ${a.toFixed(2)} ms | ${b.toFixed(2)} ms | ${(b / a).toFixed(1)} |`);
}
