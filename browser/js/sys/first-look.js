/** What the host must know of a document before it counts as ready. */
function firstLook() {
  const refreshes = [...document.querySelectorAll('meta[http-equiv="refresh" i]')];
  const hasContent = document.doctype || document.body?.hasChildNodes() !== false || document.head?.hasChildNodes();
  return { refreshes: refreshes.slice(0, 16).map(meta => `${meta.getAttribute('content')}`.slice(0, 32)), isEmpty: !hasContent };
}
