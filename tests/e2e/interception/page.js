// What the tests call in the page.
Object.assign(globalThis, {
  async install() {
    const controlled = new Promise(resolve => (navigator.serviceWorker.oncontrollerchange = resolve));
    await navigator.serviceWorker.register('/worker.js');
    if (!navigator.serviceWorker.controller) await controlled;
  },
  get: (url, init) => fetch(url, init).then(response => response.text()),
  viaSharedWorker: url =>
    new Promise(resolve => {
      const { port } = (globalThis.shared ??= new SharedWorker('/shared.js'));
      port.onmessage = ({ data }) => resolve(data);
      port.postMessage(url);
    }),
  listen: url =>
    new Promise(resolve => {
      const socket = new WebSocket(url.replace('http', 'ws'));
      socket.onmessage = ({ data }) => resolve(data);
      socket.onerror = () => resolve('failed');
    }),
});
