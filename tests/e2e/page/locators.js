const texts = selector => page.locator(selector).allTextContents();

const cases = {
  async selector_engines_agree_on_a_list() {
    await show(`<ul id=l><li>ash<li class=x>Don't <b>elm</b><li hidden>fir<li data-testid=t>oak  tree</ul><p>ash</p>`);
    for (const [selector, expected] of Object.entries({
      'li:visible >> nth=-1': ['oak  tree'],
      "text=don't >> b": ['elm'],
      '"oak tree"': ['oak  tree'],
      'text=/^a.h$/': ['ash', 'ash'],
      'li:has-text("ELM"), p': ["Don't elm", 'ash'],
      'li:text-is("ash") + li > b': ['elm'],
      'li:has(> b)': ["Don't elm"],
      'li:not(:visible)': ['fir'],
      ':nth-match(li, 3)': ['fir'],
      '#l >> > .x >> xpath=//b': ['elm'],
      '//b/..': ["Don't elm"],
      'ul >> :scope + p': ['ash'],
      'ul >> ul li': [],
      'data-testid=t': ['oak  tree'],
      'role=listitem >> nth=2': ['oak  tree'],
      'li:below(.x)': ['oak  tree'],
    })) {
      expect(await texts(selector), selector).toEqual(expected);
    }
  },

  async combinators_cross_shadow_roots() {
    await show(`<div id=host><template shadowrootmode=open><p><button><slot></slot></button></p></template>Go</div>${CLICK_LOG}`);
    expect(await page.locator('#host > p button').count()).toBe(1);
    expect(await page.locator('div:has(button)').evaluateAll(all => all.map(({ id }) => id))).toEqual(['host']);
    expect(await page.$$eval('button', all => all.map(({ localName }) => localName))).toEqual(['button']);
    await page.getByRole('button', { name: 'Go' }).click();
    expect(await page.evaluate('clicks')).toEqual(['host']);
  },

  async locators_combine() {
    await show('<p title=a>one <i>x</i></p><p>two</p><p hidden>three</p><h1 title=a>four</h1><img alt="A cat">');
    const p = page.locator('p');
    expect(await p.and(page.getByTitle('a')).allInnerTexts()).toEqual(['one x']);
    expect(await page.locator('h1').or(p.nth(1)).allTextContents()).toEqual(['two', 'four']);
    expect(await p.filter({ hasNot: page.locator('i'), visible: true }).allTextContents()).toEqual(['two']);
    expect(await p.filter({ hasNotText: /^t/ }).locator(page.locator('i')).textContent()).toBe('x');
    expect(await Promise.all((await p.all()).map(each => each.isVisible()))).toEqual([true, true, false]);
    expect(await page.getByAltText('cat').count()).toBe(1);
    expect(await page.textContent('p')).toBe('one x');
  },

  async roles_names_and_states_make_a_snapshot() {
    await show(`<h2>Order: one</h2><label>Size <select><option>S<option selected>L</select></label>
      <a href=/x><img alt=Home></a><input type=checkbox checked aria-labelledby="a b"><span id=a>Gift</span>
      <span id=b hidden>wrap</span><button aria-pressed=true disabled>Pay <span aria-hidden=true>!</span></button>`);
    expect((await page.locator('body').ariaSnapshot()).split('\n')).toEqual([
      `- 'heading "Order: one" [level=2]'`,
      '- text: Size',
      '- combobox "Size":',
      '  - option "S"',
      '  - option "L" [selected]',
      '- link "Home":',
      '  - /url: /x',
      '  - img "Home"',
      '- checkbox "Gift wrap" [checked]',
      '- text: Gift',
      '- button "Pay" [disabled] [pressed]',
    ]);
    expect(await page.getByRole('button', { name: 'Pay', exact: true, pressed: true, disabled: true }).count()).toBe(1);
  },

  async frames_are_entered_and_followed_when_replaced() {
    const inner = frameWith(`<button id=deep>deep</button>${CLICK_LOG}`, input.url, 'name=inner style="margin:400px 30px"');
    await show(`<p style="height:1500px"></p>${frameWith(inner, input.other, 'style="border:9px solid;padding:7px;scale:.8"')}`);
    const button = page.frameLocator('iframe').frameLocator('iframe').getByRole('button');
    await button.click();
    expect(await page.frame('inner').evaluate('clicks')).toEqual(['deep']);
    expect(page.frames().map(frame => frame.parentFrame() === null)).toEqual([true, false, false]);
    const { x, y } = await button.boundingBox();
    await page.mouse.click(x + 3, y + 3);
    await page.frame('inner').waitForFunction('clicks.length === 2');

    const later = page.locator('iframe').contentFrame().locator('h1').textContent();
    await page.evaluate(html => (document.body.innerHTML = html), frameWith('<h1>new</h1>', input.other));
    expect(await later).toBe('new');
    expect(await page.frameLocator('#none').locator('p').count()).toBe(0);
    await expect(page.frameLocator('#none').locator('p')).toBeHidden();
  },

  async a_frame_without_scripts_can_be_used() {
    await show('<iframe sandbox srcdoc="<input type=checkbox><textarea></textarea>"></iframe>');
    const frame = page.frameLocator('iframe');
    await frame.locator('textarea').fill('typed');
    await frame.getByRole('checkbox').check();
    await expect(frame.locator('textarea')).toHaveValue('typed');
    await refuses(frame.locator('p').click(SOON), 'WAIT_TIMEOUT', /nothing matches/);
  },

  async handles_stand_for_elements_and_objects() {
    await show('<ul><li>a<li>b</ul><iframe srcdoc="<p>in"></iframe>');
    const [list, items] = [await page.waitForSelector('ul'), await page.$$('li')];
    expect(await list.$$eval('li', (all, glue) => all.map(item => item.textContent).join(glue), '+')).toBe('a+b');
    expect(await page.evaluate(({ item }) => item.textContent, { item: items[1] })).toBe('b');
    expect(await page.$('table')).toBeNull();
    const made = await page.evaluateHandle(() => ({ last: document.querySelector('li + li'), n: 4 }));
    expect(await (await made.getProperty('last')).asElement().innerText()).toBe('b');
    expect(await (await made.getProperty('n')).jsonValue()).toBe(4);
    expect(await (await (await page.$('iframe')).contentFrame()).textContent('p')).toBe('in');
    await items[0].evaluate(item => item.remove());
    await items[0].waitForElementState('hidden');
    await refuses(items[0].click(), 'TARGET_CHANGED', /not attached/);
  },

  async values_that_json_lacks_cross_both_ways() {
    await show('<p>x</p>');
    const value = {
      list: [undefined, NaN, -0, -Infinity, 2n ** 70n, null],
      $: { $: 'Date', v: 'not one' },
      objects: [new Date(5), /a\/b/gi, new URL('https://example.com/?q'), new Uint8Array([1, 255]), new Float32Array([0.5])],
    };
    expect(await page.evaluate(given => given, value)).toStrictEqual(value);
    expect(await page.evaluate(given => given.objects[0].getTime(), value)).toBe(5);
    const ring = { name: 'ring' };
    ring.next = [ring];
    const back = await page.evaluate(given => (given.next[0] === given ? given : null), ring);
    expect(back.next[0]).toBe(back);
    expect(await page.evaluate(() => new TypeError('bad'))).toMatchObject({ name: 'TypeError', message: 'bad' });
    expect(await page.evaluate(() => new DOMRect(1, 2, 3, 4))).toMatchObject({ x: 1, bottom: 6 });
    expect(await page.evaluate('var args = 2; args * 3')).toBe(6);
    expect(await page.evaluate(() => args)).toBe(2);
    expect(await page.evaluate({ method() { return 7; } }.method)).toBe(7);
    expect(await page.evaluate(() => {})).toBeUndefined();
    const collections = [new Map([[1, new Set([NaN])]])];
    expect(await page.evaluate(given => given, collections)).toStrictEqual(collections);
  },

  async a_page_that_breaks_its_built_ins_is_still_driven() {
    await show(`<li>a<li>b</li><input><script>
      for (const type of [Array, Object, Promise]) for (const name of ['map', 'push', 'keys', 'entries', 'from', 'isArray', 'all']) type[name] = type.prototype[name] = null;
      Document.prototype.querySelectorAll = Element.prototype.getBoundingClientRect = EventTarget.prototype.dispatchEvent = () => { throw 1; };
      Array.prototype[Symbol.iterator] = window.Map = window.eval = window.MutationObserver = window.requestAnimationFrame = null;
      Object.prototype.toJSON = () => 'bent'</script>`);
    await page.locator('input').click();
    await page.keyboard.type('ok');
    expect(await page.$$eval('li', (all, extra) => [all[1].textContent, extra], { n: [NaN] })).toEqual(['b', { n: [NaN] }]);
    await page.waitForFunction(() => (window.looks = (window.looks ?? 0) + 1) > 2);
    await expect(page.locator('input')).toHaveValue('ok');
  },

  async waits_outlast_a_navigation() {
    await show(`<progress></progress><a href="${pageWith('<h1>there</h1><script>ready = 5</script>')}">go</a>`);
    const waits = [page.waitForFunction('window.ready'), page.locator('progress').waitFor({ state: 'detached' }), page.waitForSelector('h1')];
    await page.click('a');
    const [ready, , heading] = await Promise.all(waits);
    expect([await ready.jsonValue(), await heading.textContent()]).toEqual([5, 'there']);
    const error = await refuses(page.waitForFunction('false', null, SOON), 'WAIT_TIMEOUT', /1000ms[^]*truthy/);
    expect(error.name).toBe('TimeoutError');
  },

  async bad_arguments_name_the_field_and_the_fix() {
    await show(`<p id=p>x</p><p>y</p>${CLICK_LOG}`);
    const p = page.locator('#p');
    await refuses(() => page.click('a[href'), 'BAD_INPUT', /page\.click: [^]*missing "\]"/);
    await refuses(() => page.click('ul >'), 'BAD_INPUT', /element after ">"/);
    await refuses(() => page.click('nav p:contains(x)'), 'BAD_INPUT', /p:contains\(x\)[^]*getByText/);
    await refuses(() => page.click('//a['), 'BAD_INPUT', /XPath/);
    await refuses(() => page.locator(undefined), 'BAD_INPUT', /selector must be a string/);
    await refuses(p.click({ timeout: '5s' }), 'BAD_INPUT', /options\.timeout must be a number/);
    await refuses(p.click({ modifiers: ['Ctrl'] }), 'BAD_INPUT', /modifiers must be one of.*Control/);
    await refuses(p.fill(5), 'BAD_INPUT', /value must be a string/);
    await refuses(p.fill('5'), 'BAD_INPUT', /<p id="p">x<\/p> is not an <input>/);
    await refuses(p.press('Ctrl+A'), 'BAD_INPUT', /Unknown key: "Ctrl"/);
    await refuses(page.evaluate(f => f, () => 1), 'BAD_INPUT', /holds a function/);
    await refuses(page.locator('p').click(), 'STRICT_MODE_VIOLATION', /locator\('p'\) resolved to 2 elements[^]*<p>y<\/p>[^]*first\(\)/);
    expect(await page.evaluate('clicks')).toEqual([]);
  },

  async what_is_lacking_is_unsupported_by_name() {
    const response = await show('<p>x</p>');
    for (const [call, name] of [
      [() => page.routeFromHAR('a.zip'), '.zip'],
      [() => page.routeWebSocket('/ws', () => {}), 'page.routeWebSocket'],
      [() => page.coverage.startJSCoverage(), 'page.coverage'],
      [() => page.keyboard.soon(), 'keyboard.soon'],
      [() => page.mouse.soon(), 'mouse.soon'],
      [() => context.soon(), 'soon'],
      [() => page.locator('p').soon(), 'locator.soon'],
      [() => page.mainFrame().soon(), 'frame.soon'],
      [() => response.securityDetails(), 'response.securityDetails'],
      [() => expect(page).toHaveScreenshot(), 'toHaveScreenshot'],
      [() => page.on('worker', () => {}), 'worker'],
      [() => page.locator('p').click({ forse: true }), 'forse'],
      [() => page.locator('_react=App'), '_react'],
    ]) {
      await refuses(call, 'UNSUPPORTED', name);
    }
  },
};
