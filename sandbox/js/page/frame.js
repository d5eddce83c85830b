// A frame of a page. `Page` passes most of its calls to its main frame.

import { TIMEOUT, badInput, check, checkOptions } from './arguments.js';
import { Deadline, hasCode, pause } from './deadline.js';
import { evaluate } from './evaluate.js';
import { readText } from './files.js';
import { ElementHandle, evaluateHandle, waitForFunction } from './handles.js';
import { Locator, withFinders } from './locator.js';
import { publish } from './publish.js';
import { evaluateOnAll, evaluateOnFirst, findHandles, waitForHandle } from './selecting.js';
import { parseSelector, written } from './selector.js';
import { absoluteUrl, urlTest } from './urls.js';

/** @typedef {import('./arguments.js').Options} Options */
/** @typedef {import('./evaluate.js').PageFunction} PageFunction */

const INNER_FRAME_MS = 1000;

/** In the order in which a document reaches them. */
export const LOAD_STATES = ['commit', 'domcontentloaded', 'load', 'networkidle'];

/** @type {Record<string, import('./arguments.js').Kind>} */
export const NAVIGATION = { ...TIMEOUT, waitUntil: LOAD_STATES };

/**
 * Runs in the page.
 * @param {{ tag: string, fields: Record<string, string>, loads: boolean }} description
 */
async function addTag({ tag, fields, loads }) {
  const { document } = /** @type {any} */ (globalThis);
  const element = Object.assign(document.createElement(tag), fields);
  if (tag === 'script' && !loads) {
    // A script that the page's policy blocks has no event of its own.
    const probe = Object.assign(document.createElement(tag), { text: 'document.currentScript.title = 1' });
    document.documentElement.appendChild(probe).remove();
    if (!probe.title) throw new Error("Executing inline script violates the page's Content Security Policy; give the context bypassCSP");
  }
  await new Promise((resolve, reject) => {
    element.onload = resolve;
    element.onerror = () =>
      reject(new Error(`${fields.src ?? fields.href ?? `the <${tag}>`} failed to load, or the page's CSP forbids it`));
    (document.head ?? document.documentElement).append(element);
    if (!loads) resolve(undefined);
  });
  return element;
}

/** The browser's name for a failure, where the guard has given its own account. @param {string} message */
function networkErrorOf(message) {
  const causes = { CONNECTION_REFUSED: /was refused;/, NAME_NOT_RESOLVED: /DNS did not/, CONNECTION_TIMED_OUT: /connection timed out/ };
  const cause = Object.entries(causes).find(([, words]) => words.test(message))?.[0];
  return cause ? `net::ERR_${cause}` : /: (net::ERR_\w+)/.exec(message)?.[1];
}

/** @param {Options} options */
async function contentOf({ url, path, content }) {
  if ([url, path, content].filter(given => given !== undefined).length !== 1)
    throw badInput('Provide an object with a `url`, `path` or `content` property, and only one of them');
  return path === undefined ? content : readText(path);
}

export class Frame extends withFinders(Object) {
  #page;
  _isDetached = false;

  /**
   * @param {import('./page.js').Page} page
   * @param {number} id
   * @param {string} url
   */
  constructor(page, id, url) {
    super();
    this.#page = page;
    this._tab = page._tab;
    this._id = id;
    /** @type {import('./tab.js').FrameState} */
    this._state = { frameId: id, parentFrameId: null, name: '', url, documentId: '', loadState: 'commit' };
    /** @type {import('./target.js').Target} */
    this._target = { frame: this, hops: [], steps: [], strict: true, label: '' };
  }

  /** @param {Options} [options] @returns {Deadline} */
  _deadline(options) {
    return this.#page._deadline(options);
  }

  /**
   * @param {string} op
   * @param {object} args
   * @param {Deadline} [deadline]
   * @returns {Promise<any>}
   */
  async _run(op, args, deadline = this._deadline()) {
    return (await this._tab.run(op, args, { frameId: this._id, repeat: true }, deadline)).value;
  }

  /** The time for something that is done in every frame, and that an inner one must not hold up. */
  _briefly(deadline = this._deadline()) {
    return this._id === 0 ? deadline : new Deadline(Math.min(deadline.left, INNER_FRAME_MS));
  }

  /**
   * As `_run`, but an inner frame that is stalled or gone gives undefined.
   * @param {string} op
   * @param {object} args
   * @param {Deadline} [deadline]
   */
  async _runIfReady(op, args, deadline) {
    const running = this._run(op, args, this._briefly(deadline));
    return this._id === 0 ? running : running.catch(() => undefined);
  }

  /** @param {import('./target.js').Reply} reply @returns {ElementHandle[]} */
  _handlesOf({ value, frameId, documentId }) {
    const frame = this.#page._frame(frameId);
    return value.map(
      (/** @type {any} */ node) => new ElementHandle(frame, { nodeId: node.nodeId, documentId }, node.frameId ?? null),
    );
  }

  /**
   * Calls that take a selector use its first match, unless they are `strict`.
   * @param {string} selector
   * @param {boolean} [strict]
   */
  _select(selector, strict = !!this.#page.context()._options.strictSelectors) {
    return {
      ...this._target,
      selector,
      steps: parseSelector(selector),
      strict: check('options.strict', strict, 'boolean'),
      label: `locator(${written(selector)})`,
    };
  }

  /** @param {{ url?: string, delta?: number, referer?: string }} where @param {Options} options */
  async _navigate(where, options) {
    const params = { ...where, until: options.waitUntil ?? 'load', frameId: this._id };
    const { response } = await this._tab.call('page.navigate', params, this.#page._navigationDeadline(options)).catch(error => {
      const name = hasCode(error, 'NAVIGATION_FAILED') && networkErrorOf(error.message);
      throw name ? Object.assign(error, { message: `${name} at ${where.url ?? this.url()}\n${error.message}` }) : error;
    });
    if (response?.url.startsWith('data:')) return null;
    return response && this.#page._network.navigationResponse(this, response);
  }

  /** @param {string} until @param {Deadline} deadline */
  async #loaded(until, deadline) {
    await this._tab.call('page.loaded', { until, frameId: this._id }, deadline);
  }

  /**
   * @param {(url: string) => unknown} test
   * @param {Deadline} deadline
   * @param {string} what
   */
  _nextUrl(test, deadline, what) {
    return this.#page._next(
      'framenavigated',
      frame => frame === this && test(this.url()),
      deadline,
      () => `${what}: the page is at ${this.url()}`,
    );
  }

  page() {
    return this.#page;
  }

  url() {
    return this._state.url;
  }

  name() {
    return this._state.name;
  }

  isDetached() {
    return this._isDetached;
  }

  /** @returns {Frame | null} */
  parentFrame() {
    const { parentFrameId } = this._state;
    return parentFrameId === null || this._isDetached ? null : this.#page._frame(parentFrameId);
  }

  /** @returns {Frame[]} */
  childFrames() {
    return this.#page.frames().filter(frame => frame._state.parentFrameId === this._id);
  }

  async frameElement() {
    if (this._id === 0) throw badInput('the main frame has no element; call this on one of page.frames()');
    const { parentFrameId, nodeId } = await this._tab.call('dom.frameOwner', { frameId: this._id });
    const parent = this.#page._frame(parentFrameId);
    return new ElementHandle(parent, { nodeId, documentId: parent._state.documentId }, this._id);
  }

  /** @param {string} url @param {Options} [given] */
  async goto(url, given) {
    const options = checkOptions(given, { ...NAVIGATION, referer: 'string' });
    const where = { url: absoluteUrl(url, this.#page.context()._baseURL), referer: options.referer };
    this._tab.skipOpening();
    return this._navigate(where, options);
  }

  /** @param {string} [state] @param {Options} [options] */
  async waitForLoadState(state, options) {
    await this.#loaded(
      check('state', state ?? 'load', LOAD_STATES),
      this.#page._navigationDeadline(checkOptions(options, TIMEOUT)),
    );
  }

  /** @param {import('./urls.js').UrlPattern} url @param {Options} [given] */
  async waitForURL(url, given) {
    const [test, options] = [urlTest(url, this.#page.context()._baseURL), checkOptions(given, NAVIGATION)];
    await this._tab.open();
    const deadline = this.#page._navigationDeadline(options);
    if (!test(this.url())) await this._nextUrl(test, deadline, `the URL ${written(url)}`);
    await this.#loaded(options.waitUntil ?? 'load', deadline);
  }

  /** @param {Options} [given] */
  async waitForNavigation(given) {
    const options = checkOptions(given, { ...NAVIGATION, url: 'url' });
    const test = urlTest(options.url ?? '', this.#page.context()._baseURL);
    /** @type {import('./network.js').Response | null} */
    let response = null;
    /** @param {import('./network.js').Response} candidate */
    const note = candidate => {
      if (candidate.request().isNavigationRequest() && candidate.frame() === this) response = candidate;
    };
    this.#page.on('response', note);
    try {
      // The first page's own load is not the navigation that is meant. Calls that were made since resume after this one.
      const opening = this._tab.open();
      if (opening) await opening.then(() => (response = null));
      const deadline = this.#page._navigationDeadline(options);
      await this._nextUrl(test, deadline, 'a navigation');
      await this.#loaded(options.waitUntil ?? 'load', deadline);
      return response;
    } finally {
      this.#page.off('response', note);
    }
  }

  /** @param {number} timeout */
  async waitForTimeout(timeout) {
    check('timeout', timeout, 'milliseconds');
    await this._tab.open();
    await pause(timeout);
  }

  /**
   * @param {PageFunction} pageFunction
   * @param {unknown} [arg]
   * @param {Options} [options]
   */
  async waitForFunction(pageFunction, arg, options) {
    return waitForFunction(this, pageFunction, [arg], options);
  }

  /** @param {string} selector @param {Options} [options] */
  async waitForSelector(selector, options) {
    return waitForHandle(this._select(selector, options?.strict), options);
  }

  /** @returns {Promise<string>} */
  async title() {
    return this._run('title', {});
  }

  /** @returns {Promise<string>} */
  async content() {
    return this._run('content', {});
  }

  /** @param {string} html @param {Options} [given] */
  async setContent(html, given) {
    const options = checkOptions(given, NAVIGATION);
    const [until, deadline] = [options.waitUntil ?? 'load', this.#page._navigationDeadline(options)];
    const args = { html: check('html', html, 'string'), until };
    await this._tab.run('setContent', args, { frameId: this._id }, deadline).catch(error => {
      throw error.code === 'WAIT_TIMEOUT' ? deadline.error(`the content to reach "${until}"`) : error;
    });
    this.#page._hasContent = true;
    // The document does not wait for a frame that has moved to another process.
    for (const frame of until === 'load' && /<i?frame/i.test(html) ? this.childFrames() : []) await frame.#loaded(until, deadline).catch(() => {});
    if (until === 'networkidle') await this.#loaded(until, deadline);
  }

  /** @param {PageFunction} pageFunction @param {unknown} [arg] @param {unknown} [extra] */
  async evaluate(pageFunction, arg, extra) {
    if (extra !== undefined) throw badInput('Too many arguments. If you need to pass more than 1 argument to the function wrap them in an object.');
    return evaluate(this, pageFunction, [arg]);
  }

  /** @param {PageFunction} pageFunction @param {unknown} [arg] */
  async evaluateHandle(pageFunction, arg) {
    return evaluateHandle(this, pageFunction, [arg]);
  }

  /** @param {string} selector @param {Options} [options] */
  async $(selector, options) {
    return (
      (await findHandles(this._select(selector, checkOptions(options, { strict: 'boolean' }).strict), false))[0] ?? null
    );
  }

  /** @param {string} selector */
  async $$(selector) {
    return findHandles(this._select(selector), true);
  }

  /**
   * @param {string} selector
   * @param {PageFunction} pageFunction
   * @param {unknown} [arg]
   * @param {Options} [options]
   */
  async $eval(selector, pageFunction, arg, options) {
    return evaluateOnFirst(
      this._select(selector, checkOptions(options, { strict: 'boolean' }).strict),
      pageFunction,
      arg,
    );
  }

  /**
   * @param {string} selector
   * @param {PageFunction} pageFunction
   * @param {unknown} [arg]
   */
  async $$eval(selector, pageFunction, arg) {
    return evaluateOnAll(this._select(selector), pageFunction, arg);
  }

  /**
   * @param {string} source
   * @param {string} target
   * @param {Options} [given]
   */
  async dragAndDrop(source, target, given) {
    const { strict, ...options } = check('options', given ?? {}, 'object');
    await new Locator(this._select(source, strict)).dragTo(new Locator(this._select(target, strict)), options);
  }

  /** @param {Options} [given] */
  async addScriptTag(given) {
    const options = checkOptions(given, { url: 'string', path: 'string', content: 'string', type: 'string' });
    const [text, { url, type = '' }] = [await contentOf(options), options];
    return evaluateHandle(this, addTag, [
      { tag: 'script', fields: url ? { type, src: url } : { type, text }, loads: !!url },
    ]);
  }

  /** @param {Options} [given] */
  async addStyleTag(given) {
    const options = checkOptions(given, { url: 'string', path: 'string', content: 'string' });
    const [textContent, href] = [await contentOf(options), options.url];
    const tag = href ? { tag: 'link', fields: { rel: 'stylesheet', href } } : { tag: 'style', fields: { textContent } };
    return evaluateHandle(this, addTag, [{ ...tag, loads: true }]);
  }
}

/** Methods of locators that a frame offers with a selector in front, and how many arguments precede their options. */
const BY_SELECTOR = {
  check: 0,
  click: 0,
  dblclick: 0,
  dispatchEvent: 2,
  fill: 1,
  focus: 0,
  getAttribute: 1,
  hover: 0,
  innerHTML: 0,
  innerText: 0,
  inputValue: 0,
  isChecked: 0,
  isDisabled: 0,
  isEditable: 0,
  isEnabled: 0,
  isHidden: 0,
  isVisible: 0,
  press: 1,
  selectOption: 1,
  setChecked: 1,
  setInputFiles: 1,
  tap: 0,
  textContent: 0,
  type: 1,
  uncheck: 0,
};

for (const [name, count] of Object.entries(BY_SELECTOR)) {
  /**
   * @this {Frame}
   * @param {string} selector
   * @param {any[]} args
   */
  const method = async function (selector, ...args) {
    const { strict, ...options } = check('options', args[count] ?? {}, 'object');
    const locator = /** @type {any} */ (new Locator(this._select(selector, strict)));
    return locator[name](...Array.from({ length: count }, (_, index) => args[index]), options);
  };
  Object.assign(Frame.prototype, { [name]: Object.defineProperty(method, 'length', { value: count + 2 }) });
}

publish(Frame, 'frame');
