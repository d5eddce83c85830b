// A page's frames, kept up to date from the supervisor's events.

import { Frame, LOAD_STATES } from './frame.js';

export class FrameTree {
  #page;
  /** @type {Map<number, Frame>} */
  #frames = new Map();

  /** @param {import('./page.js').Page} page @param {string} url */
  constructor(page, url) {
    this.#page = page;
    this.#frames.set(0, new Frame(page, 0, url));
  }

  /** An event may name a frame that has just gone, which gets a stand-in. @param {number} id @returns {Frame} */
  get(id) {
    return this.#frames.get(id) ?? new Frame(this.#page, id, '');
  }

  all() {
    return [...this.#frames.values()];
  }

  /** @param {import('./tab.js').FrameState} state */
  update(state) {
    const isNew = !this.#frames.has(state.frameId);
    const frame = this.get(state.frameId);
    const before = frame._state;
    const isFirstNews = !before.documentId && !isNew;
    frame._state = { ...state, url: state.url || 'about:blank' };
    this.#frames.set(state.frameId, frame);
    if (isNew) this.#page._emit('frameattached', frame);
    if (frame.url() === 'about:blank' && (isNew || isFirstNews)) return;
    const isNewDocument = before.documentId !== state.documentId;
    if (isNewDocument || before.url !== frame.url()) this.#page._emit('framenavigated', frame);
    const reached = LOAD_STATES.slice(
      isNewDocument ? 1 : LOAD_STATES.indexOf(before.loadState) + 1,
      LOAD_STATES.indexOf(state.loadState) + 1,
    );
    for (const event of state.frameId === 0 ? reached : []) this.#page._emit(event, this.#page);
  }

  /** @param {number} frameId */
  detach(frameId) {
    const frame = this.#frames.get(frameId);
    if (!frame || frameId === 0) return;
    for (const child of frame.childFrames()) this.detach(child._id);
    this.#frames.delete(frameId);
    frame._isDetached = true;
    this.#page._emit('framedetached', frame);
  }
}
