await expect(page.getByRole('heading', { level: 1 })).toHaveText('Tea & jam');
await expect(page.getByText('Sold')).toBeHidden();
const first = await page.$('li');
const read = {
  title: await page.title(),
  links: await page.getByRole('link').allTextContents(),
  town: await page.getByLabel('Town').inputValue(),
  gift: await page.getByRole('checkbox', { name: 'Gift' }).isChecked(),
  size: await page.getByLabel('Size').inputValue(),
  jam: await page.locator('li').filter({ hasText: 'Jam' }).locator('b').textContent(),
  xpath: await page.locator('xpath=//li[@data-testid]/b').textContent(),
  visible: await page.locator('li:visible').count(),
  cell: await page.locator('table > tbody td').innerHTML(),
  handle: await (await first.$('a')).getAttribute('href'),
  addresses: await page.$$eval('a', links => links.map(link => link.href)),
  data: await page.evaluate(() => JSON.parse(document.querySelector('script').textContent)),
  list: await $extractList('li', { name: 'a', price: 'b' }),
  evaluated: (await sys.eval({ code: 'return document.title' })).value,
};
const response = await page.goto(new URL('/next', input.url).href);
return { ...read, next: [response.status(), page.url(), await page.locator('h1').textContent()] };
