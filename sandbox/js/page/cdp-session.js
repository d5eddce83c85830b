// `newCDPSession`: a page's DevTools commands, as far as the allow-list has them, and their events.

import { fault } from '../core/supervisor.js';
import { check, unsupported } from './arguments.js';
import { Emitter } from './emitter.js';
import { publish } from './publish.js';
import { CLOSED } from './tab.js';

/** @typedef {import('./page.js').Page} Page */

export class CDPSession extends Emitter {
  #page;

  /** @param {Page} page */
  constructor(page) {
    super(undefined, () => {});
    this.#page = page;
  }

  /** @param {string} method @param {object} [params] */
  async send(method, params) {
    if (!this.#page._sessions.has(this)) throw fault('NEED_PAGE', CLOSED);
    const [result] = await this.#page._tab.send([{ method: check('method', method, 'string'), params }]).catch(error => {
      // That is a limit of ours, and must not pass for the page's own failure.
      throw error.code === 'CDP_DENIED' ? Object.assign(error, { code: 'UNSUPPORTED' }) : error;
    });
    return result;
  }

  /** A page's sessions are one to the browser, which ends with the last. */
  async detach() {
    const page = this.#page;
    if (!page._sessions.delete(this) || page._sessions.size) return;
    await page._tab.call('cdp', { action: 'detach' });
    await Promise.all([page._watch(), page.emulateMedia({})]);
  }
}

publish(CDPSession, 'cdpSession');

/** @param {Page} page */
export async function openSession(page) {
  if (!page?._isPage) throw unsupported('a session for anything but a page', 'give the page');
  const session = new CDPSession(page);
  page._sessions.add(session);
  await page._watch();
  return session;
}
