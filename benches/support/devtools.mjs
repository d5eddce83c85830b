// Chromium over its pipe with nothing in between, to show what the browser alone costs.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';

const FLAGS = [
  '--remote-debugging-pipe',
  '--disable-gpu',
  '--disable-quic',
  '--disable-background-networking',
  '--disable-features=BackForwardCache,RenderDocument',
  ...(process.getuid?.() === 0 ? ['--no-sandbox'] : []),
];

export class Browser {
  /** @type {Map<number, (reply: any) => void>} */
  #pending = new Map();
  #lastId = 0;
  #process;

  /** @type {(executable: string, folder: string) => Browser} */
  static launch = (executable, folder) => new Browser(executable, `--user-data-dir=${join(folder, 'profile')}`);

  /** @param {string} executable @param {string} profileFlag */
  constructor(executable, profileFlag) {
    this.#process = spawn(executable, [...FLAGS, profileFlag], {
      stdio: ['ignore', 'ignore', 'ignore', 'pipe', 'pipe'],
    });
    let partial = '';
    /** @type {any} */ (this.#process.stdio[4]).setEncoding('utf8').on('data', (/** @type {string} */ text) => {
      const messages = (partial + text).split('\0');
      partial = messages.pop() ?? '';
      for (const reply of messages.map(message => JSON.parse(message))) this.#pending.get(reply.id)?.(reply);
    });
  }

  /** @type {(method: string, params?: object, sessionId?: string) => Promise<any>} */
  send = async (method, params, sessionId) => {
    const id = ++this.#lastId;
    /** @type {any} */ (this.#process.stdio[3]).write(`${JSON.stringify({ id, method, params, sessionId })}\0`);
    const { result, error } = await new Promise(resolve => this.#pending.set(id, resolve));
    this.#pending.delete(id);
    if (error) throw new Error(`${method}: ${error.message}`);
    return result;
  };

  /** @param {string} [browserContextId] */
  async openTab(browserContextId) {
    const { targetId } = await this.send('Target.createTarget', { url: 'about:blank', browserContextId });
    const { sessionId } = await this.send('Target.attachToTarget', { targetId, flatten: true });
    return {
      goto: (/** @type {string} */ url) => this.send('Page.navigate', { url }, sessionId),
      evaluate: async (/** @type {string} */ expression) =>
        (await this.send('Runtime.evaluate', { expression, awaitPromise: true, returnByValue: true }, sessionId)).result
          .value,
    };
  }

  async close() {
    /** @type {any} */ (this.#process.stdio[3]).end();
    await once(this.#process, 'exit');
  }
}
