// What the user is told.

/** @param {any} missing */
export function absence({ name, value, nearest, isStruck, hasSignIn }) {
  const example = `the example ${name}=${JSON.stringify(value)}`;
  if (isStruck) return { problem: `${example} is struck out on the page; give the value that holds now` };
  if (hasSignIn && nearest.length < 2 * value.length) return { problem: `${example} is not on ${page.url()}, which asks for a sign-in`, needsSignIn: true };
  return { problem: `${example} is not on the page as a whole value; ${nearest ? `the nearest text is ${JSON.stringify(nearest)}` : 'the page shows no text like it'}` };
}

/** What the user should know of the rows. @param {any} facts @param {Record<string, string>[]} rows */
export function notesOn({ leftOut, headings, hasLead, strays, lists, hidden, rival }, rows) {
  const [names, quoted] = [Object.keys(rows[0]), (/** @type {string[]} */ row) => JSON.stringify(row.filter(Boolean).join(', ').slice(0, 80))];
  const gaps = names.map(name => ({ name, empty: rows.filter(row => !row[name]) })).filter(({ empty }) => empty.length);
  const repeats = rows.length - new Set(rows.map(row => JSON.stringify(row))).size;
  return [
    rows.length === 1 && 'No list has this record, so the script gives one row. If you meant a list, take another of its records.',
    hasLead && 'The first row stands above the list, in markup of its own.',
    lists > 1 && `The rows come from ${lists} like lists on the page.`,
    hidden && `${hidden.count} of them are hidden or collapsed on the page, such as ${quoted(hidden.first)}.`,
    leftOut && `${leftOut.count} like ones elsewhere on the page are left out, such as ${quoted(leftOut.first)}. To have them too, give one as a second example.`,
    headings.length > 0 && `${headings.length} that seem to be headings, totals or adverts are left out, such as ${quoted(headings[0])}.`,
    strays && `Something like a record stands apart from the list, in other markup, and is left out: ${quoted([strays])}.`,
    rival && !leftOut && `Another list, of ${rival}, has the example too, and is left out.`,
    ...gaps.map(({ name, empty }) => `${name} is empty in ${empty.length} of the ${rows.length} rows, such as ${quoted(Object.values(empty[0]))}.`),
    repeats > 0 && names.length > 1 && `${repeats} of the rows repeat an earlier one.`,
  ].filter(Boolean);
}
