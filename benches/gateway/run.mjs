// `/cdp` beside a direct connection to the same Chromium: a command, a start, and what many connections leave behind.
//
//   node benches/gateway/run.mjs [CONNECTIONS] [COMMANDS] [STARTS]
//
// By default 500 connections, 3,000 commands of each kind, and 11 starts of each kind.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { connect } from 'node:net';
import { chromium } from 'playwright-core';
import WebSocket from 'ws';
import { browser, median } from '../support/contender.mjs';
import { scratchFolder } from '../support/daemon.mjs';
import { Browser } from '../support/devtools.mjs';
import { serve } from '../support/site.mjs';
import { KEY, startServer } from './server.mjs';

const [CONNECTIONS = 500, COMMANDS = 3000, STARTS = 11] = process.argv.slice(2).map(Number);
assert.ok([CONNECTIONS, COMMANDS, STARTS].every(size => Number.isInteger(size) && size > 0), 'the sizes are whole numbers above 0');
const [CLIENTS, COMMANDS_IN_A_ROW] = [2, 50];

const site = await serve(({ url }, response) => {
  if (url !== '/never') response.setHeader('content-type', 'text/html').end(`<title>${url}</title>`);
});
const server = await startServer(['--allow', site]);
const gateway = `ws://${server.address}/cdp?token=${KEY}`;

/** A client with nothing but a WebSocket. @param {string} address */
async function open(address) {
  const socket = new WebSocket(address, { perMessageDeflate: false });
  const [[{ headers, socket: tcp }]] = await Promise.all([once(socket, 'upgrade'), once(socket, 'open')]);
  const client = new Browser(
    message => socket.send(message),
    () => (socket.close(), once(socket, 'close')),
  );
  socket.on('message', text => client.receive(`${text}`));
  return { client, tcp, run: headers['tabwarden-run'] };
}

/** @param {() => Promise<unknown>} work @returns {Promise<number>} milliseconds */
async function time(work) {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

/** @param {boolean} isMet */
const verdict = isMet => (isMet ? 'met' : 'MISSED');

/**
 * The two take turns, so that other load on the machine slows both.
 * @param {string} what
 * @param {{ evaluate: (expression: string) => Promise<unknown> }[]} tabs the direct one, then the gateway's
 */
async function compareCommands(what, tabs) {
  const times = tabs.map(() => /** @type {number[]} */ ([]));
  // The first round warms up.
  for (let from = -COMMANDS_IN_A_ROW; from < COMMANDS; from += COMMANDS_IN_A_ROW) {
    for (const [at, tab] of tabs.entries()) {
      for (let n = from; n < Math.min(from + COMMANDS_IN_A_ROW, COMMANDS); n++) {
        const took = await time(async () => assert.equal(await tab.evaluate(`${n} + 1`), n + 1));
        if (n >= 0) times[at].push(took);
      }
    }
  }
  const [direct, ours] = times.map(median);
  console.log(
    `${what}: ${direct.toFixed(3)} ms direct, ${ours.toFixed(3)} ms through /cdp, ` +
      `${(ours / direct).toFixed(2)} times as long (at most 1.3: ${verdict(ours <= 1.3 * direct)})`,
  );
}

/** Chromium with a debugging port. Its pipe is unused, and ends it with this process even if a script wraps it. */
async function startChromium() {
  const flags = ['--remote-debugging-port=0', '--remote-debugging-pipe', '--no-sandbox', '--disable-gpu', '--disable-background-networking'];
  const child = spawn(browser(), [...flags, `--user-data-dir=${scratchFolder()}`, 'about:blank'], {
    stdio: ['ignore', 'ignore', 'pipe', 'pipe', 'pipe'],
  });
  const [, , errors, pipe] = /** @type {any[]} */ (child.stdio);
  let said = '';
  /** @type {string} */
  const address = await new Promise((resolve, reject) => {
    errors.on('data', (/** @type {Buffer} */ text) => {
      const found = (said += text).match(/DevTools listening on (\S+)\n/);
      if (found) resolve(found[1]);
    });
    child.on('error', reject).on('exit', () => reject(new Error(`Chromium ended:\n${said}`)));
  });
  return { address, stop: () => (pipe.end(), once(child, 'exit')) };
}

async function commands() {
  const alone = await startChromium();
  const addresses = [alone.address, gateway];

  const clients = await Promise.all(addresses.map(async each => (await open(each)).client));
  const tabs = await Promise.all(clients.map(client => client.openTab()));
  await server.settle(1);
  await compareCommands('Runtime.evaluate on a bare socket', tabs);
  await Promise.all(clients.map(client => client.close()));

  const browsers = await Promise.all(addresses.map(each => chromium.connectOverCDP(each)));
  const pages = await Promise.all(browsers.map(each => each.newPage()));
  await server.settle(1);
  await compareCommands("Playwright's page.evaluate", pages);
  await Promise.all(browsers.map(each => each.close()));
  await alone.stop();
}

/** @param {() => Promise<import('playwright-core').Browser>} obtain @returns {Promise<number>} milliseconds */
async function timeToBlankPage(obtain) {
  const began = performance.now();
  const obtained = await obtain();
  const page = await obtained.newPage();
  const took = performance.now() - began;
  assert.equal(await page.evaluate('location.href'), 'about:blank');
  await obtained.close();
  return took;
}

async function starts() {
  const [launched, spare, backToBack] = /** @type {number[][]} */ ([[], [], []]);
  const connectOverCdp = () => chromium.connectOverCDP(gateway);
  for (let n = 0; n < STARTS; n++) {
    await server.settle(0);
    launched.push(await timeToBlankPage(() => chromium.launch({ executablePath: browser() })));
    spare.push(await timeToBlankPage(connectOverCdp));
  }
  for (let n = 0; n < STARTS; n++) backToBack.push(await timeToBlankPage(connectOverCdp));

  console.log(`chromium.launch() and newPage(): ${median(launched).toFixed(0)} ms`);
  for (const [what, times] of Object.entries({ 'with the spare browser ready': spare, 'back to back': backToBack })) {
    const share = median(times) / median(launched);
    console.log(
      `connectOverCDP() and newPage(), ${what}: ${median(times).toFixed(0)} ms, ` +
        `${share.toFixed(2)} of that (under 0.5: ${verdict(share < 0.5)})`,
    );
  }
}

/** Asks for a browser, and is gone before the answer. */
async function hangUpInHandshake() {
  const tcp = connect(Number(server.address.split(':')[1]), '127.0.0.1');
  const upgrade = `Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: ${'A'.repeat(22)}==`;
  tcp.write(`GET /cdp?token=${KEY} HTTP/1.1\r\nHost: ${server.address}\r\n${upgrade}\r\n\r\n`, () => tcp.destroy());
  await once(tcp, 'close');
}

/** Every third is cut off: in the handshake, by a reset during a load, or with no goodbye during a command. @param {number} n */
async function visit(n) {
  if (n % 9 === 2) return hangUpInHandshake();
  const { client, tcp, run } = await open(gateway);
  const tab = await client.openTab();
  await client.send('Page.enable', {}, tab.sessionId);
  await tab.goto(`${site}/${n}`);
  const loaded = 'new Promise(done => document.readyState === "complete" ? done() : (onload = done))';
  assert.equal(await tab.evaluate(`${loaded}.then(() => document.title)`), `/${n}`);
  server.noteProcesses();
  if (n % 9 === 5) {
    await Promise.race([tab.goto(`${site}/never`), client.next('Page.frameStartedLoading')]);
    tcp.resetAndDestroy();
  } else if (n % 9 === 8) {
    void tab.evaluate('new Promise(() => {})');
    await tab.evaluate('1');
    tcp.destroy();
  } else await client.close();
  const { job } = await server.get(`jobs/${run}-0/wait`);
  assert.equal(job.result?.ending, n % 3 === 2 ? 'dropped' : 'closed', JSON.stringify(job));
}

async function connections() {
  await server.settle(0);
  const [before, step, sizes] = [server.holdings(), Math.ceil(CONNECTIONS / 10), /** @type {number[]} */ ([])];
  console.log(`before ${CONNECTIONS} connections: ${server.megabytes().toFixed(1)} MB resident`);
  const numbers = Array(CONNECTIONS).keys();
  let ended = 0;
  const client = async () => {
    for (const n of numbers) {
      await visit(n);
      if (++ended % step > 0 && ended < CONNECTIONS) continue;
      sizes.push(server.megabytes());
      console.log(`  after ${ended}: ${sizes.at(-1)?.toFixed(1)} MB`);
    }
  };
  const took = await time(() => Promise.all(Array.from({ length: CLIENTS }, client)));
  const growth = (sizes.at(-1) ?? 0) - sizes[(sizes.length - 1) >> 1];
  console.log(`${(took / 1000).toFixed(0)} s, with ${Math.floor(CONNECTIONS / 3)} cut off; memory changed by ${growth.toFixed(1)} MB in the second half`);

  await server.settle(0);
  const after = server.holdings();
  assert.deepEqual(server.strays(), [], 'processes have outlived their browsers');
  assert.equal(after.children, before.children, "the server's child processes");
  console.log(`only the spare browser and its folder are left; ${before.descriptors} open descriptors before, ${after.descriptors} after`);
  await server.stop();
  console.log('after SIGTERM, no process or folder is left');
}

await commands();
await starts();
await connections();
