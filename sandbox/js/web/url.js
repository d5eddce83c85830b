// `URL` and `URLSearchParams`, as the WHATWG standard has them.
import { checkArity, strictMethods } from '../core/arguments.js';
import native from './native-url.js';
import { asText } from './strings.js';

const SETTABLE = ['protocol', 'username', 'password', 'host', 'hostname', 'port', 'pathname', 'search', 'hash'];

/** @type {(params: URLSearchParams, query: string, onChange: () => void) => void} */
let attach;

export class URLSearchParams {
  /** @type {[string, string][]} */
  #pairs = [];
  #onChange = () => {};

  static {
    attach = (params, query, onChange) => {
      params.#pairs = native.parseQuery(query.slice(1));
      params.#onChange = onChange;
    };
  }

  /** @param {any} [init] */
  constructor(init, /** @type {unknown[]} */ ...more) {
    checkArity([init, ...more], 1, 'new URLSearchParams');
    if (typeof init !== 'object' || init === null) {
      this.#pairs = native.parseQuery(asText(init ?? '').replace(/^\?/, ''));
      return;
    }
    for (const pair of Symbol.iterator in init ? init : Object.entries(init)) {
      const items = typeof pair === 'string' ? [] : [...pair];
      if (items.length !== 2) throw new TypeError('each item given to URLSearchParams must be a [name, value] pair');
      this.append(items[0], items[1]);
    }
  }

  get size() {
    return this.#pairs.length;
  }

  /**
   * @param {unknown} name
   * @param {unknown} value
   */
  append(name, value) {
    this.#pairs.push([asText(name), asText(value)]);
    this.#onChange();
  }

  /**
   * @param {unknown} name
   * @param {unknown} [value]
   */
  delete(name, value) {
    const matches = matcher(name, value);
    this.#pairs = this.#pairs.filter(pair => !matches(pair));
    this.#onChange();
  }

  /** @param {unknown} name */
  get(name) {
    return this.#pairs.find(matcher(name))?.[1] ?? null;
  }

  /** @param {unknown} name */
  getAll(name) {
    return this.#pairs.filter(matcher(name)).map(pair => pair[1]);
  }

  /**
   * @param {unknown} name
   * @param {unknown} [value]
   */
  has(name, value) {
    return this.#pairs.some(matcher(name, value));
  }

  /**
   * @param {unknown} name
   * @param {unknown} value
   */
  set(name, value) {
    const matches = matcher(name);
    const first = this.#pairs.find(matches);
    if (!first) return this.append(name, value);
    first[1] = asText(value);
    this.#pairs = this.#pairs.filter(pair => pair === first || !matches(pair));
    this.#onChange();
  }

  sort() {
    this.#pairs.sort(([a], [b]) => Number(a > b) - Number(a < b));
    this.#onChange();
  }

  /**
   * @param {(value: string, name: string, params: URLSearchParams) => void} callback
   * @param {unknown} [self]
   */
  forEach(callback, self) {
    for (const [name, value] of this) callback.call(self, value, name, this);
  }

  *entries() {
    // By index, since the list may be replaced while it is walked.
    for (let at = 0; at < this.#pairs.length; at++) yield [...this.#pairs[at]];
  }

  *keys() {
    for (const [name] of this) yield name;
  }

  *values() {
    for (const [, value] of this) yield value;
  }

  [Symbol.iterator]() {
    return this.entries();
  }

  toString() {
    return this.#pairs.map(([name, value]) => `${native.encodeQuery(name)}=${native.encodeQuery(value)}`).join('&');
  }

  /** The web has none, but as a request's body or in a result `{}` would be a silent loss. */
  toJSON() {
    return this.toString();
  }

  get [Symbol.toStringTag]() {
    return 'URLSearchParams';
  }
}

/**
 * @param {unknown} name
 * @param {unknown} [value]
 * @returns {(pair: [string, string]) => boolean}
 */
function matcher(name, value) {
  const wanted = asText(name);
  return pair => pair[0] === wanted && (value === undefined || pair[1] === asText(value));
}

/**
 * @param {unknown} url
 * @param {unknown} base
 */
const parse = (url, base) => native.parse(asText(url), base === undefined ? undefined : asText(base));

/**
 * @param {unknown} url
 * @param {unknown} [base]
 */
function mustParse(url, base) {
  const parts = parse(url, base);
  if (parts) return parts;
  const quoted = (/** @type {unknown} */ text) => `'${asText(text).slice(0, 200)}'`;
  const context = base === undefined ? '; a relative one needs a base: new URL(href, base)' : ` on ${quoted(base)}`;
  throw new TypeError(`Invalid URL ${quoted(url)}${context}`);
}

export class URL {
  #parts;
  /** @type {URLSearchParams | undefined} */
  #params;
  /** The params have changed. Writing them back waits for a read, so that many changes are not quadratic. */
  #stale = false;

  static {
    for (const part of SETTABLE) {
      Object.defineProperty(this.prototype, part, {
        /** @this {URL} */
        get() {
          return this.#current()[part];
        },
        /** @this {URL} */
        set(value) {
          this.#parts = native.change(this.href, part, asText(value));
          if (part === 'search') this.#attach();
        },
        enumerable: true,
        configurable: true,
      });
    }
  }

  /**
   * @param {unknown} url
   * @param {unknown} [base]
   */
  constructor(url, base, /** @type {unknown[]} */ ...more) {
    checkArity([url, base, ...more], 2, 'new URL');
    this.#parts = mustParse(url, base);
  }

  /**
   * @param {unknown} url
   * @param {unknown} [base]
   */
  static canParse(url, base) {
    return parse(url, base) !== undefined;
  }

  /**
   * @param {unknown} url
   * @param {unknown} [base]
   */
  static parse(url, base) {
    return URL.canParse(url, base) ? new URL(url, base) : null;
  }

  #current() {
    if (this.#stale) this.#parts = native.change(this.#parts.href, 'search', `${this.#params}`);
    this.#stale = false;
    return this.#parts;
  }

  #attach() {
    this.#stale = false;
    if (this.#params) attach(this.#params, this.#parts.search, () => (this.#stale = true));
  }

  get href() {
    return this.#current().href;
  }

  set href(value) {
    this.#parts = mustParse(value);
    this.#attach();
  }

  get origin() {
    return this.#parts.origin;
  }

  get searchParams() {
    if (!this.#params) {
      this.#params = new URLSearchParams();
      this.#attach();
    }
    return this.#params;
  }

  toString() {
    return this.href;
  }

  toJSON() {
    return this.href;
  }

  get [Symbol.toStringTag]() {
    return 'URL';
  }
}

strictMethods(URLSearchParams);
strictMethods(URL);
