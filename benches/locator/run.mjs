// Times one locator click and one text read on tabwarden and on Playwright, with the same script, page and browser.
import { readFileSync } from 'node:fs';
import { chromium } from 'playwright-core';
import { browser as findBrowser, file, median, run, tabwarden } from '../support/contender.mjs';
import { serve } from '../support/site.mjs';

const [ROUNDS, SCRIPT] = [3, 'locator/measure.js'];
const html = readFileSync(file('locator/page.html'));
const url = await serve((_, response) => void response.writeHead(200, { 'content-type': 'text/html' }).end(html));

async function onTabwarden() {
  let times;
  await run(tabwarden(SCRIPT, ['--url', url]), ({ result }) => (times = result));
  return times;
}

async function onPlaywright() {
  const AsyncFunction = onPlaywright.constructor;
  const browser = await chromium.launch({ executablePath: findBrowser() });
  try {
    return await new AsyncFunction('page', 'input', readFileSync(file(SCRIPT), 'utf8'))(await browser.newPage(), {
      url,
    });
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

console.log('| Median | tabwarden | Playwright | Ratio |\n|---|---|---|---|');
for (const operation of ['click', 'read']) {
  const [a, b] = [ours, theirs].map(rounds => median(rounds.flatMap(round => round[operation])));
  console.log(`| ${operation} | ${a.toFixed(2)} ms | ${b.toFixed(2)} ms | ${(b / a).toFixed(1)} |`);
}
