// Operations that only look.

/** @param {Element} element */
function innerTextOf(element) {
  if (!(element instanceof HTMLElement)) throw wrongElement(element, 'an HTML element, which innerText needs', 'Node is not an HTMLElement');
  return element.innerText;
}

/** @type {Record<string, (element: Element, name: string) => unknown>} */
const READS = {
  attached: element => element.isConnected,
  visible: isVisible,
  enabled: isEnabled,
  editable: isEditable,
  focused: element => /** @type {Document} */ (element.getRootNode()).activeElement === element,
  checked(element) {
    const [control, state] = [controlOf(element), READS.checkedOrMixed(element, '')];
    return state === 'mixed' ? control instanceof HTMLInputElement && control.checked : state;
  },
  checkedOrMixed(element) {
    const checked = ARIA_STATES.checked(controlOf(element));
    if (checked === undefined) throw wrongElement(element, 'a checkbox or radio button', 'Not a checkbox or radio button');
    return checked;
  },
  empty: element =>
    element.matches('input,textarea')
      ? !(/** @type {HTMLInputElement} */ (element).value)
      : !element.textContent?.trim(),
  textContent: element => element.textContent,
  text: element => (holdsNoText(element) ? element.textContent : textOf(element)),
  innerText: innerTextOf,
  innerHTML: element => element.innerHTML,
  attribute: (element, name) => element.getAttribute(name),
  markup: markupOf,
  links(element) {
    const own = element.closest('[href]');
    const links = own ? [own] : [...element.querySelectorAll('a[href]')];
    return links.map(link => (link.matches('a:not(svg *),area') ? /** @type {HTMLAnchorElement} */ (link).href : link.getAttribute('href')));
  },
  css: styleOf,
  value(element) {
    const control = controlOf(element);
    if (!control.matches('input,textarea,select'))
      throw wrongElement(element, 'an <input>, <textarea> or <select> element', 'Node is not an <input>, <textarea> or <select> element');
    return /** @type {HTMLInputElement} */ (control).value;
  },
  values(element) {
    const control = controlOf(element);
    if (!(control instanceof HTMLSelectElement) || !control.multiple)
      throw wrongElement(element, 'a <select multiple>', 'Not a select element with a multiple attribute');
    return [...control.selectedOptions].map(option => option.value);
  },
  box(element) {
    const { x, y, width, height } = rectOf(element);
    return element.getClientRects().length ? { x, y, width, height } : null;
  },
  viewportRatio: visibleShareOf,
  role: element => roleOf(element) ?? '',
  name: element => nameOf(element),
  description: descriptionOf,
  errorMessage: element =>
    element.matches(':invalid,[aria-invalid]:not([aria-invalid=false i],[aria-invalid=""])')
      ? textOfReferences(element, 'aria-errormessage')
      : '',
  ariaTree: ariaTreeOf,
};

/** @typedef {Query & { read: string, name: string }} Reading */

ops.read = (/** @type {Reading} */ args, call) =>
  withElement(args, call, [], element => READS[args.read](element, args.name));

/**
 * What the locator shows now: the `count` of its elements, or their `values`.
 * @param {Reading & { all?: boolean }} args
 * @param {LibraryCall} call
 */
async function sample(args, call) {
  const elements = args.all ? findAll(args, call) : [findOne(args, call) ?? []].flat();
  if (!args.read) return { count: elements.length };
  return { values: await Promise.all(elements.map(element => READS[args.read](element, args.name))) };
}

/** Gives a sample that is not the one that the guest has `seen`, so that the guest can wait for any condition. */
ops.sample = (args, call) => {
  const seen = JSON.stringify(args.seen);
  return until(call, async () => {
    const now = await sample(args, call);
    return seen && JSON.stringify(now) === seen ? new NotYet('to change') : now;
  });
};

ops.find = (args, call) =>
  args.wait
    ? withElement(args, call, args.states, element => [element])
    : freshly(() => (args.all ? findAll(args, call) : [findOne(args, call) ?? []].flat()));

ops.findFrame = (args, call) =>
  until(call, () => {
    const element = findReady(args, call);
    if (element instanceof NotYet) return args.wait ? element : [];
    if (!element.matches('iframe,frame')) throw wrongElement(element, 'an <iframe>', `Selector resolved to ${preview(element)}, <iframe> was expected`);
    return [element];
  });

ops.title = () => document.title;

/** Gives the title once it is not the one that the guest has `seen`. */
ops.nextTitle = ({ seen }, call) =>
  until(call, () => (document.title === seen ? new NotYet('to change') : document.title));

ops.content = () =>
  (document.doctype ? new XMLSerializer().serializeToString(document.doctype) : '') +
  (document.documentElement?.outerHTML ?? '');
