/**
 * Makes a request with the page's own `fetch`, and leaves the body on `call` for `readBody`.
 * @param {{ url: string, method: string, headers: [string, string][], body: string | null }} args
 * @param {unknown} _nodes
 * @param {HeldCall} call
 */
async function beginFetch({ url, method, headers, body }, _nodes, call) {
  const controller = new AbortController();
  call.onCancel = () => controller.abort();
  // A string body would bring a content type that the script did not give.
  const response = await fetch(url, { method, headers, body: body && new Blob([body]), signal: controller.signal });
  call.body = response.body?.getReader();
  /** @type {Record<string, string>} */
  const received = {};
  response.headers.forEach((value, name) => (received[name] = value));
  return { url: response.url, status: response.status, headers: received };
}
