// From what each candidate gave on the pages that were read, to one list and its rows.
import { absence } from './notes.js';
import { verify } from './verify.js';

/** Joins what the pages have shown, for the selector that finds the most records on them. @param {any} proposal @param {any[]} pages @param {string[]} names */
function joined({ list, choices, candidates }, pages, names) {
  const isSaid = (/** @type {any} */ { columns }, /** @type {number} */ row) =>
    columns.some((/** @type {any[]} */ ways, /** @type {number} */ place) => ways.some((way, at) => way.values[row] && !candidates[place][at].field.above));
  const isFull = (/** @type {any} */ { columns }, /** @type {number} */ row) => columns.every((/** @type {any[]} */ ways) => ways.some(way => way.values[row]));
  const hasRequired = (/** @type {any} */ { columns }, /** @type {number} */ row) => names.every((name, place) => !list.required?.includes(name) || columns[place].some((/** @type {any} */ way) => way.values[row]));
  const sizes = choices.map((/** @type {unknown} */ _, /** @type {number} */ at) =>
    pages.reduce((sum, own) => sum + own.memberships[at].filter((/** @type {boolean} */ is, /** @type {number} */ row) => is && isFull(own, row)).length, 0),
  );
  // One that finds no more than the others on the first page, and a few more on another, has strayed there.
  const choice = sizes[0] * 1.2 >= Math.max(...sizes) ? 0 : sizes.indexOf(Math.max(...sizes));
  const kept = pages.map(own => [...own.memberships[choice].keys()].filter(row => own.memberships[choice][row] && isSaid(own, row) && hasRequired(own, row)).slice(-(own.added ?? 0)));
  const ways = candidates.map((/** @type {any[]} */ own, /** @type {number} */ place) =>
    own.map((candidate, at) => {
      const columns = pages.map(({ columns }) => columns[place][at]);
      const [values, isShown, source, twins] = ['values', 'isShown', 'source', 'twins'].map(name => columns[0][name] && columns.flatMap((column, page) => kept[page].map(row => column[name][row])));
      const any = (/** @type {string} */ name) => columns.map(column => column[name]).find(Boolean);
      const every = (/** @type {string} */ name) => columns.every(column => column[name]);
      const flags = ['several', 'unlike', 'isForeign', 'hasLooseText', 'hasBadge', 'hasAppendage'].map(name => [name, any(name)]);
      const hidden = values.filter((/** @type {string} */ _, /** @type {number} */ row) => !isShown[row]);
      return { ...candidate, ...Object.fromEntries(flags), values, isShown, source, twins, hidden, isPlainRight: every('isPlainRight'), isNeedless: every('isNeedless') };
    }),
  );
  return { choice: choices[choice], ways, sizes: kept.map(own => own.length) };
}

/** @param {any} proposal @param {any[]} pages @param {[string, string][][]} examples @returns {any} */
export function decide(proposal, pages, examples) {
  const names = examples[0].map(([name]) => name);
  const { choice, ways, sizes } = joined(proposal, pages, names);
  const verdict = verify(names, ways, examples);
  if (!('chosen' in verdict)) return 'part' in verdict ? absence(verdict.part) : verdict;
  const { chosen, notes } = verdict;
  const fields = Object.fromEntries(chosen.map((way, at) => [names[at], way.isPlainRight ? way.plain : way.field]));
  const all = chosen[0].values.map((/** @type {unknown} */ _, /** @type {number} */ row) => Object.fromEntries(chosen.map((way, at) => [names[at], way.values[row]])));
  const isKept = (/** @type {any} */ row) => names.some(name => row[name] && !fields[name].above) && (proposal.list.required ?? []).every((/** @type {string} */ name) => row[name]);
  return { list: { ...choice, ...proposal.list, fields }, byPage: sizes.map(size => all.splice(0, size).filter(isKept)), notes };
}
