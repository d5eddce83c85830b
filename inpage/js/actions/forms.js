// Operations that change an element, or make it ready for the keyboard.

const BUBBLING = { bubbles: true, cancelable: true, composed: true };

const TYPED_INPUTS = ['email', 'number', 'password', 'search', 'tel', 'text', 'url'];
const PICKED_INPUTS = ['color', 'date', 'datetime-local', 'month', 'range', 'time', 'week'];

/** @param {Element} element */
function announceChange(element) {
  element.dispatchEvent(new Event('input', { bubbles: true, composed: true }));
  element.dispatchEvent(new Event('change', { bubbles: true }));
}

/** @param {Element} element @returns {element is HTMLInputElement | HTMLTextAreaElement} */
const isTextField = element => element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement;

/** @param {Element} element */
function selectContents(element) {
  /** @type {HTMLElement} */ (element).focus();
  if (isTextField(element)) element.select();
  else getSelection()?.selectAllChildren(element);
}

/**
 * A page that was busy gets a call and its cancellation together. This lets the cancellation in first.
 * @type {typeof withElement}
 */
const changeElement = async (query, call, states, use) => {
  await new Promise(resolve => setTimeout(resolve));
  return withElement(query, call, states, use);
};

/** Gives whether the text is still to be typed, over the selection that this leaves. */
ops.fill = (args, call) =>
  changeElement(args, call, args.force ? [] : ['visible', 'enabled', 'editable'], element => {
    const control = controlOf(element);
    checkTypeable(control);
    if (control instanceof HTMLInputElement) {
      const { type } = control;
      const value = type === 'color' ? args.value.trim().toLowerCase() : args.value.trim();
      if (PICKED_INPUTS.includes(type)) {
        const trial = /** @type {HTMLInputElement} */ (control.cloneNode());
        trial.value = value;
        if (trial.value !== value)
          throw fault(
            'BAD_INPUT',
            `Malformed value: "${value}" does not suit ${preview(control)}; write it as its value attribute would be`,
          );
        control.focus();
        control.value = value;
        announceChange(control);
        return false;
      }
      if (!TYPED_INPUTS.includes(type))
        throw fault('BAD_INPUT', `Error: Input of type "${type}" cannot be filled\nUse check, click or setInputFiles`);
      if (type === 'number' && Number.isNaN(Number(value)))
        throw fault('BAD_INPUT', 'Error: Cannot type text into input[type=number]\nGive a number.');
    } else if (!isTextField(control) && !(/** @type {HTMLElement} */ (control).isContentEditable)) {
      throw wrongElement(control, 'an <input>, <textarea> or [contenteditable] element');
    }
    const before = focusedElement();
    selectContents(control);
    // The text goes wherever the focus is. A page may hand it on, but it must not stay in the field before.
    const refused =
      (focusedElement() === before && !reaches(control, before ?? control)) ||
      (focusedElement() === document.body && !document.body.isContentEditable);
    return refused ? new NotYet(`to take the focus: ${preview(control)} is inert, or gives it up`) : true;
  });

ops.selectText = (args, call) =>
  withElement(args, call, args.force ? [] : ['visible'], element => selectContents(controlOf(element)));

ops.focus = (args, call) =>
  withElement(args, call, [], element => {
    const hadFocus = focusedElement() === element;
    /** @type {HTMLElement} */ (element).focus();
    const hasCaret = element instanceof HTMLInputElement && element.selectionStart !== null;
    if (args.forKeys && !hadFocus && hasCaret) element.setSelectionRange(0, 0);
  });

ops.blur = (args, call) => withElement(args, call, [], element => /** @type {HTMLElement} */ (element).blur());

/** @typedef {{ either?: string, value?: string, label?: string, index?: number }} Choice */

/** @param {HTMLOptionElement} option @param {Choice} choice */
function isChoice(option, { either, value, label, index }) {
  if (either !== undefined) return option.value === either || squeeze(option.label) === squeeze(either);
  return (
    (value ?? option.value) === option.value &&
    squeeze(label ?? option.label) === squeeze(option.label) &&
    (index ?? option.index) === option.index
  );
}

ops.selectOption = (args, call) =>
  changeElement(args, call, args.force ? [] : ['visible', 'enabled'], element => {
    const select = controlOf(element);
    if (!(select instanceof HTMLSelectElement)) throw wrongElement(select, 'a <select> element');
    const options = [...select.options];
    /** @type {Choice[]} */
    const choices = args.choices;
    const matches = choices.map(choice => options.find(option => isChoice(option, choice)));
    const chosen = options.filter(option => matches.includes(option)).slice(0, select.multiple ? undefined : 1);
    const missing = choices[matches.indexOf(undefined)];
    if (missing && (select.multiple || !chosen.length)) {
      const present = options
        .slice(0, 20)
        .map(option => JSON.stringify(option.label))
        .join(', ');
      return new NotYet(`to have the option ${JSON.stringify(missing.either ?? missing)}: it has ${present || 'none'}`);
    }
    const disabled = !args.force && chosen.find(option => option.matches(':disabled'));
    if (disabled) return new NotYet(`to have its option enabled: ${preview(disabled)} is not enabled`);
    select.selectedIndex = -1;
    for (const option of chosen) option.selected = true;
    announceChange(select);
    return chosen.map(option => option.value);
  });

ops.setFiles = (args, call) =>
  changeElement(args, call, [], element => {
    const input = controlOf(element);
    if (!(input instanceof HTMLInputElement) || input.type !== 'file')
      throw wrongElement(input, 'an <input type=file>', 'Node is not an HTMLInputElement');
    if (args.files.length > 1 && !input.multiple)
      throw fault('BAD_INPUT', `Error: Non-multiple file input can only accept single file\n${preview(input)} takes one file, as it lacks "multiple"; give one`);
    const transfer = new DataTransfer();
    for (const { name, mimeType, base64 } of args.files) {
      const text = atob(base64);
      const bytes = new Uint8Array(text.length);
      for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
      transfer.items.add(new File([bytes], name, { type: mimeType }));
    }
    input.files = transfer.files;
    announceChange(input);
  });

function focusedElement() {
  let element = document.activeElement;
  while (element?.shadowRoot?.activeElement) element = element.shadowRoot.activeElement;
  return element;
}
