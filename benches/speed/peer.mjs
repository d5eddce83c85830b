// Scrapes as one of the peers, and prints a record for each page. `contenders.mjs` starts it with a plan's path.
/* global document, MutationObserver */
import { readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { browser as findBrowser } from '../support/contender.mjs';
import { Browser } from '../support/devtools.mjs';

/** @type {{ peer: string, shared?: boolean, tuned?: boolean, urls: string[], jobs: number, item: string, fields: object }} */
const { peer, shared, tuned, urls, jobs, item, fields } = JSON.parse(readFileSync(process.argv[2], 'utf8'));
const executablePath = findBrowser();

/** @type {(index: number, result: unknown) => void} */
const print = (index, result) => console.log(JSON.stringify({ index, result }));

/** Runs in the page. @type {(items: Element[], fields: object) => object[]} */
const readRows = (items, fields) =>
  items.map(item =>
    Object.fromEntries(Object.entries(fields).map(([name, css]) => [name, item.querySelector(css)?.textContent])),
  );

/** Runs in the page, and waits there. @type {(css: string) => Promise<Element[]>} */
const whenShown = css =>
  new Promise(resolve => {
    const check = () => {
      const items = document.readyState === 'loading' ? [] : [...document.querySelectorAll(css)];
      if (items.length > 0) resolve(items);
    };
    document.addEventListener('readystatechange', check);
    new MutationObserver(check).observe(document, { subtree: true, childList: true });
    check();
  });

const inOneCall = `(${whenShown})(${JSON.stringify(item)}).then(items => (${readRows})(items, ${JSON.stringify(fields)}))`;

/**
 * Shares out the URLs among `jobs` workers. Each keeps one tab if `shared`, and else opens one for each URL.
 * @param {() => Promise<{ scrape: (url: string) => Promise<unknown>, close: () => Promise<unknown> }>} open
 */
async function scrapeAll(open) {
  const queue = urls.entries();
  const work = async () => {
    let tab;
    for (const [index, url] of queue) {
      tab = (shared && tab) || (await open());
      print(index, await tab.scrape(url));
      if (!shared) await tab.close();
    }
  };
  await Promise.all(Array.from({ length: jobs }, work));
}

/** @type {(page: import('playwright-core').Page) => Promise<unknown>} */
const readAsTaught = page => page.waitForSelector(item).then(() => page.$$eval(item, readRows, fields));

const CRAWL = { minConcurrency: jobs, maxConcurrency: jobs };
const requests = urls.map((url, index) => ({ url, userData: { index } }));

async function crawlee() {
  const library = await import('crawlee');
  library.log.setLevel(library.LogLevel.OFF);
  library.Configuration.getGlobalConfig().set('persistStorage', false);
  return library;
}

/** @type {Record<string, () => Promise<unknown>>} */
const PEERS = {
  async floor() {
    const browser = Browser.launch(executablePath, dirname(process.argv[2]));
    await scrapeAll(async () => {
      const context = shared ? {} : await browser.send('Target.createBrowserContext');
      const tab = await browser.openTab(context.browserContextId);
      return {
        scrape: url => tab.goto(url).then(() => tab.evaluate(inOneCall)),
        close: () => browser.send('Target.disposeBrowserContext', context),
      };
    });
    await browser.close();
  },

  async lightpanda() {
    const { connect, stop } = await (await import('../support/lightpanda.mjs')).startLightpanda(dirname(process.argv[2]));
    const idle = await Promise.all(Array.from({ length: jobs }, connect));
    await scrapeAll(async () => {
      const browser = /** @type {Browser} */ (idle.pop());
      const context = await browser.send('Target.createBrowserContext', {});
      const tab = await browser.openTab(context.browserContextId);
      await browser.send('Page.enable', {}, tab.sessionId);
      return {
        scrape: url =>
          Promise.all([browser.next('Page.domContentEventFired'), tab.goto(url)]).then(() => tab.evaluate(inOneCall)),
        close: () => browser.send('Target.disposeBrowserContext', context).then(() => idle.push(browser)),
      };
    });
    await Promise.all(idle.map(browser => browser.close()));
    stop();
  },

  async playwright() {
    const browser = await (
      await import('playwright-core')
    ).chromium.launch({ executablePath, args: ['--disable-gpu'] });
    const common = shared ? await browser.newContext() : undefined;
    await scrapeAll(async () => {
      const context = common ?? (await browser.newContext());
      const page = await context.newPage();
      return {
        scrape: url =>
          tuned
            ? page.goto(url, { waitUntil: 'commit' }).then(() => page.evaluate(inOneCall))
            : page.goto(url).then(() => readAsTaught(page)),
        close: () => context.close(),
      };
    });
    await browser.close();
  },

  async crawlee() {
    const { chromium: launcher } = await import('playwright-core');
    const crawler = new (await crawlee()).PlaywrightCrawler({
      ...CRAWL,
      launchContext: { launcher, launchOptions: { executablePath, args: ['--disable-gpu'] } },
      browserPoolOptions: { useFingerprints: false },
      requestHandler: async ({ request, page }) => print(request.userData.index, await readAsTaught(page)),
    });
    await crawler.run(requests);
  },

  async cheerio() {
    const crawler = new (await crawlee()).CheerioCrawler({
      ...CRAWL,
      requestHandler({ request, $ }) {
        /** @param {any} one */
        const row = one =>
          Object.fromEntries(Object.entries(fields).map(([name, css]) => [name, $(css, one).first().text()]));
        print(request.userData.index, $(item).toArray().map(row));
      },
    });
    await crawler.run(requests);
  },
};

await PEERS[peer]();
