// The rule by which a script is saved. Of the ways to read a field that fit the examples, each must match once at most
// in a record and give values of one kind, and those that are left must agree on every row. Otherwise the user is asked.
import { folded } from './folded';
import { kindOf, oddRows } from './kinds.js';
import { filledOf, finalistsOf } from './rivals.js';

/** @typedef {import('./rivals.js').Way} Way */

/** What is shown nowhere and is the same throughout is a spare label, and no collapsed value. @param {Way} way */
function withoutSpareLabels(way) {
  const isSpare = way.hidden.length > 0 && way.hidden.length < filledOf(way) && new Set(way.values.filter(Boolean)).size <= 2 && way.hidden.length > 1;
  const orHidden = (way.hidden.length > 0 && !isSpare) || undefined;
  const values = isSpare ? way.values.map((/** @type {string} */ value, /** @type {number} */ row) => (way.isShown[row] ? value : '')) : way.values;
  return { ...way, values, hidden: isSpare ? [] : way.hidden, field: { ...way.field, orHidden }, plain: way.plain && { ...way.plain, orHidden } };
}

/** @param {Way[]} ways @param {number} rows @returns {Way[]} */
function sound(ways, rows) {
  const isRare = (/** @type {Way} */ way) => (way.source && filledOf(way) * 2 <= way.source.filter(Boolean).length) || (way.rank < 0 && rows > 2 && filledOf(way) < (way.field.label ? 2 : Math.max(2, rows / 3)));
  return ways.filter(way => !way.several && !way.isNeedless && !isRare(way) && !(way.isForeign && way.rank > 0)).map(withoutSpareLabels);
}

/**
 * @param {string[]} names
 * @param {Way[][]} candidates Those of each field.
 * @param {[string, string][][]} examples
 * @returns {{ chosen: Way[], notes: string[] } | { question: any } | { problem: string, part?: any }}
 */
export function verify(names, candidates, examples) {
  const rows = candidates[0][0].values.length;
  let left = candidates.map(ways => sound(ways, rows));
  const lost = left.findIndex(ways => !ways.length);
  if (lost >= 0) {
    const [name, value] = examples[0][lost];
    const several = candidates[lost].find(way => way.several)?.several;
    const whole = candidates[lost].find(way => way.source)?.source.find((/** @type {string} */ text) => folded(text).includes(folded(value)));
    if (whole) return { problem: '', part: { name, value, nearest: whole.slice(0, 200) } };
    const which = several ? `some have several (${several.join(' | ')})` : 'its place holds something else in some';
    return { problem: `${name} cannot be told in every record: ${which}; take another record, or leave ${name} out` };
  }
  for (const example of examples.slice(1)) {
    const places = example.map(([name]) => names.indexOf(name));
    const gives = (/** @type {Way} */ way, /** @type {number} */ row, /** @type {number} */ at) => folded(way.values[row]) === folded(example[at][1]);
    const fitting = [...Array(rows).keys()].filter(row => places.every((place, at) => left[place].some(way => gives(way, row, at))));
    if (!fitting.length) {
      const told = example.map(([name, value]) => `${name}=${JSON.stringify(value)}`).join(', ');
      return { problem: `no record of the first example's list has ${told}; check it against the first three pages` };
    }
    left = left.map((ways, place) => (places.includes(place) ? ways.filter(way => fitting.some(row => gives(way, row, places.indexOf(place)))) : ways));
  }

  const given = names.map(name => examples.flat().filter(([own]) => own === name).map(([, value]) => value));
  const { finalists, notes } = finalistsOf(names, left, given);
  const chosen = finalists.map(([first]) => first);
  /** @param {number} place @param {number} row @param {string[]} choices */
  const ask = (place, row, choices) => {
    const isSettled = (/** @type {number} */ at) => at !== place && chosen[at].values[row] && finalists[at].every(way => way.values[row] === chosen[at].values[row]);
    const known = names.flatMap((name, at) => (isSettled(at) ? [[name, chosen[at].values[row]]] : []));
    return { question: { field: names[place], row: row + 1, known, choices: [...new Set(choices)] } };
  };
  for (const [place, ways] of finalists.entries()) {
    const [{ values, source, rank, twins }, name] = [ways[0], names[place]];
    const disputed = [...values.keys()].filter(row => ways.some(way => way.values[row] !== values[row]));
    const row = disputed.find(row => ways.every(way => way.values[row])) ?? disputed[0];
    if (row !== undefined) return ask(place, row, ways.map(way => way.values[row]));
    const odd = oddRows(ways[0], given[place]);
    const kinds = new Set(odd.map((/** @type {number} */ row) => values[row]));
    const isText = given[place].some(value => kindOf(value) === 'text');
    if (odd.length && (rank > 1 || (kinds.size > 3 && !isText))) return ask(place, odd[0], [values[odd[0]]]);
    if (odd.length && !isText) notes.push(`In ${odd.length} of the rows, ${name} is of another kind: ${[...kinds].map(value => JSON.stringify(value)).join(', ')}.`);
    const around = source?.flatMap((/** @type {string} */ text, /** @type {number} */ row) => (text ? [{ text, rest: values[row] ? text.replace(/[\d.,\s]|s\b/g, '') : text }] : []));
    const unusual = around?.find((/** @type {any} */ { rest }) => rest !== around[0].rest);
    if (unusual && /^[-−]?\d[\d.,]*$/.test(given[place][0]) && new Set(around.map((/** @type {any} */ { rest }) => rest)).size <= 8) {
      notes.push(`${name} is the number alone, and the text around it varies: ${JSON.stringify(around[0].text.slice(0, 60))}, ${JSON.stringify(unusual.text.slice(0, 60))}.`);
    }
    // A place is proven only in records that have as many like values as an example's.
    const proven = new Set([...values.keys()].filter(row => given[place].some(value => folded(value) === folded(values[row]))).map(row => twins[row]));
    const shifted = rank > 1 ? [...values.keys()].filter(row => twins[row] && !proven.has(twins[row])) : [];
    const isUnlike = (/** @type {string} */ own) => own.length < 30 && kindOf(own) !== 'sign' && given[place].every(value => value.length < 30 && /^\d/.test(value) !== /^\d/.test(own));
    const unlike = shifted.find(row => isUnlike(values[row]));
    if (unlike !== undefined) return ask(place, unlike, [values[unlike]]);
    const isMissed = rank > 1 && left[place].some(way => way.reserve === ways[0].reserve && filledOf(way) > filledOf(ways[0]) && !oddRows(way, given[place]).length);
    if (isMissed) notes.push(`${name} is read by its place in the record. Where it is empty, the record may have it in another place.`);
    if (shifted.length) notes.push(`${shifted.length} of the records have more or fewer values like ${name} than the example. The one in the example's place is read, such as ${JSON.stringify(values[shifted[0]].slice(0, 60))} in row ${shifted[0] + 1}.`);
  }
  return { chosen, notes };
}
