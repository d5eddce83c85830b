// Runs unchanged on both. Each click is on another button, and each read checks that its click arrived.

const [WARM_UP, ROWS] = [10, 60];

async function timed(times, action) {
  const start = performance.now();
  const value = await action();
  times.push(performance.now() - start);
  return value;
}

await page.goto(input.url);
const [click, read] = [[], []];
for (let row = 0; row < ROWS; row++) await timed(click, () => page.locator(`#row${row} button`).click());
for (let row = 0; row < ROWS; row++) {
  const text = await timed(read, () => page.locator(`#row${row} output`).textContent());
  if (text !== '1') throw new Error(`row ${row} got ${text} clicks`);
}
return { click: click.slice(WARM_UP), read: read.slice(WARM_UP) };
