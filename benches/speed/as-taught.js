const items = page.locator(input.item);
await items.first().waitFor();
return items.evaluateAll(
  (found, fields) =>
    found.map(item => Object.fromEntries(fields.map(([name, css]) => [name, item.querySelector(css)?.textContent]))),
  Object.entries(JSON.parse(input.fields)),
);
