// The supervisor's peak memory with a million rows: into SQLite, and out of sitemaps.
//
//   node benches/rows/run.mjs
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { run, tabwarden } from '../support/contender.mjs';
import { peakMegabytes } from '../support/processes.mjs';
import { serve } from '../support/site.mjs';

/** @param {string} what @param {import('../support/contender.mjs').Command} command @param {boolean} [untilFirstJob] */
async function measure(what, command, untilFirstJob) {
  let [supervisor, peak, ended] = [0, 0, 0];
  const [began, timer] = [performance.now(), setInterval(() => (peak = Math.max(peak, peakMegabytes(supervisor))), 20)];
  const onRecord = () => {
    if (!untilFirstJob || ended) return;
    ended = performance.now();
    process.kill(supervisor, 'SIGINT');
  };
  await run(command, onRecord, pid => (supervisor = pid)).catch(error => {
    if (!ended) throw error;
  });
  clearInterval(timer);
  console.log(`${what}: ${(((ended || performance.now()) - began) / 1000).toFixed(1)} s, ${peak.toFixed(0)} MB at the peak`);
}

const folder = mkdtempSync(join(tmpdir(), 'tabwarden-rows-'));
const jobs = ['n', ...Array.from({ length: 10_000 }, (_, n) => `${n}`)];
for (const what of ['a million rows into a new database', 'the same rows again, as updates']) {
  await measure(what, tabwarden('rows/many.js', ['-o', join(folder, 'rows.db'), '--key', 'sku'], jobs));
}
rmSync(folder, { recursive: true });

/** @type {(count: number, entry: (n: number) => string) => string} */
const entries = (count, entry) => Array.from({ length: count }, (_, n) => entry(n)).join('');
const origin = await serve(({ url, headers: { host } }, response) => {
  if (url === '/index.xml') response.end(`<sitemapindex>${entries(20, n => `<sitemap><loc>http://${host}/${n}.xml.gz</loc></sitemap>`)}</sitemapindex>`);
  else response.end(gzipSync(`<urlset>${entries(50_000, n => `<url><loc>http://${host}${url}/${n}</loc><lastmod>2026-01-01</lastmod></url>`)}</urlset>`));
});
await measure('a million addresses from 20 sitemaps, up to the first result', tabwarden('costs/nothing.js', ['--sitemap', `${origin}/index.xml`]), true);
