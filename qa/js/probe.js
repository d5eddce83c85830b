// Whether a config's `webServer` is up. One that was given only a port need not speak HTTP.
/** @param {string} url */
const answers = async url => (await sys.fetch({ url, timeoutMs: input.isPort ? 1000 : undefined })).status < 404;
try {
  const index = new URL('index.html', input.url);
  return (await answers(input.url)) || input.isPort || (index.pathname === '/index.html' && (await answers(index.href)));
} catch (/** @type {any} */ error) {
  if (error.code === 'NET_DENIED') throw error;
  return input.isPort && error.reason !== 'no-connection';
}
