/**
 * Gives a file to an input, or drops it on an element.
 * @param {{ selector: string | null, method: string, filename: string, mimeType: string, base64: string }} args
 */
function upload({ selector, method, filename, mimeType, base64 }) {
  const FILE_INPUT = 'input[type=file]';
  let target;
  try {
    target = selector ? document.querySelector(selector) : document.body;
  } catch {
    return { problem: `'${selector}' is not a valid CSS selector` };
  }
  if (!target) return { missing: selector ?? 'body' };

  const transfer = new DataTransfer();
  const bytes = Uint8Array.from(atob(base64), character => character.charCodeAt(0));
  transfer.items.add(new File([bytes], filename, { type: mimeType }));
  const describe = (/** @type {Element} */ element) => element.localName + (element.id ? `#${element.id}` : '');

  const labelled = target instanceof HTMLLabelElement ? target.control : null;
  const input = [target, labelled, target.querySelector(FILE_INPUT)].find(element => element?.matches(FILE_INPUT));
  if (input instanceof HTMLInputElement && method !== 'drop') {
    input.files = transfer.files;
    for (const type of ['input', 'change']) input.dispatchEvent(new Event(type, { bubbles: true, composed: true }));
    return { methodUsed: 'input', changeDispatched: true, target: describe(input) };
  }
  if (method !== 'auto' && method !== 'drop') return { missing: `${selector ?? ''} ${FILE_INPUT}`.trim() };
  for (const type of ['dragenter', 'dragover', 'drop']) {
    target.dispatchEvent(
      new DragEvent(type, { bubbles: true, cancelable: true, composed: true, dataTransfer: transfer }),
    );
  }
  return { methodUsed: 'drop', changeDispatched: false, target: describe(target) };
}
