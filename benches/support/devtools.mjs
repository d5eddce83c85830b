// A browser with nothing in between, to show what it alone costs.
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
  /** @type {Map<number | string, (message: any) => void>} by a command's id, or an event's name */
  #pending = new Map();
  #lastId = 0;
  #write;

  /** @param {(message: string) => void} write @param {() => Promise<unknown>} close */
  constructor(write, close) {
    [this.#write, this.close] = [write, close];
  }

  /** @param {string} executable @param {string} folder */
  static launch(executable, folder) {
    const child = spawn(executable, [...FLAGS, `--user-data-dir=${join(folder, 'profile')}`], {
      stdio: ['ignore', 'ignore', 'ignore', 'pipe', 'pipe'],
    });
    const [commands, replies] = /** @type {any[]} */ (child.stdio.slice(3));
    const browser = new Browser(
      message => commands.write(`${message}\0`),
      () => (commands.end(), once(child, 'exit')),
    );
    let partial = '';
    replies.setEncoding('utf8').on('data', (/** @type {string} */ text) => {
      const messages = (partial + text).split('\0');
      partial = messages.pop() ?? '';
      messages.forEach(browser.receive);
    });
    return browser;
  }

  /** @param {string} text */
  receive = text => {
    const message = JSON.parse(text);
    this.#pending.get(message.id ?? message.method)?.(message);
  };

  /** @param {string} event */
  next = event => new Promise(resolve => this.#pending.set(event, resolve));

  /** @type {(method: string, params?: object, sessionId?: string) => Promise<any>} */
  send = async (method, params, sessionId) => {
    const id = ++this.#lastId;
    this.#write(JSON.stringify({ id, method, params, sessionId }));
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
      sessionId,
      goto: (/** @type {string} */ url) => this.send('Page.navigate', { url }, sessionId),
      evaluate: async (/** @type {string} */ expression) =>
        (await this.send('Runtime.evaluate', { expression, awaitPromise: true, returnByValue: true }, sessionId)).result
          .value,
    };
  }
}
