// A tab, as scripts know it from Playwright.

import native from '../core/native.js';
import { engine, needsBrowser, syscall } from '../core/supervisor.js';
import { TIMEOUT, badInput, check, checkOptions, unsupported } from './arguments.js';
import { pdfOf, screenshotOfPage } from './capture.js';
import { ConsoleMessage, WebError, pageErrorOf } from './console.js';
import { Deadline, hasCode } from './deadline.js';
import { Emitter, eventOptions } from './emitter.js';
import { callInPage } from './evaluate.js';
import { FrameTree } from './frame-tree.js';
import { Frame, NAVIGATION } from './frame.js';
import { heldElement } from './handles.js';
import { Dialog, Download, FileChooser } from './events.js';
import { Keyboard } from './keyboard.js';
import { Mouse, Touchscreen } from './mouse.js';
import { lowerCased } from './network.js';
import { exposed, publish } from './publish.js';
import { Routes, handleRoute } from './route.js';
import * as scripts from './scripts.js';
import { written } from './selector.js';
import { settings } from './settings.js';
import { Tab } from './tab.js';
import { Traffic } from './traffic.js';
import { urlTest } from './urls.js';

/** @typedef {import('./arguments.js').Options} Options */
/** @typedef {import('./urls.js').UrlPattern} UrlPattern */
/** @typedef {import('./route.js').Handler} Handler */

export const NETWORK_EVENTS = ['request', 'response', 'requestfinished', 'requestfailed'];

const EVENTS = [
  ...NETWORK_EVENTS,
  ...`close console crash dialog domcontentloaded download filechooser frameattached framedetached framenavigated load
    pageerror popup websocket`.split(/\s+/),
];

/** @type {Record<string, string>} */
const MEDIA_FEATURES = {
  colorScheme: 'prefers-color-scheme',
  contrast: 'prefers-contrast',
  forcedColors: 'forced-colors',
  reducedMotion: 'prefers-reduced-motion',
};

const KEPT_MESSAGES = 200;
const PARSING_MS = 2000;
const LONGEST_SIDE = 10_000;

export class Page extends Emitter {
  _isPage = true;
  #context;
  #opener;
  /** @type {FrameTree} */
  #frames;
  #routes;
  /** @type {Map<string, scripts.Binding>} */
  #bindings = new Map();
  /** Network and console events stay on once asked for, so that what began is seen to end. */
  #lastingKinds = new Set();
  #consoleSince = 0;
  /** The latest, each with the document that it came from. @type {Record<string, { value: unknown, documentId: string }[]>} */
  #history = { console: [], pageerror: [] };
  /** @type {import('./sockets.js').Sockets | undefined} */
  #sockets;
  /** @type {Set<import('./cdp-session.js').CDPSession>} */
  _sessions = new Set();
  /** @type {import('./locator-handlers.js').LocatorHandlers | undefined} */
  _handlers;
  /** `setContent` has been called. */
  _hasContent = false;
  /** @type {Record<string, string>} */
  #headers = {};
  /** @type {Options} */
  #media = {};
  /** @type {{ action?: number, navigation?: number }} */
  #timeouts = {};

  /**
   * @param {import('./context.js').BrowserContext} context
   * @param {number | undefined} tabId
   * @param {string} url
   * @param {Page | null} opener
   */
  constructor(context, tabId, url, opener) {
    super(EVENTS, () => this._watch());
    this.#context = context;
    this.#opener = opener;
    this.#routes = new Routes(context);
    /** @type {Tab} */
    this._tab = new Tab(tabId, states => states.forEach(state => this.#frames.update(state)));
    /** @type {Traffic} */
    this._network = new Traffic(this);
    this.#frames = new FrameTree(this, url);
    this.keyboard = new Keyboard(this);
    this.mouse = new Mouse(this);
    this.touchscreen = new Touchscreen(this);
    this.request = context.request;
  }

  get clock() {
    return this.#context.clock;
  }

  /** @param {Options} [options] */
  _deadline(options) {
    return new Deadline(
      options?.timeout ?? this.#timeouts.action ?? this.#context._timeouts.action ?? settings.usualTimeout(),
      options?.signal,
    );
  }

  /** @param {Options} options */
  _navigationDeadline({ timeout, signal }) {
    const { navigation, action } = this.#timeouts;
    return this._deadline({ timeout: timeout ?? navigation ?? action ?? this.#context._timeouts.navigation, signal });
  }

  /** @param {number} id @returns {Frame} */
  _frame(id) {
    return this.#frames.get(id);
  }

  /** @param {string} event */
  #isHeard(event) {
    return this.listenerCount(event) + this.#context.listenerCount(event) > 0;
  }

  /** Tells the supervisor which of the costly events anything listens to. @param {boolean} [wantsConsole] */
  _watch(wantsConsole) {
    const context = this.#context;
    if (this.listenerCount('filechooser') && !this.#bindings.has(scripts.fileChooserBinding()))
      this.#interceptFileChoosers();
    const hasRoutes = this.#routes.entries.length + context._routes.entries.length > 0;
    const hasBindings = this.#bindings.size + context._bindings.size > 0;
    if (hasRoutes || NETWORK_EVENTS.some(event => this.#isHeard(event))) this.#lastingKinds.add('network');
    if (this.listenerCount('websocket')) this.#lastingKinds.add('sockets');
    const needsConsole = wantsConsole || hasBindings || ['console', 'pageerror', 'weberror'].some(event => this.#isHeard(event));
    if (needsConsole && !this.#lastingKinds.has('console')) {
      this.#lastingKinds.add('console');
      // A popup's first messages are news to those who listened to its context.
      this.#consoleSince = this.#opener ? 0 : Date.now();
    }
    return this._tab.watch([
      ...this.#lastingKinds,
      ...(hasRoutes ? ['routes'] : []),
      ...(this.#isHeard('dialog') ? ['dialogs'] : []),
      ...(this._sessions.size ? ['devtools'] : []),
    ]);
  }

  #interceptFileChoosers() {
    this.#bindings.set(scripts.fileChooserBinding(), async ({ frame }, key, isMultiple) =>
      this._emit('filechooser', new FileChooser(this, { element: await heldElement(frame, key), isMultiple })),
    );
    this._install(`${scripts.bindingScript(scripts.fileChooserBinding())}, ${scripts.fileChooserScript()}`).catch(
      () => {},
    );
  }

  /** The frames that can be reached without loading the job's own page. @returns {Frame[]} */
  _documents() {
    return this._tab.isBlank && (!settings.browser || this.mainFrame().url() !== 'about:blank') ? [] : this.frames();
  }

  /**
   * Runs an expression in every document, those that are there already included.
   * @param {string} source
   */
  async _install(source) {
    // A frame that is still waiting for its document gets the script with that.
    const installed = this._documents().map(frame => callInPage(frame, `void (${source})`, [], {}, frame._briefly()));
    await Promise.all([this._tab.prepare('page.configure', { initScript: source }), Promise.allSettled(installed)]);
  }

  /**
   * With `settle`, waits for a navigation that the input began, and briefly for the new document to be parsed, so that
   * the next read does not see half a list.
   * @param {import('./tab.js').Command[]} commands
   * @param {Deadline} deadline
   * @param {boolean} [settle]
   */
  async _sendInput(commands, deadline, settle) {
    const frame = this.mainFrame();
    const [{ documentId }, wasOpen] = [frame._state, !this.isClosed()];
    try {
      await this._tab.send(commands, deadline, { settle });
    } catch (error) {
      // The input closed the page, so it arrived.
      if (wasOpen && this.isClosed() && hasCode(error, 'NEED_PAGE')) return;
      if (!hasCode(error, 'WAIT_TIMEOUT')) throw error;
      throw deadline.error(
        'the page to finish with the input: it is busy, navigating, or showing a dialog that no listener has answered',
      );
    }
    if (!settle || frame._state.documentId === documentId || frame._state.loadState !== 'commit') return;
    await this._next('domcontentloaded', undefined, new Deadline(Math.min(PARSING_MS, deadline.left)), String).catch(
      () => {},
    );
  }

  /**
   * Sends an event to the page's listeners and the context's.
   * @param {string} event
   * @param {unknown} value
   */
  _announce(event, value) {
    this._emit(event, value);
    this.#context._emit(event, value);
  }

  /** @param {boolean} crashed */
  #closed(crashed) {
    if (this._tab.closed) return;
    this._tab.closed = true;
    this._network.close();
    if (crashed) this._emit('crash', this);
    this.#context._forget(this);
    this._emit('close', this);
  }

  /** @param {{ method: string, params: any, frameId: number | null }} event */
  #onProtocolEvent(event) {
    const { method, params, frameId } = event;
    if (method.startsWith('Network.webSocket'))
      return (this.#sockets ??= new (native.require('page/sockets.js').Sockets)(this)).receive(method, params);
    if (method.startsWith('Network.')) return this._network.receive(event);
    // What was logged before anything listened comes first, and is no news.
    const isNews = (params.entry ?? params).timestamp >= this.#consoleSince;
    /** @param {string} name @param {unknown} value */
    const tell = (name, value) => {
      if (this.#history[name].push({ value, documentId: this.mainFrame()._state.documentId }) > KEPT_MESSAGES) this.#history[name].shift();
      if (isNews) this._emit(name, value);
      if (isNews) this.#context._emit(name === 'console' ? name : 'weberror', name === 'console' ? value : new WebError(this, value));
    };
    if (method === 'Runtime.exceptionThrown') {
      tell('pageerror', pageErrorOf(params.exceptionDetails));
    } else if (method === 'Log.entryAdded') {
      tell('console', new ConsoleMessage(this, { ...params.entry, type: params.entry.level, args: [] }));
    } else if (params.args[0]?.value === scripts.bindingMark()) {
      /** @param {string} name */
      const find = name => this.#bindings.get(name) ?? this.#context._bindings.get(name);
      // A caller that has gone needs no answer.
      if (isNews) scripts.answerBinding(this._frame(frameId ?? 0), params.args[1]?.value, find).catch(() => {});
    } else {
      tell('console', new ConsoleMessage(this, { ...params, frameId }));
    }
  }

  /** @param {any} event One of the supervisor's `PageEvent`s. */
  _receive(event) {
    switch (event.type) {
      case 'frame':
        return this.#frames.update(event.frame);
      case 'frameDetached':
        return this.#frames.detach(event.frameId);
      case 'closed':
        return this.#closed(event.crashed);
      case 'download':
        return this._announce('download', new Download(this, event));
      case 'route':
        return void handleRoute(this, [this.#routes, this.#context._routes], event);
      case 'cdp':
        return this.#onProtocolEvent(event);
      case 'devTools':
        return this._sessions.forEach(session => session._emit(event.method, event.params));
      case 'dialog': {
        const dialog = new Dialog(this, event);
        if (this.#isHeard('dialog')) return this._announce('dialog', dialog);
        return void (event.kind === 'beforeunload' ? dialog.accept() : dialog.dismiss()).catch(() => {});
      }
    }
  }

  /**
   * For `expect`.
   * @param {'title' | 'url'} what
   * @param {(value: string) => boolean} test
   * @param {number} timeout
   */
  async _until(what, test, timeout) {
    const frame = this.mainFrame();
    await this._tab.open();
    const deadline = new Deadline(timeout);
    let seen = what === 'url' ? frame.url() : await frame.title();
    try {
      while (!test(seen)) {
        if (what === 'title') seen = await frame._run('nextTitle', { seen }, deadline);
        else await frame._nextUrl(url => test((seen = url)), deadline, 'the URL');
      }
      return { met: true, seen };
    } catch (error) {
      if (hasCode(error, 'WAIT_TIMEOUT')) return { met: false, seen };
      throw error;
    }
  }

  context() {
    return this.#context;
  }

  /** @param {string} name @param {Options | undefined} options */
  async #recall(name, options) {
    const { filter } = checkOptions(options, { filter: ['all', 'since-navigation'] });
    if (filter === 'all' && !this.#lastingKinds.has('console'))
      throw unsupported("filter: 'all' after the fact", `call page.on('${name}', …) before the first navigation`);
    await this._watch(true);
    // Its answer comes after all that has been logged.
    await this.mainFrame().title();
    const { documentId } = this.mainFrame()._state;
    return this.#history[name].filter(entry => filter === 'all' || entry.documentId === documentId).map(({ value }) => value);
  }

  /** @param {Options} [options] */
  async consoleMessages(options) {
    return this.#recall('console', options);
  }

  /** @param {Options} [options] */
  async pageErrors(options) {
    return this.#recall('pageerror', options);
  }

  async clearConsoleMessages() {
    await this.#recall('console', {});
    this.#history.console = [];
  }

  async clearPageErrors() {
    await this.#recall('pageerror', {});
    this.#history.pageerror = [];
  }

  /** @param {import('./locator.js').Locator} locator @param {Function} handler @param {Options} [options] */
  async addLocatorHandler(locator, handler, options) {
    const { times = Infinity, noWaitAfter } = checkOptions(options, { times: 'integer', noWaitAfter: 'boolean' });
    const entry = { locator: check('locator', locator, 'locator'), handler: check('handler', handler, 'function'), times, noWaitAfter };
    this._handlers ??= new (native.require('page/locator-handlers.js').LocatorHandlers)();
    if (times > 0) this._handlers?.entries.push(entry);
  }

  /** @param {import('./locator.js').Locator} locator */
  async removeLocatorHandler(locator) {
    if (this._handlers) this._handlers.entries = this._handlers.entries.filter(entry => `${entry.locator}` !== `${locator}`);
  }

  /** @param {string} har @param {Options} [options] */
  async routeFromHAR(har, options) {
    await native.require('page/har.js').routeFrom(this, this.#context, har, options);
  }

  /** None is recorded. */
  video() {
    return null;
  }

  async opener() {
    return this.#opener?.isClosed() ? null : this.#opener;
  }

  /** @returns {Frame} */
  mainFrame() {
    return this._frame(0);
  }

  /** @returns {Frame[]} */
  frames() {
    if (engine === 'html') needsBrowser("a page's frames");
    return this.#frames.all();
  }

  /** @param {string | Options} which */
  frame(which) {
    const { name, url } =
      typeof which === 'string' ? { name: which, url: undefined } : checkOptions(which, { name: 'string', url: 'url' });
    const test = name === undefined || url !== undefined ? urlTest(url, this.#context._baseURL) : () => true;
    return this.frames().find(frame => test(frame.url()) && (name ?? frame.name()) === frame.name()) ?? null;
  }

  isClosed() {
    return this._tab.closed;
  }

  /** @param {Options} [options] */
  async close(options) {
    const { reason } = checkOptions(options, { reason: 'string', runBeforeUnload: [false] });
    if (this._tab.closed) return;
    this._tab.closeReason = reason;
    if (!this._tab.isDefault || this._tab.isUsed) {
      if (this._tab.id === undefined) await this._tab.prepare('page.configure', {});
      await syscall('tabs.close', { tabId: this._tab.id }).catch(error => {
        if (!hasCode(error, 'NEED_PAGE')) throw error;
      });
    }
    this.#closed(false);
  }

  async bringToFront() {
    await this._tab.call('tabs.focus', {});
  }

  /** @param {number} timeout */
  setDefaultTimeout(timeout) {
    this.#timeouts.action = check('timeout', timeout, 'milliseconds');
  }

  /** @param {number} timeout */
  setDefaultNavigationTimeout(timeout) {
    this.#timeouts.navigation = check('timeout', timeout, 'milliseconds');
  }

  /** @param {Options} [options] */
  async reload(options) {
    return this.mainFrame()._navigate({}, checkOptions(options, NAVIGATION));
  }

  /** @param {Options} [options] */
  async goBack(options) {
    return this.mainFrame()._navigate({ delta: -1 }, checkOptions(options, NAVIGATION));
  }

  /** @param {Options} [options] */
  async goForward(options) {
    return this.mainFrame()._navigate({ delta: 1 }, checkOptions(options, NAVIGATION));
  }

  /** @param {string} event @param {unknown} [given] */
  async waitForEvent(event, given) {
    const options = eventOptions(given);
    return this._next(event, options.predicate, this._deadline(options), () => `the event "${event}"`);
  }

  /**
   * @param {string} event
   * @param {any} wanted
   * @param {Options} [options]
   */
  #nextMessage(event, wanted, options) {
    const test = typeof wanted === 'function' ? undefined : urlTest(wanted, this.#context._baseURL);
    const what = test ? `a ${event} for ${written(wanted)}` : `a ${event} that the function accepts`;
    return this._next(
      event,
      test ? message => test(message.url()) : wanted,
      this._deadline(checkOptions(options, TIMEOUT)),
      () => what,
    );
  }

  /** @param {unknown} urlOrPredicate @param {Options} [options] */
  async waitForRequest(urlOrPredicate, options) {
    return this.#nextMessage('request', urlOrPredicate, options);
  }

  /** @param {unknown} urlOrPredicate @param {Options} [options] */
  async waitForResponse(urlOrPredicate, options) {
    return this.#nextMessage('response', urlOrPredicate, options);
  }

  /**
   * @param {UrlPattern} url
   * @param {Handler} handler
   * @param {Options} [options]
   */
  async route(url, handler, options) {
    this.#routes.add(url, handler, options);
    await this._watch();
  }

  /** @param {UrlPattern} url @param {Handler} [handler] */
  async unroute(url, handler) {
    this.#routes.remove(url, handler);
    await this._watch();
  }

  /** @param {Options} [options] */
  async unrouteAll(options) {
    await this.#routes.clear(options);
    await this._watch();
  }

  /** @param {unknown} script @param {unknown} [arg] */
  async addInitScript(script, arg) {
    const source = scripts.initScriptOf(script, arg);
    await this._tab.prepare('page.configure', { initScript: typeof source === 'string' ? source : await source });
  }

  /**
   * @param {string} name
   * @param {scripts.Binding} callback
   * @param {Options} [options]
   */
  async exposeBinding(name, callback, options) {
    checkOptions(options, {});
    scripts.addBinding(this.#bindings, name, check('callback', callback, 'function'));
    await Promise.all([this._watch(), this._install(scripts.bindingScript(name))]);
  }

  /** @param {string} name @param {Function} callback */
  async exposeFunction(name, callback) {
    check('callback', callback, 'function');
    await this.exposeBinding(name, (_, ...args) => callback(...args));
  }

  _sendHeaders() {
    return this._tab.prepare('page.configure', { headers: { ...this.#context._headers, ...this.#headers } });
  }

  /** @param {Record<string, string>} headers */
  async setExtraHTTPHeaders(headers) {
    this.#headers = lowerCased(check('headers', headers, 'strings'));
    await this._sendHeaders();
  }

  viewportSize() {
    return { ...this._tab.viewport };
  }

  /** @param {{ width: number, height: number }} size */
  async setViewportSize(size) {
    const { width, height } = checkOptions(check('viewportSize', size, 'object'), { width: 'any', height: 'any' });
    const viewport = { width: check('width', width, 'count'), height: check('height', height, 'count') };
    if (Math.max(width, height) > LONGEST_SIDE) throw badInput(`width and height must be ${LONGEST_SIDE} at most`);
    await this._tab.prepare('page.configure', { viewport: `${width}x${height}` });
    this._tab.viewport = viewport;
  }

  /** @param {Options} [options] */
  async emulateMedia(options) {
    const changes = checkOptions(options, {
      colorScheme: ['light', 'dark', 'no-preference', null],
      contrast: ['no-preference', 'more', null],
      forcedColors: ['active', 'none', null],
      media: ['screen', 'print', null],
      reducedMotion: ['reduce', 'no-preference', null],
    });
    for (const [name, value] of Object.entries(changes)) if (value !== undefined) this.#media[name] = value;
    const features = Object.entries(MEDIA_FEATURES).map(([option, name]) => ({
      name,
      value: this.#media[option] ?? '',
    }));
    const commands = [{ method: 'Emulation.setEmulatedMedia', params: { media: this.#media.media ?? '', features } }];
    await this._tab.prepare('page.configure', {});
    await syscall('page.send', { commands, tabId: this._tab.id });
  }

  /** @param {Options} [options] */
  async screenshot(options) {
    return screenshotOfPage(this, options);
  }

  /** @param {Options} [options] */
  async pdf(options) {
    return pdfOf(this, options);
  }

  /** @param {Options} [options] */
  async ariaSnapshot(options) {
    return this.mainFrame().locator('body').first().ariaSnapshot(options);
  }
}

publish(Page, 'page');

const FRAME_ONLY = ['constructor', 'page', 'name', 'isDetached', 'parentFrame', 'childFrames', 'frameElement'];

for (const name of Object.getOwnPropertyNames(Frame.prototype)) {
  if (name[0] === '_' || FRAME_ONLY.includes(name)) continue;
  /** @this {Page} @param {unknown[]} args */
  const value = function (...args) {
    return /** @type {any} */ (this.mainFrame())[name](...args);
  };
  Object.defineProperty(Page.prototype, name, {
    value: exposed(value, `page.${name}`, Infinity),
    writable: true,
    configurable: true,
  });
}

/**
 * A wait for an event comes before the `goto` or click that causes it, so it must not load the default tab. But once
 * the script awaits it with the tab still blank, nothing else will.
 */
for (const name of /** @type {const} */ (['waitForEvent', 'waitForRequest', 'waitForResponse'])) {
  const wait = /** @type {Function} */ (Page.prototype[name]);
  /** @this {Page} @param {unknown[]} args */
  Page.prototype[name] = function (...args) {
    const waiting = wait.apply(this, args);
    if (!this._tab.isBlank) return waiting;
    /** @param {any} resolve @param {any} reject */
    const then = (resolve, reject) =>
      Promise.all([Promise.prototype.then.call(waiting), resolve && this._tab.open()])
        .then(([value]) => value)
        .then(resolve, reject);
    // `await` calls `then` only on a promise whose constructor is not Promise.
    return Object.assign(waiting, { then, constructor: undefined });
  };
}
