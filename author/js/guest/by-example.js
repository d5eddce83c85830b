// Makes a script from `input.examples`, or from what a person clicks.
import { scriptFor } from './emit.js';
import { frameAt, framesBelow, inPage } from './in-page.js';
import library from './library';
import { explore } from './pages.js';
import { joinPages } from './saved';
import { settle } from './settle.js';
import { verify } from './verify.js';

/** How long a value may take to appear. */
const PATIENCE_MS = 3000;
const PICKING_MS = 30 * 60_000;
const MOST_TOLD_ROWS = 2000;

/** @param {any} missing */
function absence({ name, value, nearest, isStruck, hasSignIn }) {
  const example = `the example ${name}=${JSON.stringify(value)}`;
  if (isStruck) return { problem: `${example} is struck out on the page; give the value that holds now` };
  if (hasSignIn && nearest.length < 2 * value.length) return { problem: `${example} is not on ${page.url()}, which asks for a sign-in`, needsSignIn: true };
  return { problem: `${example} is not on the page as a whole value; ${nearest ? `the nearest text is ${JSON.stringify(nearest)}` : 'the page shows no text like it'}` };
}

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

/** Joins what the pages have shown, for the selector that finds the most records on them. @param {any} proposal @param {any[]} pages */
function joined({ choices, candidates }, pages) {
  const isSaid = (/** @type {any} */ { columns }, /** @type {number} */ row) =>
    columns.some((/** @type {any[]} */ ways, /** @type {number} */ place) => ways.some((way, at) => way.values[row] && !candidates[place][at].field.above));
  const isFull = (/** @type {any} */ { columns }, /** @type {number} */ row) => columns.every((/** @type {any[]} */ ways) => ways.some(way => way.values[row]));
  const sizes = choices.map((/** @type {unknown} */ _, /** @type {number} */ at) =>
    pages.reduce((sum, own) => sum + own.memberships[at].filter((/** @type {boolean} */ is, /** @type {number} */ row) => is && isFull(own, row)).length, 0),
  );
  // One that finds no more than the others on the first page, and a few more on another, has strayed there.
  const choice = sizes[0] * 1.2 >= Math.max(...sizes) ? 0 : sizes.indexOf(Math.max(...sizes));
  const kept = pages.map(own => [...own.memberships[choice].keys()].filter(row => own.memberships[choice][row] && isSaid(own, row)).slice(-(own.added ?? 0)));
  const ways = candidates.map((/** @type {any[]} */ own, /** @type {number} */ place) =>
    own.map((candidate, at) => {
      const columns = pages.map(({ columns }) => columns[place][at]);
      const [values, isShown, source] = ['values', 'isShown', 'source'].map(name => columns[0][name] && columns.flatMap((column, page) => kept[page].map(row => column[name][row])));
      const any = (/** @type {string} */ name) => columns.map(column => column[name]).find(Boolean);
      const every = (/** @type {string} */ name) => columns.every(column => column[name]);
      const flags = ['several', 'unlike', 'isForeign', 'hasLooseText', 'hasAppendage', 'isOneOfSeveral'].map(name => [name, any(name)]);
      const hidden = values.filter((/** @type {string} */ _, /** @type {number} */ row) => !isShown[row]);
      return { ...candidate, ...Object.fromEntries(flags), values, isShown, source, hidden, isPlainRight: every('isPlainRight'), isNeedless: every('isNeedless') };
    }),
  );
  return { choice: choices[choice], ways, sizes: kept.map(own => own.length) };
}

/** @param {any} proposal @param {any[]} pages @param {[string, string][][]} examples @returns {any} */
function decide(proposal, pages, examples) {
  const names = examples[0].map(([name]) => name);
  const { choice, ways, sizes } = joined(proposal, pages);
  const verdict = verify(names, ways, examples);
  if (!('chosen' in verdict)) return 'part' in verdict ? absence(verdict.part) : verdict;
  const { chosen, notes } = verdict;
  const fields = Object.fromEntries(chosen.map((way, at) => [names[at], way.isPlainRight ? way.plain : way.field]));
  const all = chosen[0].values.map((/** @type {unknown} */ _, /** @type {number} */ row) => Object.fromEntries(chosen.map((way, at) => [names[at], way.values[row]])));
  const isKept = (/** @type {any} */ row) => names.some(name => row[name] && !fields[name].above) && (proposal.list.required ?? []).every((/** @type {string} */ name) => row[name]);
  return { list: { ...choice, ...proposal.list, fields }, byPage: sizes.map(size => all.splice(0, size).filter(isKept)), notes };
}

/** Whether later pages show rows again, and these can be left out. @param {Record<string, string>[][]} byPage @param {any} pager */
function hasRepeats(byPage, pager) {
  const rows = joinPages(byPage, { pager: { repeats: true } });
  // Jobs of their own need `--key` for that, which would also take two equal records for one.
  const areDistinct = new Set(rows.map(row => JSON.stringify(row))).size === rows.length;
  return rows.length < byPage.flat().length && (areDistinct || !pager.hasLinks);
}

/** What the user should know of the rows. @param {any} facts @param {Record<string, string>[]} rows */
function notesOn({ leftOut, headings, hasLead, strays, lists, hidden, rival }, rows) {
  const [names, quoted] = [Object.keys(rows[0]), (/** @type {string[]} */ row) => JSON.stringify(row.filter(Boolean).join(', ').slice(0, 80))];
  const gaps = names.map(name => ({ name, empty: rows.filter(row => !row[name]) })).filter(({ empty }) => empty.length);
  const repeats = rows.length - new Set(rows.map(row => JSON.stringify(row))).size;
  return [
    rows.length === 1 && 'No list has this record, so the script gives one row.',
    hasLead && 'The first row stands above the list, in markup of its own.',
    lists > 1 && `The rows come from ${lists} like lists on the page.`,
    hidden > 0 && `${hidden} of them are hidden or collapsed on the page.`,
    leftOut && `${leftOut.count} like ones elsewhere on the page are left out, such as ${quoted(leftOut.first)}. To have them too, give one as a second example.`,
    headings.length > 0 && `${headings.length} that seem to be headings, totals or adverts are left out, such as ${quoted(headings[0])}.`,
    strays && `Something like a record stands apart from the list, in other markup, and is left out: ${quoted([strays])}.`,
    rival && !leftOut && `Another list, of ${rival}, has the example too, and is left out.`,
    ...gaps.map(({ name, empty }) => `${name} is empty in ${empty.length} of the ${rows.length} rows, such as ${quoted(Object.values(empty[0]))}.`),
    repeats > 0 && names.length > 1 && `${repeats} of the rows repeat an earlier one.`,
  ].filter(Boolean);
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
  const list = { ...made.list, ...settings, quietMs: pager && !pager.hasLinks ? (settings.quietMs ?? 300) : settings.quietMs, pager };
  const rows = joinPages(made.byPage, list);
  const repeats = pager?.repeats && `Later pages show ${made.byPage.flat().length - rows.length} of the rows again, and each counts once.`;
  const [read, told] = [further.pages.length + 1, proposal.pager?.pages];
  const length = !hasMore ? `${read} pages` : told > read ? `about ${told} pages` : pager?.hasLinks ? `more than ${read} pages` : `${read} pages or more`;
  const paging = pager && `The list seems to have ${length}. These rows are from ${hasMore ? `the first ${read}` : 'all of them'}, and the script reads them all.`;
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
    notes: [paging, repeats, ...further.notes, ...notesOn(proposal.facts, rows), ...made.notes].filter(Boolean),
  };
}
