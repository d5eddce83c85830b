// Gives one part of a page as Markdown, and says how many there are.

const PART_CHARS = 40_000;

const { selector, part } = input.wanted;
// What a page renders after it has loaded is often all that it has.
await page.waitForLoadState('networkidle', { timeout: 3000 }).catch(() => {});
const markdown = await (selector ? toMarkdown(page.locator(selector).first()) : toMarkdown(page, { main: true }));

const parts = [];
for (let start = 0; start < markdown.length || parts.length === 0; ) {
  const most = markdown.slice(start, start + PART_CHARS);
  const breaks = most.length < PART_CHARS ? [] : ['\n#', '\n\n', '\n', ' '].map(it => most.lastIndexOf(it) + 1);
  const length = breaks.find(at => at > PART_CHARS / 2) ?? most.length;
  parts.push(most.slice(0, length).toWellFormed());
  start += length;
}
if (part > parts.length) throw new Error(`there is no part ${part}, since this page has ${parts.length}`);
const more = part < parts.length ? `. Leave out \`url\`, and ask for part ${part + 1} to go on` : '';
return `${page.url()}\n${await page.title()}\n\n${parts[part - 1]}${parts.length > 1 ? `\n\n(Part ${part} of ${parts.length}${more}.)` : ''}`;
