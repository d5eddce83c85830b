// HAR files: recording a context's or a page's traffic, and answering requests from a recording.

import { fs } from '../core/fs.js';
import { beforeFinish, fromBase64, toBase64 } from '../core/supervisor.js';
import { badInput, check, checkOptions, unsupported } from './arguments.js';
import { guestPath, readBytes, readText, textOf } from './files.js';
import { urlTest } from './urls.js';

/** @typedef {import('./context.js').BrowserContext} BrowserContext */
/** @typedef {BrowserContext | import('./page.js').Page} Source */
/** @typedef {import('./arguments.js').Options} Options */
/** @typedef {{ name: string, value: string }} Header */

const MOST_REDIRECTS = 20;
const TEXTUAL = /^text\/|json|javascript|xml|x-www-form-urlencoded/;

/** @param {string} path */
function checkPath(path) {
  if (check('path', path, 'string').endsWith('.zip')) throw unsupported('a HAR in a .zip', 'unpack it, and name the .har file');
  return path;
}

/** @param {import('./network.js').Request} request @param {Date} began @param {boolean} hasContent */
async function entryOf(request, began, hasContent) {
  const [response, text, time] = [request.existingResponse(), request.postData(), Date.now() - +began];
  const mimeType = response?.headers()['content-type'] ?? 'x-unknown';
  const body = hasContent && !request.redirectedTo() ? await response?.body().catch(() => undefined) : undefined;
  const written = body && (TEXTUAL.test(mimeType) ? { text: textOf(body) } : { text: toBase64(body), encoding: 'base64' });
  const unknown = { httpVersion: 'HTTP/1.1', cookies: [], headersSize: -1, bodySize: -1 };
  return {
    startedDateTime: began.toISOString(),
    time,
    request: {
      ...{ method: request.method(), url: request.url(), headers: await request.headersArray(), ...unknown },
      queryString: Array.from(new URL(request.url()).searchParams, ([name, value]) => ({ name, value })),
      postData: text === null ? undefined : { mimeType: request.headers()['content-type'] ?? '', text, params: [] },
    },
    response: {
      ...{ status: response?.status() ?? -1, statusText: response?.statusText() ?? '', ...unknown },
      headers: (await response?.headersArray()) ?? [],
      content: { size: body?.length ?? -1, mimeType, ...written },
      redirectURL: request.redirectedTo()?.url() ?? '',
    },
    cache: {},
    timings: { send: -1, wait: -1, receive: time },
  };
}

/** The file is written when the context closes, or the job ends. @param {Source} source @param {BrowserContext} context @param {Options} given */
export async function record(source, context, given) {
  const { path, content, omitContent, urlFilter = '' } = checkOptions(given, {
    path: 'string',
    content: ['omit', 'embed', 'attach'],
    mode: ['full', 'minimal'],
    omitContent: 'boolean',
    urlFilter: 'url',
  });
  const [place, isWanted] = [guestPath(checkPath(path)), urlTest(urlFilter, context._baseURL)];
  /** In the order in which they began. @type {Map<unknown, { began: Date, entry?: Promise<unknown> }>} */
  const requests = new Map();
  source.on('request', request => isWanted(request.url()) && requests.set(request, { began: new Date() }));
  /** @param {import('./network.js').Request} request */
  const ended = async request => {
    const noted = requests.get(request);
    // A redirect learns where it leads just after it has ended.
    if (noted) noted.entry = Promise.resolve().then(() => entryOf(request, noted.began, content !== 'omit' && !omitContent));
  };
  source.on('requestfinished', ended).on('requestfailed', ended);
  const write = async () => {
    const entries = await Promise.all([...requests.values()].flatMap(({ entry }) => entry ?? []));
    await fs.writeFile(place, JSON.stringify({ log: { version: '1.2', creator: { name: 'tabwarden', version: '' }, entries } }, null, 2));
  };
  context._beforeClose.push(write);
  beforeFinish(() => context.isClosed() || write());
}

/**
 * The entry that answers a request, at the end of any redirects. Of several, the one with the most of its headers.
 * @param {any[]} entries
 * @param {import('./network.js').Request} request
 * @param {(part: any) => Promise<Uint8Array | string>} contentOf
 */
async function findEntry(entries, request, contentOf) {
  const [headers, posted] = [request.headers(), request.postData()];
  /** @param {unknown} text */
  const unbounded = text => (headers['content-type']?.startsWith('multipart/') ? `${text}`.replace(/^--.*$/gm, '') : text);
  /** @param {any} entry */
  const likeness = entry => entry.request.headers.filter((/** @type {Header} */ { name, value }) => headers[name.toLowerCase()] === value).length;
  let [url, method] = [request.url(), request.method()];
  for (let redirects = 0; redirects <= MOST_REDIRECTS; redirects++) {
    let best;
    for (const entry of entries.filter(({ request }) => request.url === url && request.method === method)) {
      const stored = method === 'POST' && posted && entry.request.postData ? await contentOf(entry.request.postData) : posted;
      if (unbounded(stored instanceof Uint8Array ? textOf(stored) : stored) !== unbounded(posted)) continue;
      if (!best || likeness(entry) > likeness(best)) best = entry;
    }
    const { status, headers: answered = [] } = best?.response ?? {};
    const location = answered.find((/** @type {Header} */ { name }) => name.toLowerCase() === 'location')?.value;
    if (!location || ![301, 302, 303, 307, 308].includes(status)) return best;
    [url, method] = [new URL(location, url).href, status < 307 ? 'GET' : method];
  }
  throw badInput(`the HAR redirects ${request.url()} without end; record it again`);
}

/** @param {Source} source @param {BrowserContext} context @param {string} har @param {Options} [given] */
export async function routeFrom(source, context, har, given) {
  const { url = '', notFound, update, updateContent, updateMode } = checkOptions(given, {
    url: 'url',
    notFound: ['abort', 'fallback'],
    update: 'boolean',
    updateContent: ['embed', 'attach'],
    updateMode: ['full', 'minimal'],
  });
  if (update) return record(source, context, { path: har, urlFilter: url, content: updateContent, mode: updateMode });
  const entries = check('log.entries', JSON.parse(await readText(checkPath(har))).log?.entries, 'array');
  /** @param {any} part */
  const contentOf = async ({ _file, text = '', encoding }) =>
    _file ? readBytes(har.replace(/[^/]*$/, () => _file)) : encoding === 'base64' ? fromBase64(text) : text;
  await source.route(url, async (route, request) => {
    const { response } = (await findEntry(entries, request, contentOf)) ?? {};
    if (!response) return notFound === 'fallback' ? route.fallback() : route.abort();
    if (response.status <= 0) return route.abort();
    /** @type {Record<string, string>} */
    const headers = {};
    for (const [name, same] of Map.groupBy(/** @type {Header[]} */ (response.headers), ({ name }) => name.toLowerCase())) {
      if (name[0] !== ':') headers[name] = same.map(({ value }) => value).join('\n');
    }
    await route.fulfill({ status: response.status, headers, body: await contentOf(response.content) });
  });
}
