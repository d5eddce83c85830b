/** @typedef {{ id: number, name: string, price: string }} Item */

/** @type {(selector: string, within?: ParentNode) => any} */
const find = (selector, within = document) => within.querySelector(selector);

/** @param {Item} item */
function card({ id, name, price }) {
  const element = find('#card').content.cloneNode(true);
  Object.assign(find('.name', element), { textContent: name, href: `/item/${id}` });
  find('.price', element).textContent = price;
  find('button', element).onclick = () => find('#basket').textContent++;
  return element;
}

/** @type {{ perPage: number, items: Item[] }} */
const { perPage, items } = await (await fetch('/api/items')).json();
const query = new URLSearchParams(location.search).get('q');
const number = Number(location.pathname.split('/')[2] ?? 1);
const shown = query
  ? items.filter(({ name }) => name.toLowerCase().includes(query.toLowerCase()))
  : items.slice((number - 1) * perPage, number * perPage);

Object.assign(find('#next'), { href: `/shop/${number + 1}`, hidden: query || number * perPage >= items.length });
find('#items').replaceChildren(...shown.map(card));

export {};
