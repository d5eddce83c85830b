// Lightpanda with no jail and no guard. Each connection to it is a browser of its own.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { WebSocket } from 'ws';
import { lightpanda } from './contender.mjs';
import { Browser } from './devtools.mjs';

/** @param {string} folder */
export async function startLightpanda(folder) {
  const [path, env] = [join(folder, 'cdp'), { LIGHTPANDA_DISABLE_TELEMETRY: 'true' }];
  const child = spawn(lightpanda, ['serve', '--unix-socket', path], { env, stdio: 'ignore' });
  while (!existsSync(path) && child.exitCode === null) await sleep(5);
  return {
    async connect() {
      const socket = new WebSocket(`ws+unix://${path}:/`, { headers: { host: '127.0.0.1:9222' } });
      const browser = new Browser(
        message => socket.send(message),
        async () => socket.terminate(),
      );
      await once(socket.on('message', browser.receive), 'open');
      return browser;
    },
    stop: () => child.kill('SIGKILL'),
  };
}
