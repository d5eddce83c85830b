// A picture of the page, and where its values lie.
import { inPage } from './in-page.js';
import { settle } from './settle.js';

const HIGHEST = 3000;

export default async function () {
  await settle();
  const [width, whole] = await page.evaluate(() => [innerWidth, document.documentElement.scrollHeight]);
  const height = Math.min(whole, HIGHEST);
  const picture = await page.screenshot({ type: 'jpeg', quality: 70, fullPage: true, clip: { x: 0, y: 0, width, height } });
  return { width, height, jpeg: picture.toString('base64'), boxes: await inPage(page, 'boxesOf', height) };
}
