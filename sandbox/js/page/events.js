// What a page's events carry: dialogs, downloads and file choosers.

import { fs } from '../core/fs.js';
import native from '../core/native.js';
import { limits, syscall } from '../core/supervisor.js';
import { badInput, check } from './arguments.js';
import { guestPath } from './files.js';
import { publish } from './publish.js';

/** @typedef {import('./page.js').Page} Page */

export class Happening {
  /** @param {Page} page @param {any} event */
  constructor(page, event) {
    this._page = page;
    this._event = event;
  }

  page() {
    return this._page;
  }
}

export class Dialog extends Happening {
  #isAnswered = false;

  /** @param {boolean} accept @param {string} [promptText] */
  async #answer(accept, promptText) {
    if (this.#isAnswered) throw badInput(`Cannot ${accept ? 'accept' : 'dismiss'} dialog which is already handled!`);
    this.#isAnswered = true;
    // The first page may still be loading, held up by this very dialog, so this must not wait for it.
    const commands = [{ method: 'Page.handleJavaScriptDialog', params: { accept, promptText } }];
    await syscall('page.send', { commands, tabId: this._event.tabId });
  }

  type() {
    return this._event.kind;
  }

  message() {
    return this._event.message;
  }

  defaultValue() {
    return this._event.defaultValue;
  }

  /** @param {string} [promptText] */
  async accept(promptText) {
    await this.#answer(true, check('promptText', promptText ?? '', 'string'));
  }

  async dismiss() {
    await this.#answer(false);
  }
}

export class Download extends Happening {
  /** @param {string} [saveTo] @returns {Promise<{ path: string }>} */
  #finished(saveTo) {
    return syscall('page.download', {
      downloadId: this._event.downloadId,
      tabId: this._event.tabId,
      saveTo,
      timeoutMs: limits.wait_ms,
    });
  }

  url() {
    return this._event.url;
  }

  suggestedFilename() {
    return this._event.suggestedFilename;
  }

  async path() {
    return (await this.#finished()).path;
  }

  /** @param {string} path */
  async saveAs(path) {
    const place = guestPath(path);
    // The project is not the job's own, and takes only what the script writes.
    if (place.startsWith('/project/')) await fs.writeFile(place, await fs.readBytes(await this.path()));
    else await this.#finished(place);
  }

  async createReadStream() {
    return native.require('node/fs.js').default.createReadStream(await this.path());
  }

  async failure() {
    return this.#finished().then(
      () => null,
      error => error.message,
    );
  }

  async delete() {
    await syscall('fs.remove', { path: await this.path() });
  }
}

export class FileChooser extends Happening {
  /** @returns {import('./handles.js').ElementHandle} */
  element() {
    return this._event.element;
  }

  isMultiple() {
    return this._event.isMultiple;
  }

  /** @param {unknown} files @param {object} [options] */
  async setFiles(files, options) {
    await this.element().setInputFiles(files, options);
  }
}

publish(Dialog, 'dialog');
publish(Download, 'download');
publish(FileChooser, 'fileChooser');
