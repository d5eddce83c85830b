import { rowsToCsv } from 'pawwork:stdlib/csv';

interface Item {
  name?: string;
  price: number;
}

export default async function (): Promise<Item> {
  const { ok, status, text } = await sys.fetch({ url: input.url });
  if (!ok) throw new Error(`the site answered ${status}`);
  const html = new DOMParser().parseFromString(text, 'text/html');
  const item = { name: html.querySelector('h1')?.textContent, price: Number(html.querySelector('.price')?.textContent) };
  await fs.writeFile('/artifacts/item.csv', rowsToCsv([item]));
  return item;
}
