// What can be said of boxes with no layout. The rest is refused.

const BOXED_TAGS = 'button,canvas,embed,hr,iframe,img,input,meter,object,progress,select,svg,textarea,video';

/** @param {string} what @returns {never} */
function refuseLayout(what) {
  throw fault('NEEDS_BROWSER', what);
}

/** @type {(element: Element) => DOMRect} */
const rectOf = () => refuseLayout("an element's position or size");

/** @type {(element: Element) => Promise<number>} */
const visibleShareOf = () => refuseLayout('what is in the viewport');

/** @type {(element: Element, name: string) => string} */
const styleOf = (_, name) => refuseLayout(`the computed style ${name}`);

/** @param {Node} node */
const takesRoom = node => !(node instanceof Element && getComputedStyle(node).getPropertyValue('--tabwarden-out-of-flow'));

/** @param {Node} node @returns {boolean} */
function hasContent(node) {
  if (node instanceof Text) return /[^ \t\n\r\f]/.test(node.data);
  if (!(node instanceof Element) || getComputedStyle(node).display === 'none') return false;
  const children = [...node.childNodes, ...(node.shadowRoot?.childNodes ?? [])];
  return node.matches(BOXED_TAGS) || children.some(child => hasContent(child) && takesRoom(child));
}

/**
 * An element with nothing in it has the size that its style gives it, as an icon does.
 * @param {Element | Text} node
 */
function hasArea(node) {
  if (node instanceof Text) return hasContent(node) && !!node.parentElement?.checkVisibility();
  if (getComputedStyle(node).getPropertyValue('--tabwarden-collapsed')) refuseLayout('the size of a collapsed element');
  if (hasContent(node)) return true;
  const isStyled = node.matches('[style],li,td,th') || document.querySelector('style,link[rel~=stylesheet i]');
  return !!isStyled && refuseLayout(`the size of an empty <${node.localName}>`);
}

/** @param {Element} element */
const hasExtent = element =>
  element.isConnected && element.checkVisibility() && (getComputedStyle(element).display === 'block' || hasArea(element));

/** @param {Element} element */
function checkTypeable(element) {
  const mayBeInert = element.closest('[inert]') || document.querySelector('dialog[open]');
  if (element.hasAttribute('maxlength')) refuseLayout('typing in a field of limited length');
  if (mayBeInert || element.closest('[contenteditable]')) refuseLayout('typing in editable or inert content');
}
