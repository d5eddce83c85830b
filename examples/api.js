const answered = page.waitForResponse('**/api/items');
await page.goto(input.url);
const { items } = await (await answered).json();
return { count: items.length, first: items[0].name };
