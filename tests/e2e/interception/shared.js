// A shared worker that fetches what it is told to.
addEventListener('connect', ({ ports: [port] }) => {
  port.onmessage = async ({ data }) => port.postMessage(await (await fetch(data)).text());
});
