// Buttons and fields.

/**
 * A button that waits for its work, and says why that failed: beside itself, or under the error's `control`.
 * @param {string} label
 * @param {() => Promise<unknown>} work
 * @param {string} [classes] With `.primary`, it submits the form that it is in.
 */
function action(label, work, classes = '') {
  const failure = h('span.bad.wrap');
  /** @param {Event} event */
  async function onclick(event) {
    if (button.type === 'submit' && button.form && !button.form.checkValidity()) return;
    event.preventDefault();
    // A disabled button would lose the keyboard's place.
    if (button.ariaDisabled === 'true') return;
    button.ariaDisabled = 'true';
    failure.replaceChildren();
    if (button.type === 'submit') button.form?.querySelectorAll('[aria-invalid]').forEach(unmarkField);
    try {
      await work();
    } catch (/** @type {any} */ error) {
      if (error.status === 401) complain(error);
      else if (error.control?.checkVisibility()) markField(error.control, reasonOf(error));
      else if (error.name !== 'AbortError') failure.append(h('span', { role: 'alert' }, reasonOf(error)));
    }
    button.ariaDisabled = null;
  }
  const button = h(`button${classes}`, { onclick, type: classes === '.primary' ? 'submit' : 'button' }, label);
  return h('span.action', button, failure);
}

let hints = 0;

/** @param {HTMLElement} control @param {string} why */
function markField(control, why) {
  const id = `hint-${++hints}`;
  control.closest('label')?.after(h('small.bad', { id, role: 'alert' }, why));
  control.setAttribute('aria-errormessage', id);
  control.ariaInvalid = 'true';
  control.addEventListener('input', () => unmarkField(control), { once: true });
  control.focus({ preventScroll: true });
  control.scrollIntoView({ block: 'center' });
}

/** @param {Element} control */
function unmarkField(control) {
  document.getElementById(control.getAttribute('aria-errormessage') ?? '')?.remove();
  control.removeAttribute('aria-errormessage');
  control.ariaInvalid = null;
}

/** @param {string} label @param {HTMLElement} control @param {Child} [hint] */
function field(label, control, hint) {
  const id = `hint-${++hints}`;
  if (hint) control.setAttribute('aria-describedby', id);
  return h('div.field', h('label', label, control), hint && h('small.dim', { id }, hint));
}

/** @param {[string, string][]} options Each a value and its label. @param {string} [chosen] */
const choice = (options, chosen) =>
  h(
    'select',
    options.map(([value, label]) => h('option', { value, selected: value === chosen }, label)),
  );

/** @param {string} label @param {boolean} checked */
function checkbox(label, checked) {
  const box = h('input', { type: 'checkbox', checked });
  return { box, view: h('label.check', box, label) };
}

/** @param {string} href @param {string} label */
const linkButton = (href, label) => h('a.button', { href }, label);

/** The address of one of the dashboard's pages. @param {string[]} parts */
const pageAt = (...parts) => `#/${parts.map(encodeURIComponent).join('/')}`;

/** A page's heading. @param {string} name @param {Child} beside @param {Child[]} controls */
function heading(name, beside, ...controls) {
  document.title = `${name} · tabwarden`;
  return h('div.heading', h('div.row', h('h1', name), beside), h('div.row', controls));
}
