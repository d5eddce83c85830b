// Which of the ways that fit the examples are true rivals, and which are shown by another not to be what was meant.
import { oddRows } from './kinds.js';

/** A candidate of `page/fields.js`, with its column over all the pages that were read. @typedef {any} Way */

/** @param {Way} way */
export const filledOf = way => way.values.filter(Boolean).length;

/** Whether `other` shows that `way` is not what was meant. @param {Way} way @param {Way} other */
function yieldsTo(way, other) {
  const differing = way.values.flatMap((/** @type {string} */ value, /** @type {number} */ row) => (value === other.values[row] ? [] : [[value, other.values[row]]]));
  const every = (/** @type {(own: string, theirs: string) => unknown} */ test) => differing.every((/** @type {string[]} */ [own, theirs]) => test(own, theirs));
  if (!differing.length) return false;
  /** A text that is cut short, where an attribute has it whole. @param {string} cut @param {string} whole */
  const isCut = (cut, whole) => /(…|\.\.\.)$/.test(cut) && whole.startsWith(cut.replace(/\s*(…|\.\.\.)$/, ''));
  if (every(isCut) || every((own, theirs) => isCut(theirs, own))) return every(isCut);
  if (way.reserve !== other.reserve) {
    const [whole, own] = way.reserve < other.reserve ? [way, other] : [other, way];
    const isRival = own.reserve === 0.5 && own.hasAppendage && whole.match === own.match && filledOf(own) === filledOf(whole);
    return !isRival && way.reserve > other.reserve;
  }
  if (way.hidden.length !== other.hidden.length && filledOf(way) <= filledOf(other) && !other.hidden.length) return true;
  if (way.match !== other.match) return false;
  // A label tells a value best, but for a class of the field's own name: not every price is a "Special price".
  if (way.rank < 0 !== other.rank < 0) return way.rank < 0 ? other.isNamesake : !way.isNamesake;
  // A position alone takes "5 hours" for "5 comments".
  const [counted, loose] = [true, false].map(wanted => [way, other].find(({ field }) => /\p{L}$/u.test(field.pattern ?? '') === wanted));
  if (counted && loose?.rank > 1 && filledOf(counted) * 2 > filledOf(loose)) return way === loose;
  if (way.field.pattern !== other.field.pattern && way.field.css === other.field.css && way.level === other.level) return every(own => !own);
  if (every(own => !own)) return other.rank <= 0 || !other.unlike;
  if (way.level !== other.level && every((own, theirs) => (way.level > other.level ? own.includes(theirs) : theirs.includes(own)))) {
    const [inner, outer] = way.level < other.level ? [way, other] : [other, way];
    if (inner.rank > 1 || (!inner.isTelling && (!outer.hasBadge || outer.hasLooseText || filledOf(inner) < filledOf(outer)))) return way === inner;
    return way === outer && !outer.hasLooseText && filledOf(inner) === filledOf(outer);
  }
  return way.rank > other.rank && !every((_, theirs) => !theirs);
}

/** The best first. @param {Way[]} all @param {string[]} given The examples' values. @returns {Way[]} */
function rivalsAmong(all, given) {
  const isDoubted = (/** @type {Way} */ way) => way.rank > 0 && oddRows(way, given).length > 0;
  let ways = all.filter(way => !isDoubted(way) || !all.some(other => other.match === way.match && !isDoubted(other) && other.reserve <= way.reserve));
  for (const way of ways.toSorted((a, b) => b.rank - a.rank || b.cost - a.cost)) {
    if (ways.some(other => yieldsTo(way, other))) ways = ways.filter(other => other !== way);
  }
  // A whole cell loses nothing on a page where some row has no link.
  return ways.sort((a, b) => a.reserve - b.reserve || Number(!a.isPlainRight) - Number(!b.isPlainRight) || a.cost - b.cost);
}

/** @param {Way[]} ways */
const agree = ways => ways.every(way => way.values.every((/** @type {string} */ value, /** @type {number} */ row) => value === ways[0].values[row]));

/**
 * A value may stand in two places of the example, such as two columns. Then the field's name is evidence too, and so is
 * another field that has one of the places.
 * @param {string[]} names @param {Way[][]} candidates Those of each field. @param {string[][]} given
 */
export function finalistsOf(names, candidates, given) {
  /** @type {string[]} */
  const notes = [];
  const called = candidates.map((all, place) => {
    const ways = rivalsAmong(all, given[place]);
    const matches = new Set(ways.filter(way => way.isCalled).map(way => way.match));
    const own = ways.filter(way => matches.has(way.match));
    if (agree(ways) || !own.length || !agree(own)) return ways;
    notes.push(`The example's ${names[place]} stands in several places of its record. The one that the page calls so is read.`);
    return own;
  });
  const finalists = called.map(ways => {
    /** Where a record is short, a count from its end reaches another field. @param {Way} way @param {Way} other */
    const runsInto = (way, other) => way.rank > 1 && ways.every(({ match }) => match === way.match) && way.values.some((/** @type {string} */ value, /** @type {number} */ row) => value && value === other.values[row] && ways.some(rival => rival.values[row] !== value));
    const free = ways.filter(way => !called.some(other => other !== ways && agree(other) && (agree([way, other[0]]) || runsInto(way, other[0]))));
    return free.length && !agree(ways) ? free : ways;
  });
  notes.push(...finalists.flatMap(([chosen], place) => doubtOn(names[place], chosen, candidates[place])));
  return { finalists, notes };
}

/** Whether `whole` goes on after `part` with something that a sign sets off. @param {string} part @param {string} whole */
const isTailCut = (part, whole) => whole.startsWith(part) && /^\s*[»|·•([–—]/.test(whole.slice(part.length));

/** A way that has yielded may still be what was meant, unless it goes by position or cuts a text up. @param {string} name @param {Way} chosen @param {Way[]} ways */
function doubtOn(name, chosen, ways) {
  for (const way of ways.filter(({ match, rank, reserve }) => (match === chosen.match || chosen.field.attribute) && rank < 2 && reserve < 1)) {
    const row = way.values.findIndex((/** @type {string} */ value, /** @type {number} */ at) => value && chosen.values[at] && value !== chosen.values[at] && (!way.reserve || isTailCut(value, chosen.values[at])));
    const [ours, theirs] = [chosen, way].map(({ values }) => JSON.stringify(values[row]?.slice(0, 120)));
    if (ours !== theirs) return [`In row ${row + 1}, ${name} is read as ${ours}, and could be ${theirs}. To have that, give it as a second example.`];
  }
  return [];
}
