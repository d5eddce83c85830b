// A page of the html engine: its tree, and its style sheets once something depends on them.
import { needsBrowser, syscall } from '../core/supervisor.js';
import { INDEX } from '../web/dom-base.js';
import { Owner } from '../web/dom.js';
import native from '../web/native-dom.js';

/**
 * What the supervisor says that a tab shows. `html` comes once for each document.
 * @typedef {{ tabId: number, documentId: string, url: string, charset: string, html?: string, width: number,
 *   height: number, isEmulated: boolean }} Shown
 */
/** @typedef {{ url: string, text?: string | null, media: string[] }} Sheet */

const DEEPEST_IMPORT = 4;
const SHEETS = 'style:not([type]),style[type="" i],style[type="text/css" i],link[rel~=stylesheet i][href]';
const UNUSED_SHEETS = '[disabled],[rel~=alternate i]';

/** Thrown by what needs the style sheets before they are there. It is run again once they are. */
const STYLES_WANTED = new Error('the style sheets have not been loaded');

export class PageDocument extends Owner {
  /** @type {(what: string) => never} */
  refuse = needsBrowser;
  wantsStyles = false;
  /** @type {Sheet[] | undefined} */
  #sheets;
  /** @type {Promise<void> | undefined} */
  #loading;
  /** What the styles were worked out for. */
  #styledFor = '';

  /** @param {Shown} shown */
  constructor(shown) {
    super(native.parse(shown.html ?? needsBrowser('a page of this size'), false, true), 'text/html', shown);
    this.shown = shown;
    const groups = new Set();
    for (const element of this.node(0).querySelectorAll('template[shadowrootmode],frameset,input[type=radio i][checked][name]')) {
      if (element.localName !== 'input') needsBrowser('shadow roots or frames');
      const group = `${element.closest('form')?.[INDEX]} ${element.name}`;
      if (groups.has(group)) needsBrowser('a group with two checked radio buttons');
      groups.add(group);
    }
  }

  /** @param {Shown} shown */
  update(shown) {
    this.source = this.shown = shown;
  }

  /** The tree, for a question whose answer depends on styles. */
  get styled() {
    if (!this.#sheets) {
      this.wantsStyles = true;
      throw STYLES_WANTED;
    }
    const { width, height, url } = this.shown;
    const wanted = `${width}x${height}${url.includes('#')}`;
    if (this.#styledFor !== wanted) {
      this.tree.applyStyles(this.#sheets.map(({ text, media }) => [text ?? '', ...media]), width, height, url.includes('#'));
      this.#styledFor = wanted;
    }
    return this.tree;
  }

  /** @param {any} element @param {string} name @param {string} [pseudoElement] */
  styleOf(element, name, pseudoElement) {
    return this.styled.style(element[INDEX], name, pseudoElement) ?? this.unsureOf(element, name);
  }

  /** @param {any} element @param {string} what */
  unsureOf(element, what) {
    return needsBrowser(`the ${what} of a <${element.localName}>, whose style depends on a variable or a condition`);
  }

  get hasStyles() {
    return !!this.#sheets;
  }

  get awaitsStyles() {
    return this.wantsStyles && !this.#sheets;
  }

  loadStyles() {
    return (this.#loading ??= this.#load());
  }

  async #load() {
    const document = this.node(0);
    /** @type {Sheet[]} */
    const sheets = [];
    for (const element of document.querySelectorAll(SHEETS)) {
      const [media, href] = [[element.getAttribute('media') ?? ''], element.getAttribute('href')];
      if (href === null) sheets.push({ url: document.baseURI, text: element.textContent, media });
      else if (href && !element.matches(UNUSED_SHEETS)) sheets.push({ url: element.href, media });
    }
    this.#sheets = await this.#withImports(sheets, 0);
  }

  /** @param {Sheet[]} sheets @param {number} depth @returns {Promise<Sheet[]>} */
  async #withImports(sheets, depth) {
    const linked = sheets.filter(sheet => sheet.text === undefined);
    if (linked.length) {
      const texts = await syscall('dom.styles', { tabId: this.shown.tabId, urls: linked.map(sheet => sheet.url) });
      linked.forEach((sheet, at) => (sheet.text = texts[at]));
    }
    const all = [];
    for (const sheet of sheets) {
      const imported = native.imports(sheet.text ?? '').map(([address, conditions]) => {
        if (depth >= DEEPEST_IMPORT || /layer|supports/i.test(conditions)) needsBrowser(`the import of ${address}`);
        return { url: URL.parse(address, sheet.url)?.href ?? '', media: [...sheet.media, conditions] };
      });
      all.push(...(imported.length ? await this.#withImports(imported, depth + 1) : []), sheet);
    }
    return all;
  }
}
