// Crawlee's Cheerio crawler with Readability and Turndown. It prints a line for each page.
import { createRequire } from 'node:module';

const require = createRequire(import.meta.url);
const { CheerioCrawler, Configuration, log } = require('crawlee');
const { Readability } = require('@mozilla/readability');
const { JSDOM, VirtualConsole } = require('jsdom');
const Turndown = require('turndown');

log.setLevel(log.LEVELS.OFF);
const turndown = new Turndown({ headingStyle: 'atx', codeBlockStyle: 'fenced' });
const options = {
  minConcurrency: 8,
  maxConcurrency: 8,
  requestHandlerTimeoutSecs: 600,
  navigationTimeoutSecs: 600,
  async requestHandler(/** @type {any} */ { request: { url }, body, enqueueLinks }) {
    await enqueueLinks();
    const { window } = new JSDOM(body, { url, virtualConsole: new VirtualConsole() });
    const article = new Readability(window.document, { serializer: (/** @type {unknown} */ node) => node }).parse();
    console.log(JSON.stringify({ url, title: article?.title, markdown: article ? turndown.turndown(article.content) : '' }));
    window.close();
  },
};
await new CheerioCrawler(options, new Configuration({ persistStorage: false })).run([process.argv[2]]);
