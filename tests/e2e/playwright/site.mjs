import { createHash } from 'node:crypto';
import { createServer } from 'node:http';

const HTML = { 'content-type': 'text/html' };
let visits = 0;

const server = createServer(async (request, response) => {
  const { pathname, searchParams } = new URL(request.url, 'http://site');
  const send = (status, headers, body) => response.writeHead(status, headers).end(body);
  const body = Buffer.concat(await request.toArray()).toString();
  const { method, url, headers } = request;
  switch (pathname) {
    case '/':
      return send(200, HTML, '<title>Home</title><h1>Home</h1>');
    case '/html':
      return send(200, HTML, searchParams.get('html'));
    case '/echo':
      return send(200, { 'content-type': 'application/json' }, JSON.stringify({ method, url, headers, body }));
    case '/count':
      return send(200, HTML, `<p>${++visits}</p>`);
    case '/cookies':
      return send(200, { 'set-cookie': ['a=1; HttpOnly', 'b=2'] });
    case '/redirect':
      return send(302, { location: searchParams.get('to') ?? url });
    case '/strict':
      return send(200, { ...HTML, 'content-security-policy': "script-src 'none'" }, '<script>document.title = "ran"</script>');
    case '/file':
      return send(200, { 'content-disposition': 'attachment; filename=a.txt' }, 'text');
    case '/private':
      return headers.authorization === `Basic ${btoa('ada:pass')}`
        ? send(200, HTML, '<h1>In</h1>')
        : send(401, { ...HTML, 'www-authenticate': 'Basic realm="site"' }, '<h1>Out</h1>');
    case '/hang':
      return undefined;
    default:
      return send(404, HTML, 'missing');
  }
});

// A WebSocket that says "hello", and closes when it hears anything.
server.on('upgrade', ({ headers }, socket) => {
  const accept = createHash('sha1').update(`${headers['sec-websocket-key']}258EAFA5-E914-47DA-95CA-C5AB0DC85B11`).digest('base64');
  socket.write(`HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept: ${accept}\r\n\r\n`);
  socket.write(Buffer.from([0x81, 5, ...Buffer.from('hello')]));
  socket.on('error', () => {}).once('data', () => socket.end(Buffer.from([0x88, 0])));
});

server.listen(process.env.PORT, '127.0.0.1');
