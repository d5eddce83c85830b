const echoed = (path = '/echo', init = {}) => page.evaluate(async ([url, options]) => (await fetch(url, options)).json(), [path, init]);

const cases = {
  async the_default_tab_loads_for_whatever_needs_it() {
    expect(page.url()).toBe(new URL(input.url).href);
    await page.addInitScript(n => (window.early = n), 7n);
    expect((await page.waitForResponse('**/')).status()).toBe(200);
    expect([await page.title(), await page.evaluate('early')]).toEqual(['Home', 7n]);
  },

  async history_and_load_events_follow_navigations() {
    await page.goto(input.url);
    const seen = [];
    for (const event of ['framenavigated', 'domcontentloaded', 'load']) page.on(event, () => seen.push(event));
    expect(await (await show('<title>Two</title>')).text()).toContain('<title>Two');
    expect(seen).toEqual(['framenavigated', 'domcontentloaded', 'load']);
    await page.goBack();
    expect(await page.title()).toBe('Home');
    await page.goForward();
    expect([await page.goForward(), (await page.reload({ waitUntil: 'networkidle' })).status()]).toEqual([null, 200]);
    await Promise.all([page.waitForURL('/shop/{a,b}?n=*'), page.evaluate(() => history.pushState(0, '', '/shop/b?n=1'))]);
    const [response] = await Promise.all([page.waitForNavigation(), page.evaluate(() => void (location.href = '/'))]);
    expect(new URL(response.url()).pathname).toBe('/');
    await refuses(page.waitForURL(/never/, SOON), 'WAIT_TIMEOUT', /never.*the page is at http/);
    expect((await refuses(page.goto('/hang', SOON), 'WAIT_TIMEOUT', /hang/)).name).toBe('TimeoutError');
  },

  // Two of the browser's processes report such a move, in either order.
  async the_url_is_current_after_a_move_within_the_document() {
    await page.goto(input.url);
    for (let n = 0; n < 40; n++) {
      for (const hash of [`#a${n}`, `#b${n}`]) {
        await page.goto(new URL(hash, input.url).href);
        expect(new URL(page.url()).hash).toBe(hash);
      }
      await page.goBack();
      expect(new URL(page.url()).hash).toBe(`#a${n}`);
    }
  },

  async content_scripts_styles_and_media_can_be_set() {
    await page.goto(input.url);
    await page.setContent('<!doctype html><p>x</p><script>var n = 1</script>');
    await page.addScriptTag({ content: 'n++' });
    await page.addStyleTag({ content: '@media (prefers-color-scheme: dark) { p { color: red } }' });
    await page.emulateMedia({ colorScheme: 'dark' });
    await expect(page.locator('p')).toHaveCSS('color', 'rgb(255, 0, 0)');
    expect([await page.evaluate('n'), await page.content()]).toEqual([2, expect.stringMatching(/^<!DOCTYPE html><html>.*<p>x/s)]);
  },

  async requests_and_redirects_are_reported() {
    const seen = [];
    page.on('response', response => seen.push([response.status(), new URL(response.url()).pathname]));
    const response = await page.goto('/redirect');
    expect(seen).toEqual([[302, '/redirect'], [200, '/']]);
    expect(response.request().redirectedFrom().url()).toMatch(/redirect$/);
    const [request] = await Promise.all([page.waitForRequest('**/echo'), echoed('/echo', { method: 'POST', body: '{"a":"é"}' })]);
    expect([request.method(), request.resourceType(), request.postDataJSON()]).toEqual(['POST', 'fetch', { a: 'é' }]);
    expect((await (await request.response()).json()).body).toBe('{"a":"é"}');
  },

  async routes_abort_fulfil_and_continue() {
    await context.route('**/echo*', route => route.continue({ headers: { ...route.request().headers(), 'x-last': 'context' } }));
    await page.route('**/echo', route => route.fallback({ method: 'PUT', postData: 'changed' }), { times: 1 });
    await page.route(/blocked/, route => route.abort());
    await page.route(url => url.pathname === '/mock', route => route.fulfill({ json: { mock: true } }));
    await page.route('**/patched', async route => {
      const response = await route.fetch({ url: new URL('/echo', input.url).href });
      await route.fulfill({ response, json: { method: (await response.json()).method } });
    });
    await page.goto(input.url);
    expect(await echoed()).toMatchObject({ method: 'PUT', body: 'changed', headers: { 'x-last': 'context' } });
    expect(await echoed()).toMatchObject({ method: 'GET', headers: { 'x-last': 'context' } });
    expect([await echoed(`${input.other}/mock`), await echoed('/patched')]).toEqual([{ mock: true }, { method: 'GET' }]);
    const [failed] = await Promise.all([page.waitForEvent('requestfailed'), failureOf(echoed('/blocked'))]);
    expect(failed.failure().errorText).toMatch(/ERR_FAILED/);
    await context.unroute('**/echo*');
    expect((await echoed()).headers).not.toHaveProperty('x-last');
  },

  async context_settings_reach_new_pages_and_popups() {
    await context.addInitScript(() => (window.marked = true));
    await context.setExtraHTTPHeaders({ 'X-Team': 'qa' });
    await context.route('**/made', (route, request) => route.fulfill({ contentType: 'text/html', body: request.headers()['x-team'] }));
    const tab = await context.newPage();
    await tab.goto(pageWith('<a href=/made target=_blank>open</a>'));
    const [popup] = await Promise.all([context.waitForEvent('page'), tab.click('a')]);
    expect([popup.url(), await popup.innerText('body')]).toEqual([expect.stringMatching(/made$/), 'qa']);
    expect([await tab.evaluate('marked'), await popup.evaluate('marked'), (await popup.opener()) === tab]).toEqual([true, true, true]);
    await popup.setContent('<button onclick="window.close()">close</button>');
    await Promise.all([popup.waitForEvent('close'), popup.click('button')]);
    await refuses(popup.title(), 'NEED_PAGE', /closed/);
  },

  async dialogs_console_and_errors_are_heard() {
    const heard = [];
    page.on('dialog', dialog => dialog.accept(`${dialog.type()} ${dialog.message()}`));
    page.on('console', message => heard.push([message.type(), message.text()]));
    page.on('pageerror', error => heard.push([error.name, error.message]));
    await show('<script>console.warn(prompt("name?"), 5, { a: 1 }, [2], null); throw new RangeError("far")</script>');
    await expect.poll(() => heard).toEqual([['warning', 'prompt name? 5 {a: 1} [2] null'], ['RangeError', 'far']]);
    page.removeAllListeners('dialog');
    expect(await page.evaluate('confirm("sure?")')).toBe(false);
  },

  async a_page_can_call_the_script() {
    await page.goto(input.url);
    await page.exposeFunction('twice', async n => (n < 0 ? Promise.reject(new Error('negative')) : n * 2));
    expect(await page.evaluate('twice(2)')).toBe(4);
    await show(frameWith('', input.other));
    expect(await page.frames()[1].evaluate('twice(-1).catch(error => error.message)')).toBe('negative');
  },

  async a_download_is_saved() {
    await show('<a href=/report>get</a>');
    const [download] = await Promise.all([page.waitForEvent('download'), page.click('a')]);
    await download.saveAs(`/artifacts/${download.suggestedFilename()}`);
    expect([await fs.readFile('/artifacts/report.csv', 'utf8'), await download.failure()]).toEqual(['a,b', null]);
  },

  async requests_from_the_script_share_the_cookies() {
    await context.addCookies(['a', 'b'].map(name => ({ name, value: '1', url: input.url })));
    await context.clearCookies({ name: 'a' });
    const sent = async (...args) => (await page.request.post(...args)).json();
    expect(await sent('/echo', { data: { n: 1 }, params: { q: 'é' } })).toMatchObject({
      url: '/echo?q=%C3%A9', body: '{"n":1}', headers: { cookie: 'b=1', 'content-type': 'application/json' },
    });
    expect((await sent('/echo', { form: { a: 'b c' } })).body).toBe('a=b+c');
    const file = { name: 'f.txt', mimeType: 'text/plain', buffer: new TextEncoder().encode('é') };
    expect((await sent('/echo', { multipart: { file } })).body).toMatch(/filename="f.txt"\r\ncontent-type: text\/plain\r\n\r\né\r\n/i);
    const missing = await context.request.get('/none');
    expect([missing.status(), missing.statusText()]).toEqual([404, 'Not Found']);
    await expect(missing).not.toBeOK();
    await show('<script>localStorage.k = "v"</script>');
    expect(await context.storageState()).toMatchObject({ cookies: [{ name: 'b' }], origins: [{ localStorage: [{ name: 'k', value: 'v' }] }] });
    expect(await context.cookies(input.other)).toEqual([]);
  },
};
