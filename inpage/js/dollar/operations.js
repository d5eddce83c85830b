/**
 * @param {Element} element
 * @param {string} [attr]
 */
function read(element, attr) {
  if (!attr) return element.textContent.trim();
  return attr === 'outerHTML' || attr === 'innerHTML' ? element[attr] : element.getAttribute(attr);
}

/** @param {any} element */
function snapshot(element) {
  /** @type {Record<string, unknown>} */
  const data = {
    tagName: element.tagName,
    id: element.getAttribute('id') ?? '',
    className: element.getAttribute('class') ?? '',
    textContent: read(element)?.slice(0, 50_000),
  };
  for (const key of ['value', 'href', 'src', 'checked', 'disabled']) {
    // A form shows its fields as properties, and SVG wraps its links.
    const value = element[key];
    if (typeof value !== 'object') data[key] = value;
    else if (value?.baseVal) data[key] = URL.parse(value.baseVal, element.baseURI)?.href;
  }
  return data;
}

/**
 * @param {Element[]} containers
 * @param {{ fields: [key: string, selector: string, attr?: string][], multi?: boolean }} args
 */
function records(containers, { fields, multi }) {
  for (const [, css] of fields) if (css) checkCss(css);
  return containers.map(container => {
    const entries = fields.map(([key, css, attr]) => {
      if (multi) return [key, (css ? [...container.querySelectorAll(css)] : [container]).map(one => read(one, attr))];
      const found = css ? container.querySelector(css) : container;
      return [key, found ? read(found, attr) : undefined];
    });
    return Object.fromEntries(entries);
  });
}

/** @param {string} selector */
function allOrNone(selector) {
  try {
    return all(parse(selector));
  } catch {
    return [];
  }
}

/** @param {any} element SVG has no `click`, and a form's field may hide it */
function click(element) {
  if (typeof element.click === 'function') element.click();
  else element.dispatchEvent(new MouseEvent('click', { bubbles: true, cancelable: true, composed: true }));
}

/** @type {(args: { selector: string }, call: LibraryCall) => Promise<any>} */
const present = async (args, call) => required(await awaited(args, call), args.selector);

ops.wait = async (args, call) => !!(await present(args, call));
ops.element = async (args, call) => snapshot(await present(args, call));
ops.extract = async (args, call) => read(await present(args, call), args.attr);
ops.property = async (args, call) => (await present(args, call))[args.prop];
ops.exists = async (args, call) => !!(await awaited(args, call, isVisible));
ops.count = ({ selector }) => allOrNone(selector).length;
ops.list = ({ selector }) => allOrNone(selector).map(snapshot);
ops.records = args => records(all(parse(args.selector)), args);

ops.sample = ({ selector, attr }) => {
  const found = first(parse(selector));
  return found && read(found, attr)?.trim();
};

// Actions never wait, so that one which a navigation interrupts is known not to need repeating.
ops.click = ({ selector }) => {
  const found = first(parse(selector));
  if (found) click(found);
  return !!found;
};

ops.type = ({ selector, text }) => {
  const FIELD = 'textarea, input:not([type=file i])';
  /** @type {any} */
  const found = first(parse(selector));
  if (!found) return false;
  /** @param {any} element */
  const takesText = element => element.matches(FIELD) || element.isContentEditable;
  const inner = () => [...found.querySelectorAll('input:not([type=hidden i]), textarea, [contenteditable]')];
  const field = takesText(found) ? found : inner().find(takesText);
  if (!field) {
    const message = `ELEMENT_NOT_INPUTTABLE: ${selector} is a <${found.localName}>, and holds nothing to type into`;
    throw fault('ELEMENT_NOT_INPUTTABLE', message);
  }
  // This world does not see the setter that a framework puts on the element, so the framework sees a user's edit.
  field[field.matches(FIELD) ? 'value' : 'textContent'] = text;
  field.dispatchEvent(new InputEvent('input', { bubbles: true, composed: true, inputType: 'insertText', data: text }));
  field.dispatchEvent(new Event('change', { bubbles: true }));
  return true;
};
