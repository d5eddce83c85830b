// Node's `url`.
import { fileUrl } from '../core/meta.js';
import { absolutePath } from '../core/paths.js';
import * as web from '../web/url.js';
import querystring from './querystring.js';
import { nodeError } from './shared.js';

const { URL, URLSearchParams } = /** @type {typeof globalThis} */ (/** @type {unknown} */ (web));

/** RFC 3986's parts, with the user and the port apart. */
const PARTS = /^([a-z][\w+.-]*:)?(?:(?<=:)(\/\/)(?:([^/?#]*)@)?([^/?#]*?)(?::(\d*))?(?=[/?#]|$))?([^?#]*)(\?[^#]*)?(#.*)?$/is;

/** @param {any} address */
function fileURLToPath(address) {
  const { protocol, pathname } = new URL(String(address));
  if (protocol !== 'file:') throw nodeError(TypeError, 'ERR_INVALID_URL_SCHEME', 'The URL must be of scheme file');
  return decodeURIComponent(pathname);
}

/** @param {string} path */
const pathToFileURL = path => new URL(fileUrl(absolutePath(path)) + (/.\/$/.test(path) ? '/' : ''));

/** @param {any} parts */
function format(parts) {
  if (typeof parts === 'string' || parts instanceof URL) return String(parts);
  const { auth, hostname, port, pathname, query, hash } = parts;
  const protocol = parts.protocol ? parts.protocol.replace(/:?$/, ':') : '';
  const host = parts.host || (hostname ? hostname + (port ? `:${port}` : '') : '');
  const slashes = parts.slashes || (host && /^(https?|ftp|file|wss?|):?$/.test(protocol)) ? '//' : '';
  const search = parts.search || (typeof query === 'object' && querystring.stringify(query)) || '';
  const path = slashes && pathname ? pathname.replace(/^\/?/, '/') : (pathname ?? '');
  const user = auth ? `${encodeURIComponent(auth).replace('%3A', ':')}@` : '';
  return protocol + slashes + user + host + path + (search && search.replace(/^\??/, '?')) + (hash ? hash.replace(/^#?/, '#') : '');
}

/** @param {string} text @param {boolean} [parsesQuery] */
function parse(text, parsesQuery) {
  const [, protocol, slashes, auth, name, port, path, search = null, hash = null] = PARTS.exec(text.trim().replaceAll(' ', '%20')) ?? [];
  const [hostname, pathname] = [name?.toLowerCase() ?? null, path || (name ? '/' : null)];
  const parts = {
    protocol: protocol?.toLowerCase() ?? null,
    slashes: slashes ? true : null,
    auth: auth ? decodeURIComponent(auth) : null,
    host: hostname && hostname + (port ? `:${port}` : ''),
    port: port || null,
    hostname,
    hash,
    search,
    query: parsesQuery ? querystring.parse(search?.slice(1)) : (search?.slice(1) ?? null),
    pathname,
    path: (pathname ?? '') + (search ?? '') || null,
  };
  return { ...parts, href: format(parts) };
}

/** @param {string} from @param {string} to */
function resolve(from, to) {
  const url = new URL(to, new URL(from, 'relative://').href);
  return url.protocol === 'relative:' ? url.pathname + url.search + url.hash : url.href;
}

const domainToASCII = (/** @type {string} */ domain) => URL.parse(`http://${domain}`)?.hostname ?? '';

export default { URL, URLSearchParams, domainToASCII, fileURLToPath, format, parse, pathToFileURL, resolve };
