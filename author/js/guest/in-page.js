// Calling the code of `js/page/`, in a page or in one of its frames.
import library from './library';

/** @param {any} tab @param {string[]} frames @returns {any} */
export const frameAt = (tab, frames) => frames.reduce((outer, css) => outer.frameLocator(css), tab);

/** @param {any} root @param {string} name @param {unknown[]} values @returns {Promise<any>} */
export const inPage = (root, name, ...values) =>
  root.locator('html').evaluate(`(() => {${library.code}\nreturn ${name}(...${JSON.stringify(values)});})()`, undefined, { timeout: 10_000 });

/** The page and its frames, each as the selectors that lead to it. @param {string[]} frames @returns {Promise<string[][]>} */
export async function framesBelow(frames = []) {
  const found = [frames];
  for (const css of frames.length < 2 ? await inPage(frameAt(page, frames), 'framesOf').catch(() => []) : []) {
    found.push(...(await framesBelow([...frames, css])));
  }
  return found;
}
