import { devices, expect, test } from '@playwright/test';

const pageWith = html => `/html?${new URLSearchParams({ html })}`;

test.describe('a phone', () => {
  const { defaultBrowserType, ...phone } = devices['Pixel 5'];
  test.use(phone);
  test('has its screen, and takes taps', async ({ page }) => {
    await page.goto(pageWith('<meta name=viewport content="width=device-width"><button ontouchstart="id = event.type">x</button>'));
    const facts = () => [innerWidth, screen.height, devicePixelRatio, matchMedia('(pointer: coarse)').matches, /Pixel 5/.test(navigator.userAgent)];
    expect(await page.evaluate(facts)).toEqual([393, 851, 2.75, true, true]);
    await page.getByRole('button').tap();
    await expect(page.getByRole('button')).toHaveId('touchstart');
    const widthOf = async options => (await page.screenshot(options)).readUInt32BE(16);
    expect([await widthOf({ scale: 'css' }), await widthOf()]).toEqual([393, 1081]);
  });
  test('lays a page with no viewport tag out wide', async ({ page }) => {
    await page.goto('/');
    expect(await page.evaluate(() => innerWidth)).toBe(980);
  });
});

test('credentials answer a challenge of their own origin', async ({ browser, baseURL }) => {
  const statuses = [];
  for (const more of [{}, { password: 'wrong' }, { origin: baseURL }, { origin: 'http://other.test' }]) {
    const context = await browser.newContext({ httpCredentials: { username: 'ada', password: 'pass', ...more } });
    statuses.push([(await (await context.newPage()).goto('/private')).status(), (await context.request.get('/private')).status()]);
    await context.close();
  }
  expect(statuses.join(' ')).toBe('200,200 401,401 200,200 401,401');
});

test('a position needs its permission, and can change', async ({ page, context }) => {
  const position = () => new Promise(done => navigator.geolocation.getCurrentPosition(at => done(at.coords.latitude), () => done('denied')));
  await page.goto('/');
  await context.setGeolocation({ latitude: 10, longitude: 20 });
  await context.grantPermissions([]);
  expect(await page.evaluate(position)).toBe('denied');
  await context.grantPermissions(['geolocation']);
  expect(await page.evaluate(position)).toBe(10);
  await context.setGeolocation({ latitude: 11, longitude: 20 });
  expect(await page.evaluate(position)).toBe(11);
  await context.clearPermissions();
  expect(await page.evaluate(async () => (await navigator.permissions.query({ name: 'geolocation' })).state)).toBe('prompt');
  await expect(context.setGeolocation({ latitude: 100, longitude: 0 })).rejects.toThrow('-90 <= LATITUDE <= 90');
  await expect(context.grantPermissions(['none'])).rejects.toThrow('Unknown permission: none');
});

test('the clipboard is shared by the page and the keyboard', async ({ page, context }) => {
  await context.grantPermissions(['clipboard-read', 'clipboard-write']);
  await page.goto(pageWith('<button onclick="navigator.clipboard.writeText(`copied`)">x</button><input>'));
  await page.click('button');
  await expect.poll(() => page.evaluate(() => navigator.clipboard.readText())).toBe('copied');
  await page.press('input', 'Control+V');
  await expect(page.locator('input')).toHaveValue('copied');
});

test('offline stops requests, and ends', async ({ page, context }) => {
  await page.goto('/');
  await context.setOffline(true);
  expect(await page.evaluate(async () => [navigator.onLine, await fetch('/echo').catch(() => 'failed')])).toEqual([false, 'failed']);
  await expect((await context.newPage()).goto('/')).rejects.toThrow('net::ERR_INTERNET_DISCONNECTED');
  await context.setOffline(false);
  expect((await page.reload()).ok()).toBe(true);
});

test('scripts can be turned off, and a policy passed by', async ({ browser }) => {
  const titleIn = async (options, url) => {
    const page = await browser.newPage(options);
    await page.goto(url);
    return page.title().finally(() => page.close());
  };
  expect(await titleIn({ javaScriptEnabled: false }, pageWith('<title>still</title><script>document.title = 1</script>'))).toBe('still');
  expect([await titleIn({}, '/strict'), await titleIn({ bypassCSP: true }, '/strict')]).toEqual(['', 'ran']);
});

test('a saved state has partitioned cookies and databases', async ({ page, context, browser }) => {
  const open = `new Promise(done => {
    const opening = indexedDB.open('app', 3);
    opening.onupgradeneeded = () => opening.result.createObjectStore('users', { keyPath: 'id' }).createIndex('by', 'name');
    opening.onsuccess = () => done(opening.result.transaction('users', 'readwrite').objectStore('users'));
  })`;
  const user = { id: 1, name: 'ada', since: new Date(5), key: new Uint8Array([1, 2]), gone: undefined };
  await page.goto('/');
  await page.evaluate(async ([open, user]) => {
    const store = await eval(open);
    store.put(user);
    store.put({ id: 2, name: 'bo' });
    await new Promise(done => (store.transaction.oncomplete = done));
  }, [open, user]);
  await context.addCookies([{ name: 'a', value: '1', domain: 'shop.test', path: '/', secure: true, sameSite: 'None', partitionKey: 'https://top.test' }]);
  expect((await context.storageState()).origins).toEqual([]);
  const storageState = await context.storageState({ indexedDB: true });
  expect(storageState.origins[0].indexedDB).toMatchObject([
    { name: 'app', version: 3, stores: [{ keyPath: 'id', records: [{ valueEncoded: expect.arrayContaining(['o', 'ada']) }, { value: { name: 'bo' } }], indexes: [{ name: 'by' }] }] },
  ]);
  const other = await browser.newPage({ storageState });
  await other.goto('/');
  const read = async open => {
    const reading = (await eval(open)).index('by').get('ada');
    return new Promise(done => (reading.onsuccess = () => done(reading.result)));
  };
  expect(await other.evaluate(read, open)).toEqual(user);
  expect(await other.context().cookies()).toMatchObject([{ name: 'a', partitionKey: 'https://top.test' }]);
});

test('a clock fires timers when it is driven', async ({ page }) => {
  await page.clock.install({ time: new Date('2030-01-01T00:00:00Z') });
  await page.goto('/');
  await page.clock.pauseAt(new Date('2030-01-01T01:00:00Z'));
  await page.evaluate(() => void ((window.ticks = 0), setInterval(() => window.ticks++, 1000)));
  await page.clock.runFor('00:03');
  expect(await page.evaluate('ticks')).toBe(3);
  await page.clock.fastForward(60_000);
  expect(await page.evaluate('[ticks, new Date().toJSON()]')).toEqual([4, '2030-01-01T01:01:03.000Z']);
  await page.reload();
  expect(await page.evaluate(() => new Date().toJSON())).toBe('2030-01-01T01:01:03.000Z');
  await expect(page.clock.pauseAt(5)).rejects.toThrow('Cannot fast-forward to the past');
  await page.clock.resume();
  await page.evaluate(() => new Promise(done => setTimeout(done, 10)));
});

test('a fixed time leaves timers running, on a page that was there already', async ({ page }) => {
  await page.setContent('<p>');
  await page.clock.setFixedTime('2020-02-03T12:00:00Z');
  await page.evaluate(() => new Promise(done => setTimeout(done, 20)));
  const shown = () => [Date.now(), new Date() instanceof Date, new Intl.DateTimeFormat('en', { year: 'numeric' }).format()];
  expect(await page.evaluate(shown)).toEqual([1580731200000, true, '2020']);
});

test('a recording answers later requests', async ({ browser }, info) => {
  const [path, recording] = [info.outputPath('site.har'), await browser.newContext({ recordHar: { path: info.outputPath('site.har') } })];
  const live = await recording.newPage();
  await live.goto('/count');
  const post = body => fetch('/echo', { method: 'POST', body }).then(async reply => (await reply.json()).body, () => 'aborted');
  const count = await live.textContent('p');
  for (const body of ['a', 'b']) await Promise.all([live.waitForEvent('requestfinished'), live.evaluate(post, body)]);
  await recording.close();
  const page = await browser.newPage();
  await page.routeFromHAR(path);
  await page.goto('/count');
  expect([await page.textContent('p'), await page.evaluate(post, 'b'), await page.evaluate(post, 'c')]).toEqual([count, 'b', 'aborted']);
});

test('requests keep to their options', async ({ request, playwright }) => {
  const cookies = await request.get('/cookies');
  expect(cookies.headers()['set-cookie']).toBe('a=1; HttpOnly\nb=2');
  expect((await request.get('/redirect?to=/', { maxRedirects: 0 })).headers().location).toBe('/');
  await expect(request.get('/redirect', { maxRedirects: 2 })).rejects.toThrow('Max redirect count exceeded');
  await expect(request.get('/none', { failOnStatusCode: true })).rejects.toThrow('apiRequestContext.get: 404 Not Found');
  await expect(request.get('/hang', { timeout: 100 })).rejects.toThrow('Timeout 100ms exceeded.');
  const multipart = new FormData();
  multipart.append('file', new File(['text'], 'a.txt'));
  expect((await (await request.post('/echo', { multipart })).json()).body).toContain('name="file"; filename="a.txt"');
  const own = await playwright.request.newContext({ userAgent: 'own', extraHTTPHeaders: { 'x-own': '1' } });
  expect((await (await own.get('/echo')).json()).headers).toMatchObject({ 'user-agent': 'own', 'x-own': '1' });
  await cookies.dispose();
  await expect(cookies.body()).rejects.toThrow('Response has been disposed');
});
