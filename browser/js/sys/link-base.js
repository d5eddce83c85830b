/** What the document's links are relative to, and the encoding of their queries. */
function linkBase() {
  return [document.baseURI, document.characterSet];
}
