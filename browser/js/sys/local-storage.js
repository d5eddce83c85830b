/**
 * Adds items to this origin's local storage, and gives all that it holds.
 * @param {{ name: string, value: string }[]} items
 */
function exchangeLocalStorage(items) {
  for (const { name, value } of items) localStorage.setItem(name, value);
  const names = Array.from({ length: localStorage.length }, (_, index) => localStorage.key(index) ?? '');
  return names.sort().map(name => ({ name, value: localStorage.getItem(name) }));
}
