import { errors, expect, test } from '@playwright/test';

const SOON = { timeout: 1000 };
const plain = error => error.message.replace(new RegExp(`${String.fromCharCode(27)}\\[\\d+m`, 'g'), '');

test('errors begin with the usual words', async ({ page }) => {
  await page.setContent('<div>t</div><input type=number><input type=checkbox><p>a</p><p>b</p><button hidden></button><svg></svg>');
  const calls = {
    "locator.click: Timeout 1000ms exceeded.\nCall log:\n  - waiting for locator('#none')": () => page.locator('#none').click(SOON),
    'page.waitForEvent: Timeout 1000ms exceeded while waiting for event "popup"': () => page.waitForEvent('popup', SOON),
    "Error: strict mode violation: locator('p') resolved to 2 elements": () => page.locator('p').click(),
    'Element is not an <input>, <textarea>, <select> or [contenteditable]': () => page.fill('div', 'x'),
    'Cannot type text into input[type=number]': () => page.fill('[type=number]', 'x'),
    'Input of type "checkbox" cannot be filled': () => page.fill('[type=checkbox]', 'x'),
    'value: expected string, got number': () => page.fill('[type=number]', 5),
    'Not a checkbox or radio button': () => page.check('div'),
    'Element is not a <select> element': () => page.selectOption('div', 'a'),
    'Node is not an HTMLElement': () => page.innerText('svg'),
    'Element is not visible': () => page.click('button', { force: true }),
    'state: expected one of (attached|detached|visible|hidden)': () => page.waitForSelector('p', { state: 'none' }),
    'Unknown engine "none" while parsing selector none=a': () => page.click('none=a').catch(error => Promise.reject(new Error(error.message))),
    'Unexpected token "]" while parsing css selector "a]"': () => page.click('a]'),
    'Failed to find element matching selector "#none"': () => page.$eval('#none', () => 1),
    'The page does not support tap': () => page.tap('div'),
    'Attempting to serialize unexpected value': () => page.evaluate(() => 1, { inner() {} }),
    'toBeVisible can be only used with Locator object': () => expect(5).toBeVisible(),
    'expect(locator).toHaveText(expected) failed\n\nLocator:  locator(\'div\')\nExpected: "x"\nReceived: "t"\nTimeout:  1000ms': () =>
      expect(page.locator('div')).toHaveText('x', SOON),
    'Expected: visible\nTimeout: 1000ms\nError: element(s) not found': () => expect(page.locator('#none')).toBeVisible(SOON),
    'net::ERR_TOO_MANY_REDIRECTS at http://127.0.0.1': () => page.goto('/redirect'),
  };
  for (const [words, call] of Object.entries(calls)) expect.soft(await (async () => call())().then(() => 'no error', plain)).toContain(words);
});

test('a timeout is a TimeoutError, and a signal ends a wait', async ({ page }) => {
  const never = page.locator('#none');
  expect(await page.goto('/hang', SOON).catch(error => [error instanceof errors.TimeoutError, error.message.split('\n')[0]])).toEqual([
    true,
    'page.goto: Timeout 1000ms exceeded.',
  ]);
  await page.goto('/');
  await expect(never.click({ signal: AbortSignal.abort('why') })).rejects.toMatchObject({ name: 'AbortError', cause: 'why' });
  await expect(never.click({ signal: AbortSignal.timeout(50) })).rejects.toMatchObject({ name: 'AbortError' });
  await page.setContent('<button id=none onclick="id = `clicked`">x</button>');
  await page.hover('button');
  await expect(page.locator('button')).toHaveId('none');
});

test('a handler clears an overlay that comes late', async ({ page }) => {
  await page.setContent(`<button disabled onclick="id = 'clicked'">Go</button><dialog onclick="close()">Cookies</dialog>
    <script>setTimeout(() => (document.querySelector('dialog').showModal(), (document.querySelector('button').disabled = false)), 300)</script>`);
  let calls = 0;
  await page.addLocatorHandler(page.getByText('Cookies'), overlay => (calls++, overlay.click()));
  await page.getByText('Go').click();
  expect([calls, await page.getAttribute('button', 'id')]).toEqual([1, 'clicked']);
});

test('what was logged can be asked for afterwards', async ({ page }) => {
  await page.goto('data:text/html,<script>console.log("first"); throw new TypeError("second")</script>');
  await page.evaluate(() => console.warn('third'));
  expect((await page.consoleMessages()).map(message => message.text())).toEqual(['first', 'third']);
  expect(await page.pageErrors()).toMatchObject([{ name: 'TypeError', message: 'second' }]);
  const [error] = await Promise.all([page.waitForEvent('pageerror'), page.evaluate(() => void setTimeout(() => Promise.reject('text')))]);
  expect(error.message).toBe('text');
});

test('a WebSocket tells of its frames', async ({ page }) => {
  const log = [];
  await page.goto('/');
  const closed = new Promise(done =>
    page.on('websocket', socket => {
      for (const event of ['framereceived', 'framesent']) socket.on(event, ({ payload }) => log.push(`${event} ${payload}`));
      socket.on('close', () => done(socket.url()));
    }),
  );
  await page.evaluate(() => void (new WebSocket(`ws://${location.host}/`).onmessage = event => event.target.send('bye')));
  expect([await closed, log]).toEqual([page.url().replace('http', 'ws'), ['framereceived hello', 'framesent bye']]);
});

test('a DevTools session has commands and events', async ({ page, context }) => {
  const session = await context.newCDPSession(page);
  await session.send('Network.enable');
  const sent = new Promise(done => session.on('Network.requestWillBeSent', done));
  await page.goto('/');
  expect((await sent).request.url).toBe(page.url());
  expect((await session.send('Runtime.evaluate', { expression: '1 + 1' })).result.value).toBe(2);
  await session.detach();
  await expect(session.send('Network.enable')).rejects.toThrow('closed');
});

test('selectors capture, and match parts of names', async ({ page }) => {
  await page.setContent('<section id=a><p>one</p></section><section id=b><p>two</p><button>Save (all)</button></section>');
  await expect(page.locator('*css=section >> text=two')).toHaveId('b');
  for (const part of ['*="e (a"', '^="Save"', '$="all)"']) await expect(page.locator(`role=button[name${part}]`)).toHaveCount(1);
  await expect(page.locator('role=button[name^="all"]')).toHaveCount(0);
});

test('a drag by the mouse drops, unless Escape ends it', async ({ page }) => {
  await page.setContent(`<p draggable=true>card</p><h1 ondragover="return false">bin</h1>
    <script>var log = []; for (const type of ['dragstart', 'drop', 'dragend']) addEventListener(type, () => log.push(type))</script>`);
  for (const escapes of [true, false]) {
    await page.hover('p');
    await page.mouse.down();
    await page.hover('h1');
    await page.hover('h1');
    if (escapes) await page.keyboard.press('Escape');
    await page.mouse.up();
  }
  await page.dragAndDrop('p', 'h1');
  await expect.poll(() => page.evaluate('log.join()')).toBe('dragstart,dragend,dragstart,drop,dragend,dragstart,drop,dragend');
});

test('modifiers are exactly those given, for one click', async ({ page }) => {
  await page.setContent('<button onclick="this.title += +event.shiftKey">x</button>');
  await page.keyboard.down('Shift');
  await page.click('button', { modifiers: [] });
  await page.click('button');
  await expect(page.locator('button')).toHaveAttribute('title', '01');
});

test('a turned frame takes a click, and its elements can be arguments', async ({ page }) => {
  await page.setContent('<iframe name=inner style="margin: 200px; transform: rotate(135deg) scale(0.8)" srcdoc="<button onclick=id=1>x</button>"></iframe>');
  await page.frame('inner').click('button');
  expect(await page.evaluate(button => button.id, await page.frame('inner').$('button'))).toBe('1');
});

test('a box that is checked and indeterminate is both', async ({ page }) => {
  await page.setContent('<input type=checkbox checked><script>document.querySelector("input").indeterminate = true</script>');
  await expect(page.locator('input')).toBeChecked();
  await expect(page.locator('input')).toBeChecked({ indeterminate: true });
});

test('bytes are Buffers, and downloads can be read', async ({ page }) => {
  const response = await page.goto('/');
  expect([await response.body(), await page.screenshot()].map(Buffer.isBuffer)).toEqual([true, true]);
  const [download] = await Promise.all([page.waitForEvent('download'), page.evaluate(() => void (location.href = '/file'))]);
  const chunks = [];
  for await (const chunk of await download.createReadStream()) chunks.push(chunk);
  expect(Buffer.concat(chunks).toString()).toBe('text');
});

test('an inline script under a policy [fails]', async ({ page }) => {
  await page.goto('/strict');
  await page.addScriptTag({ content: 'document.title = 1' });
});

test('a template that is indented unevenly [fails]', async ({ page }) => {
  await page.setContent('<h1>a</h1><h2>b</h2>');
  await expect(page.locator('body')).toMatchAriaSnapshot('    - heading "a"\n  - heading "b"');
});

test('a forgotten await [fails]', async ({ page }) => {
  await page.setContent('<p>Error</p>');
  expect(page.locator('p')).toHaveText('Saved');
});
