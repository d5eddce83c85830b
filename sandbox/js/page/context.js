// The session's browser context: its pages, cookies, and what applies to every page.

import { fs } from '../core/fs.js';
import native from '../core/native.js';
import { engine, fault, firstUrl, needsBrowser, onPageEvent, syscall } from '../core/supervisor.js';
import { APIRequestContext } from './api-request.js';
import { badInput, check, checkOptions } from './arguments.js';
import { Deadline } from './deadline.js';
import { Emitter, callbackFailed, eventOptions } from './emitter.js';
import { guestPath } from './files.js';
import { lowerCased } from './network.js';
import { NETWORK_EVENTS, Page } from './page.js';
import { publish } from './publish.js';
import { Routes } from './route.js';
import { addBinding, bindingScript, initScriptOf } from './scripts.js';
import { settings } from './settings.js';
import { contextTracing } from './steps.js';
import { CLOSED } from './tab.js';

/** @typedef {import('./arguments.js').Options} Options */
/** @typedef {import('./urls.js').UrlPattern} UrlPattern */
/** @typedef {import('./route.js').Handler} Handler */
/** @typedef {{ name: string, value: string, domain: string, path: string, secure: boolean }} Cookie */

/** The tabs of further contexts are numbered from here. */
const FIRST_FURTHER_TAB = 2 ** 31;

const EVENTS = [...NETWORK_EVENTS, 'close', 'console', 'dialog', 'download', 'page', 'weberror'];

/** @param {Options} cookie @param {number} index */
function checkCookie(cookie, index) {
  const name = `cookies[${index}]`;
  checkOptions(check(name, cookie, 'object'), {
    name: 'string',
    value: 'string',
    url: 'string',
    domain: 'string',
    path: 'string',
    expires: 'number',
    httpOnly: 'boolean',
    secure: 'boolean',
    sameSite: ['Strict', 'Lax', 'None'],
    partitionKey: 'string',
    _crHasCrossSiteAncestor: 'boolean',
  });
  for (const field of ['name', 'value']) check(`${name}.${field}`, cookie[field], 'string');
  if (cookie.url ? cookie.domain || cookie.path : !cookie.domain || !cookie.path)
    throw badInput(`Cookie should have a url or a domain/path pair\n${name} must have either a url, or a domain and a path`);
  return cookie;
}

export class BrowserContext extends Emitter {
  /** @type {Set<Page>} */
  #pages = new Set();
  /** @type {string[]} */
  #initScripts = [];
  /** Expressions that each document runs, the present ones too. @type {string[]} */
  #installs = [];
  /** What `page.configure` is to be told of each page. @type {Options} */
  #conditions = {};
  #isClosed = false;
  /** @type {import('./clock.js').Clock | undefined} */
  #clock;
  /** @type {import('./permissions.js').Permissions | undefined} */
  #permissions;
  /** Those of `browser.newContext`. @type {Options} */
  _options = {};
  /** @type {unknown} */
  _browser;
  /** @type {(() => Promise<unknown>)[]} */
  _beforeClose = [];
  /** @type {Routes} */
  _routes = new Routes(this);
  tracing = contextTracing;
  /** @type {Map<string, import('./scripts.js').Binding>} */
  _bindings = new Map();
  /** @type {Record<string, string>} */
  _headers = {};
  /** @type {{ action?: number, navigation?: number }} */
  _timeouts = {};
  /** @type {Options | undefined} */
  _media;
  /** @type {APIRequestContext} */
  request = new APIRequestContext(this);

  #mayUseDefaultTab;
  #stopListening;

  /** @param {number} [id] Names one of a test's further contexts. */
  constructor(id, usesDefaultTab = id === undefined) {
    super(EVENTS, () => this.#watch());
    this._id = id;
    this.#mayUseDefaultTab = usesDefaultTab;
    this.#stopListening = onPageEvent(event => this.#receive(event));
  }

  /** @returns {string | undefined} */
  get _baseURL() {
    return this._options.baseURL ?? settings.baseURL;
  }

  /** @returns {import('./clock.js').Clock} */
  get clock() {
    return (this.#clock ??= new (native.require('page/clock.js').Clock)(this));
  }

  /** @param {string} source */
  async _install(source) {
    this.#installs.push(source);
    await this.#eachPage(page => page._install(source));
  }

  /** @param {Options} change */
  async _configure(change) {
    Object.assign(this.#conditions, change);
    await this.#eachPage(page => page._tab.prepare('page.configure', change));
  }

  /** The page of the job's default tab, which costs nothing until it is used. */
  _defaultPage() {
    this.#mayUseDefaultTab = false;
    const url = typeof firstUrl === 'string' && URL.canParse(firstUrl) ? new URL(firstUrl).href : 'about:blank';
    return this.#add(undefined, url, null);
  }

  /**
   * @param {number | undefined} tabId
   * @param {string} url
   * @param {Page | null} opener
   */
  #add(tabId, url, opener) {
    const page = new Page(this, tabId, url, opener);
    this.#pages.add(page);
    return page;
  }

  /** @param {string} op @param {object} [params] */
  #call(op, params) {
    return syscall(op, { ...params, contextId: this._id });
  }

  /** @param {Page} page */
  _forget(page) {
    this.#pages.delete(page);
  }

  /** @param {(page: Page) => unknown} action */
  async #eachPage(action) {
    await Promise.all(this.pages().map(action));
  }

  #watch() {
    return this.#eachPage(page => page._watch());
  }

  /** @param {any} event */
  #receive(event) {
    if (event.type === 'overflow') {
      const advice = 'await more often, or listen to fewer events';
      return callbackFailed(
        fault('TOO_LARGE', `${event.dropped} page events were lost while the script was busy; ${advice}`),
      );
    }
    // The default tab's first events may come before the reply that gives its id.
    const pages = this.pages();
    const page =
      pages.find(({ _tab }) => _tab.id === event.tabId) ??
      pages.find(({ _tab }) => _tab.id === undefined && _tab.isUsed && event.tabId < FIRST_FURTHER_TAB);
    if (page && event.type === 'popup') this.#adopt(event.popupId, page);
    else page?._receive(event);
  }

  /**
   * A popup is announced once it shows its first page.
   * @param {number} tabId
   * @param {Page} opener
   */
  async #adopt(tabId, opener) {
    const popup = this.#add(tabId, 'about:blank', opener);
    await popup._watch();
    await popup._tab.call('page.loaded', { until: 'commit' }).catch(() => {});
    this._emit('page', popup);
    opener._emit('popup', popup);
  }

  browser() {
    return this._browser ?? settings.browser;
  }

  pages() {
    return [...this.#pages];
  }

  async newPage() {
    if (this.#isClosed) throw fault('NEED_PAGE', `${CLOSED}\nClose the context last.`);
    const page = this.#mayUseDefaultTab
      ? this._defaultPage()
      : this.#add(await this.#call('context.newPage'), 'about:blank', null);
    const scripts = this.#initScripts.map(initScript => ({ initScript }));
    await Promise.all([
      page._watch(),
      this._media && page.emulateMedia(this._media),
      Object.keys(this._headers).length && page._sendHeaders(),
      ...scripts.map(script => page._tab.prepare('page.configure', script)),
      Object.keys(this.#conditions).length && page._tab.prepare('page.configure', this.#conditions),
      ...this.#installs.map(source => page._install(source)),
    ]);
    // The blank document was there before the scripts were.
    for (const frame of scripts.length ? page._documents() : []) {
      for (const source of this.#initScripts) await frame.evaluate(`${source}\n;0`).catch(() => {});
    }
    this._emit('page', page);
    return page;
  }

  isClosed() {
    return this.#isClosed;
  }

  /**
   * Closes the pages. The job's own session ends only with the job.
   * @param {Options} [options]
   */
  async close(options) {
    checkOptions(options, { reason: 'string' });
    if (this.#isClosed) return;
    for (const finish of this._beforeClose.splice(0)) await finish();
    this.#isClosed = true;
    await this.#eachPage(page => page.close(options));
    if (this._id !== undefined) await this.#call('context.close');
    this.#stopListening();
    this._emit('close', this);
  }

  /** @param {number} timeout */
  setDefaultTimeout(timeout) {
    this._timeouts.action = check('timeout', timeout, 'milliseconds');
  }

  /** @param {number} timeout */
  setDefaultNavigationTimeout(timeout) {
    this._timeouts.navigation = check('timeout', timeout, 'milliseconds');
  }

  /** @param {string} event @param {unknown} [given] */
  async waitForEvent(event, given) {
    const { predicate, signal, timeout = this._timeouts.action } = eventOptions(given);
    const deadline = new Deadline(timeout ?? settings.usualTimeout(), signal);
    return this._next(event, predicate, deadline, () => `the event "${event}"`);
  }

  /** @param {string | string[]} [urls] @returns {Promise<Cookie[]>} */
  async cookies(urls) {
    const wanted = [urls ?? []].flat().map(url => {
      if (!URL.canParse(url)) throw badInput(`urls must be whole URLs, but has ${JSON.stringify(url)}`);
      return String(url);
    });
    /** @type {Cookie[]} */
    const cookies = await this.#call('context.cookies', { urls: wanted.length ? wanted : undefined });
    return cookies;
  }

  /** @param {Options[]} cookies */
  async addCookies(cookies) {
    await this.#call('context.cookies', { set: check('cookies', cookies, 'array').map(checkCookie) });
  }

  /** @param {Options} [options] */
  async clearCookies(options) {
    const filters = Object.entries(checkOptions(options, { name: 'text', domain: 'text', path: 'text' })).filter(
      ([, wanted]) => wanted !== undefined,
    );
    if (!filters.length) return void (await this.#call('context.cookies', { clear: true }));
    const cookies = (await this.cookies()).filter((/** @type {any} */ cookie) =>
      filters.every(([field, wanted]) =>
        wanted instanceof RegExp ? cookie[field].search(wanted) >= 0 : cookie[field] === wanted,
      ),
    );
    // Setting a cookie that has expired removes it, and leaves the others in place throughout.
    await this.#call('context.cookies', { set: cookies.map(cookie => ({ ...cookie, expires: 1 })) });
  }

  /** @param {Options} [options] */
  async storageState(options) {
    const { path, indexedDB } = checkOptions(options, { path: 'string', indexedDB: 'boolean' });
    if (engine === 'html') needsBrowser("a page's storage");
    const state = await this.#call('context.state', { withDatabases: indexedDB });
    if (path) await fs.writeFile(guestPath(path), JSON.stringify(state, null, 2));
    return state;
  }

  /** @param {Record<string, string>} headers */
  async setExtraHTTPHeaders(headers) {
    this._headers = lowerCased(check('headers', headers, 'strings'));
    await this.#eachPage(page => page._sendHeaders());
  }

  /** @param {Options | null} geolocation */
  async setGeolocation(geolocation) {
    const place = checkOptions(geolocation ?? {}, { latitude: 'number', longitude: 'number', accuracy: 'number' });
    for (const [name, most] of geolocation ? Object.entries({ longitude: 180, latitude: 90 }) : []) {
      if (Math.abs(check(`geolocation.${name}`, place[name], 'number')) > most)
        throw badInput(`geolocation.${name}: precondition -${most} <= ${name.toUpperCase()} <= ${most} failed.`);
    }
    await this._configure({ geolocation: geolocation ? { ...place, accuracy: place.accuracy ?? 0 } : {} });
  }

  /** @param {boolean} offline */
  async setOffline(offline) {
    await this._configure({ offline: check('offline', offline, 'boolean') });
  }

  /** @param {string[]} permissions @param {Options} [options] */
  async grantPermissions(permissions, options) {
    this.#permissions ??= new (native.require('page/permissions.js').Permissions)(this);
    await this.#permissions?.grant(check('permissions', permissions, 'array'), checkOptions(options, { origin: 'string' }).origin);
  }

  async clearPermissions() {
    await this.#permissions?.clear();
  }

  /** @param {Page} page */
  async newCDPSession(page) {
    return native.require('page/cdp-session.js').openSession(page);
  }

  /** @param {string} har @param {Options} [options] */
  async routeFromHAR(har, options) {
    await native.require('page/har.js').routeFrom(this, this, har, options);
  }

  /** @param {unknown} script @param {unknown} [arg] */
  async addInitScript(script, arg) {
    const initScript = await initScriptOf(script, arg);
    this.#initScripts.push(initScript);
    await this.#eachPage(page => page._tab.prepare('page.configure', { initScript }));
  }

  /**
   * @param {string} name
   * @param {import('./scripts.js').Binding} callback
   * @param {Options} [options]
   */
  async exposeBinding(name, callback, options) {
    checkOptions(options, {});
    addBinding(this._bindings, name, check('callback', callback, 'function'));
    await Promise.all([this.#watch(), this._install(bindingScript(name))]);
  }

  /** @param {string} name @param {Function} callback */
  async exposeFunction(name, callback) {
    check('callback', callback, 'function');
    await this.exposeBinding(name, (_, ...args) => callback(...args));
  }

  /**
   * @param {UrlPattern} url
   * @param {Handler} handler
   * @param {Options} [options]
   */
  async route(url, handler, options) {
    this._routes.add(url, handler, options);
    await this.#watch();
  }

  /** @param {UrlPattern} url @param {Handler} [handler] */
  async unroute(url, handler) {
    this._routes.remove(url, handler);
    await this.#watch();
  }

  /** @param {Options} [options] */
  async unrouteAll(options) {
    await this._routes.clear(options);
    await this.#watch();
  }
}

publish(BrowserContext, 'browserContext');
