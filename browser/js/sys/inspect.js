/**
 * What shows whether the document is a sign-in page or a challenge.
 * @param {number} htmlChars
 */
function inspect(htmlChars) {
  /** @param {Element} field */
  const isVisible = field => {
    const { width, height, right, bottom } = field.getBoundingClientRect();
    const isOnPage = right + scrollX > 0 && bottom + scrollY > 0;
    return width > 1 && height > 1 && isOnPage && field.checkVisibility({ visibilityProperty: true });
  };
  /** @param {Document | ShadowRoot} root @returns {boolean} */
  const hasPasswordField = root =>
    [...root.querySelectorAll('*')].some(element => {
      if (element.matches('input[type="password" i]')) return isVisible(element);
      if (element.shadowRoot) return hasPasswordField(element.shadowRoot);
      const framed = element instanceof HTMLIFrameElement && isVisible(element) && element.contentDocument;
      return !!framed && hasPasswordField(framed);
    });
  const html = document.documentElement?.outerHTML ?? '';
  return { hasPasswordField: hasPasswordField(document), html: html.slice(0, htmlChars).toWellFormed() };
}
