// A site on loopback.
import { once } from 'node:events';
import { createServer } from 'node:http';

/** @param {import('node:http').RequestListener} answer */
export async function serve(answer) {
  const server = createServer(answer);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  server.unref();
  return `http://127.0.0.1:${/** @type {import('node:net').AddressInfo} */ (server.address()).port}`;
}
