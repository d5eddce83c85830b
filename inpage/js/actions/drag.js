// HTML drag and drop. A real drag would pass to the window system, which a headless browser lacks. So once the browser
// has decided, from real input, that a drag begins, the input that follows is turned into the drag's events here.

/** Events that a page does not get during a drag. */
const HIDDEN_IN_DRAG = `mousemove mouseover mouseout mouseenter mouseleave mouseup click pointermove pointerover pointerout
  pointerenter pointerleave pointerup selectstart`.split(/\s+/);

class Drag {
  /** @type {EventTarget | undefined} */
  #source;
  /** @type {Element | null} */
  #target = null;
  #isAccepted = false;
  #isOver = false;
  #point = { x: 0, y: 0 };
  #dataTransfer = new DataTransfer();
  #listening = new AbortController();

  constructor() {
    const options = { capture: true, signal: this.#listening.signal };
    for (const type of ['dragstart', 'keydown', ...HIDDEN_IN_DRAG]) addEventListener(type, event => this.#hear(event), options);
  }

  /** Gives whether the page let it pass. @param {EventTarget} target @param {string} type */
  #send(target, type) {
    const { x: clientX, y: clientY } = this.#point;
    return target.dispatchEvent(new DragEvent(type, { ...BUBBLING, clientX, clientY, dataTransfer: this.#dataTransfer }));
  }

  /** @param {any} event */
  #hear(event) {
    const { type } = event;
    if (!event.isTrusted || (!this.#source && type !== 'dragstart') || (type === 'keydown' && event.key !== 'Escape')) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    if (this.#isOver) return;
    if (['dragstart', 'mousemove', 'mouseup'].includes(type)) this.#point = { x: event.x, y: event.y };
    if (!this.#source) {
      const [source] = event.composedPath();
      if (this.#send(source, 'dragstart')) this.#source = source;
    } else if (type === 'mousemove' || (type === 'mouseup' && elementAt(this.#point) !== this.#target)) {
      this.#moveOver(this.#source);
    }
    if (type === 'mouseup' || type === 'keydown') this.#finish(type === 'mouseup');
  }

  /** @param {EventTarget} source */
  #moveOver(source) {
    const [before, target] = [this.#target, elementAt(this.#point)];
    this.#target = target;
    this.#send(source, 'drag');
    if (target && target !== before) this.#send(target, 'dragenter');
    if (before && target !== before) this.#send(before, 'dragleave');
    this.#isAccepted = !!target && !this.#send(target, 'dragover');
  }

  /** @param {boolean} drops */
  #finish(drops) {
    if (!this.#source || this.#isOver) return;
    this.#isOver = true;
    if (this.#target) this.#send(this.#target, drops && this.#isAccepted ? 'drop' : 'dragleave');
    this.#send(this.#source, 'dragend');
  }

  stop() {
    this.#finish(false);
    this.#listening.abort();
  }
}

/** @type {Drag | undefined} */
let drag;

ops.expectDrag = () => {
  drag?.stop();
  drag = new Drag();
};

/** Cancels the drag, if one is under way. */
ops.endDrag = () => drag?.stop();
