// Makes a script from `input.examples`, or from what a person clicks.
import { scriptFor } from './emit.js';
import library from './library';
import { settle } from './settle.js';

/** How long a value may take to appear. */
const PATIENCE_MS = 4000;
const PICKING_MS = 30 * 60_000;

/** @param {string} call @param {number} timeoutMs @returns {Promise<any>} */
const inPage = async (call, timeoutMs) =>
  (await sys.eval({ code: `${library.code}\nreturn ${call};`, world: 'ISOLATED', timeoutMs })).value;

async function fromExamples() {
  for (const end = Date.now() + PATIENCE_MS; ; await sleep(500)) {
    const found = await inPage(`fromExamples(${JSON.stringify(input.examples)})`, 60_000);
    if (!found.missing) return found;
    if (Date.now() < end) continue;
    const { name, value, nearest } = found.missing;
    const advice = nearest ? `the nearest text is ${JSON.stringify(nearest)}` : 'the page shows no text like it';
    return { problem: `the example ${name}=${JSON.stringify(value)} is not on the page; ${advice}` };
  }
}

/** The person may go to another page first. */
async function fromClicks() {
  for (;;) {
    try {
      return await inPage(`pick(${JSON.stringify(library.style)})`, PICKING_MS);
    } catch (/** @type {any} */ error) {
      if (error.code === 'NEED_PAGE') return { problem: 'the window was closed before Done was pressed' };
      if (error.code !== 'TARGET_CHANGED') throw error;
      await page.waitForLoadState();
    }
  }
}

/** A manual's next chapter has a "next" link too. A list's next page has its records, and its title but for a number. */
async function continuesList(/** @type {any} */ { recipe, next }) {
  if (!next?.url) return !!next;
  if (next.url === page.url()) return false;
  const subjectOf = async (/** @type {typeof page} */ tab) =>
    (await tab.title()).replace(/\bpage\b|\bof\b|[\d\W]/gi, '');
  const tab = await context.newPage();
  try {
    await tab.goto(next.url);
    await tab.locator(recipe.record).first().waitFor({ state: 'attached', timeout: PATIENCE_MS });
    const isNumbered = /[?&/_-](p|page|start|offset|cursor|after)[=/_-]?\w*\d/i.test(next.url);
    return next.isInPager || isNumbered || (await subjectOf(tab)) === (await subjectOf(page));
  } catch {
    return false;
  } finally {
    await tab.close();
  }
}

export default async function () {
  await settle();
  const found = input.examples.length ? await fromExamples() : await fromClicks();
  if (found.problem) return found;
  if (!found.recipe)
    return { problem: 'the examples are on the page, but not in one record; take them all from the same one' };
  const next = input.follows && (await continuesList(found)) ? found.next : undefined;
  return {
    script: scriptFor(found.recipe, next),
    url: page.url(),
    examples: found.examples ?? input.examples,
    follows: !!next,
  };
}
