// Makes a script from `input.examples`, or from what a person clicks.
import { decide } from './decide.js';
import { scriptFor } from './emit.js';
import { frameAt, framesBelow, inPage } from './in-page.js';
import { rulesOf } from './kinds.js';
import library from './library';
import { absence, notesOn } from './notes.js';
import { explore } from './pages.js';
import { joinPages } from './saved';
import { settle } from './settle.js';

/** How long a value may take to appear. */
const PATIENCE_MS = 3000;
const PICKING_MS = 30 * 60_000;
const MOST_TOLD_ROWS = 2000;

/** @returns {Promise<any>} */
async function fromExamples() {
  for (const end = Date.now() + PATIENCE_MS; ; await sleep(500)) {
    const failures = [];
    for (const frames of await framesBelow()) {
      const proposing = inPage(frameAt(page, frames), 'propose', input.examples);
      const proposal = await (frames.length ? proposing.catch(() => undefined) : proposing);
      if (proposal?.list) return { proposal, frames, examples: input.examples };
      failures.push(...[proposal].filter(Boolean));
    }
    if (Date.now() < end) continue;
    const reached = (/** @type {any} */ { missing }) => (missing ? input.examples[0].findIndex((/** @type {string[]} */ [name]) => name === missing.name) : Infinity);
    return { proposal: failures.sort((a, b) => reached(b) - reached(a))[0] };
  }
}

/** The person may go to another page first. @returns {Promise<any>} */
async function fromClicks() {
  for (;;) {
    try {
      // With its comments, it is longer than `sys.eval` takes.
      const code = `${library.code.replace(/\/\*\* ?[^]*?\*\/|^\s*\/\/.*|^ +/gm, '')}\nreturn pick(${JSON.stringify(library.style)});`;
      return { .../** @type {any} */ (await sys.eval({ code, world: 'ISOLATED', timeoutMs: PICKING_MS })).value, frames: [] };
    } catch (/** @type {any} */ error) {
      if (error.code === 'NEED_PAGE') return { problem: 'the window was closed before Done was pressed' };
      if (error.code !== 'TARGET_CHANGED') throw error;
      await page.waitForLoadState();
    }
  }
}

/** Whether later pages show rows again, and these can be left out. @param {Record<string, string>[][]} byPage @param {any} pager */
function hasRepeats(byPage, pager) {
  const rows = joinPages(byPage, { pager: { repeats: true } });
  // Jobs of their own need `--key` for that, which would also take two equal records for one.
  const areDistinct = new Set(rows.map(row => JSON.stringify(row))).size === rows.length;
  return rows.length < byPage.flat().length && (areDistinct || !pager.hasLinks);
}

export default async function () {
  const longestPause = await settle();
  const { problem, proposal, frames, examples } = input.examples.length ? await fromExamples() : await fromClicks();
  if (problem) return { problem };
  if (proposal.missing) return absence(proposal.missing);
  if (!proposal.list) return { problem: 'the examples are on the page, but not in one record; take them all from the same one' };
  if (!proposal.choices.length) return { problem: 'no selector tells this list from what stands among it; take a record of another part of the page, or add a field' };

  const [root, url] = [frameAt(page, frames), page.url()];
  const pages = [await inPage(root, 'observe', proposal)];
  const isWhole = !frames.length && (await sleep(input.delayMs), await inPage(root, 'comesWhole', proposal.choices[0]));
  const settings = { frames: frames.length ? frames : undefined, quietMs: isWhole ? undefined : Math.max(700, Math.min(2 * longestPause, 5000)) };
  const first = decide(proposal, pages, examples.slice(0, 1));
  if (first.problem) return first;
  // A question may be settled on a further page, and any way that fits will do to get there.
  const guess = (/** @type {any[]} */ ways, /** @type {number} */ place) => ways.find((_, at) => !pages[0].columns[place][at].several).field;
  const rough = first.list ?? { ...proposal.choices[0], ...proposal.list, fields: { ...proposal.candidates.map(guess) }, required: undefined };
  const further = input.follows && proposal.pager ? await explore({ ...rough, ...settings }, proposal) : { pages: [], notes: [] };
  const made = decide(proposal, [...pages, ...further.pages], examples);
  if (!made.list) return made;

  const { hasMore } = further;
  const pager = further.pager && { ...further.pager, repeats: hasRepeats(made.byPage, further.pager) || undefined };
  const list = { ...made.list, ...settings, quietMs: pager && !pager.hasLinks ? (settings.quietMs ?? 300) : settings.quietMs, pager, always: rulesOf(made.byPage.flat()) };
  const rows = joinPages(made.byPage, list);
  const repeats = pager?.repeats && `Later pages show ${made.byPage.flat().length - rows.length} of the rows again, and each counts once.${pager.hasLinks ? ' Two records that agree in every field count once too.' : ''}`;
  const [read, told] = [further.pages.length + 1, proposal.pager?.pages];
  const length = !hasMore ? `${read} pages` : told > read ? `about ${told} pages` : pager?.hasLinks ? `more than ${read} pages` : `${read} pages or more`;
  const paging = pager && `The list seems to have ${length}. These rows are from ${hasMore ? `the first ${read}` : 'all of them'}, and the script reads them all.`;
  const { claim, isLater, hasLetters } = proposal.pager ?? {};
  const unread = [
    isLater && 'This address is not that of the first page, and the script leaves out the pages before it.',
    hasLetters && 'The page has a link for each letter. Those are not followed: to have their rows, run the script on their addresses too.',
  ];
  const shortfall = pager && !hasMore && claim?.rows > made.byPage.flat().length && `The page says ${JSON.stringify(claim.text)}, but its pages gave only ${rows.length} rows.`;
  return {
    script: scriptFor(list, false),
    oneJobScript: scriptFor(list, true),
    url,
    examples,
    rows: rows.slice(0, MOST_TOLD_ROWS),
    count: rows.length,
    onFirstPage: made.byPage[0].length,
    needsKey: Boolean(pager?.repeats && pager.hasLinks),
    isOneLongJob: Boolean(pager && !pager.hasLinks),
    notes: [paging, shortfall, ...unread, repeats, ...further.notes, ...notesOn(proposal.facts, rows), ...made.notes].filter(Boolean),
  };
}
