// Waiting: look at the page, and look again when it changes.

/** What a look gives when it is too early. `reason` completes "waiting for the locator …". */
class NotYet {
  /** @param {string} reason */
  constructor(reason) {
    this.reason = reason;
  }
}

/** Values, styles, focus and layout change with no mutation, so a look is repeated at least this often. */
const RECHECK_MS = 50;

/**
 * @template T
 * @param {LibraryCall} call
 * @param {() => T | NotYet | Promise<T | NotYet>} look
 * @returns {Promise<T>}
 */
async function until(call, look) {
  const deadline = performance.now() + call.timeoutMs;
  for (;;) {
    call.signal.throwIfAborted();
    const started = performance.now();
    const pending = freshly(look);
    const cost = performance.now() - started;
    const outcome = await pending;
    if (!(outcome instanceof NotYet)) return outcome;
    const left = deadline - performance.now();
    if (left > 0) await nextChange(cost * 2, Math.min(left, Math.max(RECHECK_MS, cost * 4)), call.signal);
    if (performance.now() >= deadline - 1) throw fault('WAIT_TIMEOUT', outcome.reason);
  }
}

/**
 * Runs one look, during which the page cannot change.
 * @template T
 * @param {() => T} look
 */
function freshly(look) {
  try {
    return look();
  } finally {
    remembered.clear();
  }
}

const CONTROLS = 'input,textarea,select,button,[role=button],[role=checkbox],[role=radio]';

/**
 * The control that an element stands for: a button for what it holds, and a label's control.
 * @param {Element} element
 */
function controlOf(element) {
  if (element.matches('input,textarea,select') || /** @type {HTMLElement} */ (element).isContentEditable)
    return element;
  const control = element.closest(CONTROLS) ?? element;
  return control.matches(`a,${CONTROLS},[role=link]`) ? control : (control.closest('label')?.control ?? control);
}

/** @param {Element} element */
function isEditable(element) {
  const control = controlOf(element);
  const readOnly = control.matches('input,textarea,select') ? control.hasAttribute('readonly') : ariaReadOnly(control);
  if (readOnly === undefined) checkTypeable(control);
  if (readOnly === undefined && !(/** @type {HTMLElement} */ (control).isContentEditable)) {
    throw wrongElement(
      control,
      'an <input>, <textarea>, <select> or [contenteditable] element',
      'Element is not an <input>, <textarea>, <select> or [contenteditable] and does not have a role allowing [aria-readonly]',
    );
  }
  return !readOnly && isEnabled(control);
}

/** @param {Element} element */
function isEnabled(element) {
  return !ARIA_STATES.disabled(element.matches('option,optgroup') ? element : controlOf(element));
}

/** @param {Element} element @param {string} wanted @param {string} first Playwright's words, which tests look for. */
const wrongElement = (element, wanted, first = `Element is not ${wanted}`) =>
  fault('BAD_INPUT', `Error: ${first}\n${preview(element)} is not ${wanted}; point the locator at one`);

/** @type {Record<string, (element: Element) => boolean>} */
const READINESS = { attached: element => element.isConnected, visible: isVisible, enabled: isEnabled, editable: isEditable };

/**
 * The locator's element, if it is in all of `states`.
 * @param {Query} query
 * @param {LibraryCall} call
 * @param {string[]} states
 */
function findReady(query, call, states = []) {
  const element = findOne(query, call);
  if (call.nodes[0]?.isConnected === false && states.length) {
    throw fault(
      'TARGET_CHANGED',
      'Element is not attached to the DOM\nUse a locator, which finds it again.',
    );
  }
  if (!element) return new NotYet('to be attached: nothing matches it');
  const lacking = states.find(state => !READINESS[state](element));
  return lacking ? new NotYet(`to be ${lacking}: ${preview(element)} is not ${lacking}`) : element;
}

/**
 * @template T
 * @param {Query} query
 * @param {LibraryCall} call
 * @param {string[]} states
 * @param {(element: Element) => T | NotYet | Promise<T | NotYet>} use
 */
const withElement = (query, call, states, use) =>
  until(call, () => {
    const element = findReady(query, call, states);
    return element instanceof NotYet ? element : use(element);
  });
