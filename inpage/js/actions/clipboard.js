// The page's side of a clipboard that the guest keeps. Each operation gives null in a frame without the focus.

/** @type {Record<string, string> | undefined} */
let copied;

function keyboardTarget() {
  const element = focusedElement();
  return element && !element.matches('iframe,frame') && (window === top || document.hasFocus()) ? element : null;
}

/** Notes what the next copy or cut takes: the selection, or what the page puts in its place. */
ops.expectCopy = () => {
  const element = keyboardTarget();
  if (!element) return null;
  copied = undefined;
  const text = element.matches('[type=password]') ? '' : String(getSelection());
  const listening = new AbortController();
  /** @param {ClipboardEvent} event */
  const note = event => {
    const data = event.clipboardData;
    if (event.defaultPrevented && data) copied = Object.fromEntries(data.types.map(type => [type, data.getData(type)]));
  };
  for (const type of /** @type {const} */ (['copy', 'cut'])) {
    const { signal } = listening;
    addEventListener(type, () => (copied = text ? { 'text/plain': text } : undefined), { capture: true, signal });
    addEventListener(type, note, { signal });
  }
  stopExpectingCopy = () => listening.abort();
  return true;
};

let stopExpectingCopy = () => {};

ops.takeCopy = () => {
  stopExpectingCopy();
  return copied ?? null;
};

ops.paste = ({ data, key }) => {
  const element = keyboardTarget();
  if (!element) return null;
  const clipboardData = new DataTransfer();
  for (const [type, text] of Object.entries(data)) clipboardData.setData(type, text);
  const wanted =
    element.dispatchEvent(new KeyboardEvent('keydown', { ...BUBBLING, ...key })) &&
    element.dispatchEvent(new ClipboardEvent('paste', { ...BUBBLING, clipboardData }));
  if (wanted && data['text/plain']) document.execCommand('insertText', false, data['text/plain']);
  element.dispatchEvent(new KeyboardEvent('keyup', { ...BUBBLING, ...key }));
  return true;
};
