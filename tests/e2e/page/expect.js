class Point {
  x = 1;
}

const cases = {
  async value_matchers_pass_and_fail_as_they_should() {
    const ring = () => ((list = []) => (list.push(list), list))();
    const thrower = () => {
      throw new RangeError('too far');
    };
    // Each row has a matcher, a value, arguments that fit it and arguments that do not.
    for (const [matcher, value, fitting, unfitting] of [
      ['toBe', NaN, [NaN], [0]],
      ['toEqual', { a: [1, { b: undefined }] }, [{ a: [1, {}] }], [{ a: [1, { b: null }] }]],
      ['toEqual', new Set([{ a: 1 }, 2]), [new Set([2, { a: 1 }])], [new Set([2, { a: 2 }])]],
      ['toEqual', new Map([['k', [1]]]), [new Map([['k', [1]]])], [new Map([['k', [2]]])]],
      ['toEqual', [new Date(1), /a/], [[new Date(1), /a/]], [[new Date(2), /a/]]],
      ['toEqual', ring(), [ring()], [[[]]]],
      ['toEqual', { n: 1, s: 'ab' }, [{ n: expect.any(Number), s: expect.stringContaining('b') }], [{ n: expect.any(String), s: 'ab' }]],
      ['toEqual', [{ a: 1, b: 2 }, 3], [expect.arrayContaining([expect.objectContaining({ a: 1 })])], [expect.not.arrayContaining([3])]],
      ['toStrictEqual', new Point(), [new Point()], [{ x: 1 }]],
      ['toStrictEqual', { a: undefined }, [{ a: undefined }], [{}]],
      ['toMatchObject', { a: [{ b: 1, c: 2 }], d: 3 }, [{ a: [{ b: 1 }] }], [{ a: [] }]],
      ['toBeCloseTo', 0.1 + 0.2, [0.3], [0.31]],
      ['toBeGreaterThan', 2, [1], [2]],
      ['toBeLessThanOrEqual', 2n, [2], [1]],
      ['toBeInstanceOf', new Point(), [Point], [Map]],
      ['toContain', 'oak', ['a'], ['A']],
      ['toContain', new Set([1]), [1], ['1']],
      ['toContainEqual', [{ a: 1 }], [{ a: 1 }], [{ a: 2 }]],
      ['toHaveLength', 'abc', [3], [2]],
      ['toHaveProperty', { a: [{ b: 0 }] }, ['a[0].b', 0], ['a.0.c']],
      ['toMatch', 'a.c', [/^a/], ['a.*']],
      ['toThrow', thrower, [RangeError], [TypeError]],
      ['toThrow', thrower, ['far'], [/near/]],
    ]) {
      expect(value)[matcher](...fitting);
      expect(value).not[matcher](...unfitting);
      await refuses(() => expect(value)[matcher](...unfitting), 'EXPECT_FAILED', matcher);
      await refuses(() => expect(value).not[matcher](...fitting), 'EXPECT_FAILED', `not.${matcher}`);
    }
    await refuses(() => expect('3').not.toBeGreaterThan(2), 'BAD_INPUT', /Number\(\)/);
    await refuses(() => expect({ a: [1, 2] }, 'totals').toEqual({ a: [1, 3] }), 'EXPECT_FAILED', /^totals\n[^]*\.a\[1\]: expected 3, received 2/);
  },

  async promises_polls_and_own_matchers() {
    await expect(Promise.resolve(1)).resolves.not.toBe(2);
    await expect(Promise.reject(new Error('no'))).rejects.toThrow('no');
    await refuses(expect(Promise.resolve(1)).rejects.not.toBe(2), 'EXPECT_FAILED', /fulfilled with 1/);
    let calls = 0;
    await expect.poll(() => ++calls, { intervals: [1] }).toBe(3);
    await expect(() => expect(++calls).toBe(6)).toPass({ intervals: [1] });
    await refuses(expect.poll(() => calls, { timeout: 200 }).toBe(0), 'EXPECT_FAILED', /Received: 6/);
    await refuses(expect(() => new Promise(() => {})).toPass({ timeout: 50 }), 'EXPECT_FAILED', /had not returned/);
    const extended = expect.extend({ toBeEven: n => ({ pass: n % 2 === 0, message: () => `${n} is odd` }) });
    extended(2).toBeEven();
    await refuses(() => extended(3).toBeEven(), 'EXPECT_FAILED', /3 is odd/);
  },

  async locator_matchers_pass_and_fail_as_they_should() {
    await show(`<title>Shop</title><ul><li class="a b">one  item<li class=c>two</ul><p hidden></p>
      <input id=name value=Ada aria-label=Name title=Yours readonly><input type=checkbox checked disabled>
      <select multiple><option selected>x<option>y</select><script>document.querySelector('p').data = { n: [1] }</script>`);
    await page.focus('#name');
    const brief = expect.configure({ timeout: 200 });
    const rows = [
      ['toHaveText', 'li >> nth=0', ['one item'], ['one']],
      ['toHaveText', 'li', [['one item', /^t/]], [['one item']]],
      ['toContainText', 'li', [['TWO'], { ignoreCase: true }], [['two', 'one']]],
      ['toHaveCount', 'li', [2], [1]],
      ['toHaveClass', 'li', [['a b', /c/]], [['a', 'c']]],
      ['toContainClass', '.a', ['b a'], ['a c']],
      ['toHaveAttribute', '#name', ['readonly'], ['disabled']],
      ['toHaveAttribute', '#name', ['title', /^Y/], ['title', 'yours']],
      ['toHaveId', '#name', ['name'], ['nam']],
      ['toHaveValue', '#name', ['Ada'], ['']],
      ['toHaveValues', 'select', [['x']], [['y']]],
      ['toHaveCSS', 'p', ['display', 'none'], ['display', 'block']],
      ['toHaveJSProperty', 'p', ['data', { n: [1] }], ['data.n', [2]]],
      ['toHaveRole', '#name', ['textbox'], ['button']],
      ['toHaveAccessibleName', '#name', ['Name'], ['Yours']],
      ['toHaveAccessibleDescription', '#name', ['Yours'], ['Name']],
      ['toBeVisible', 'p', [{ visible: false }], []],
      ['toBeAttached', 'p', [], [{ attached: false }]],
      ['toBeChecked', '[type=checkbox]', [], [{ checked: false }]],
      ['toBeEnabled', '[type=checkbox]', [{ enabled: false }], []],
      ['toBeEditable', '#name', [{ editable: false }], []],
      ['toMatchAriaSnapshot', 'body', ['- list:\n  - listitem: /t.o/\n- checkbox [checked]'], ['- list:\n  - /children: equal\n  - listitem: two']],
      ['toHaveTitle', null, [/^Sh/], ['Sh']],
      ['toHaveURL', null, [url => url.pathname === '/html'], ['/html']],
    ];
    for (const [matcher, selector, fitting, unfitting] of rows) {
      const subject = selector ? page.locator(selector) : page;
      await expect(subject)[matcher](...fitting);
      await expect(subject).not[matcher](...unfitting);
      await Promise.all([brief(subject)[matcher](...unfitting), brief(subject).not[matcher](...fitting)].map(call => refuses(call, 'EXPECT_FAILED', matcher)));
    }
    await expect(page.locator('#name')).toBeFocused();
    await expect(page.locator('p')).toBeEmpty();
    await expect(page.locator('[type=checkbox]')).toBeDisabled();
  },

  async a_missing_element_satisfies_only_what_is_about_absence() {
    await show('<li>a<li>b');
    const none = page.locator('h1');
    await expect(none).toBeHidden();
    await expect(none).not.toBeAttached();
    await expect(none).toHaveText([]);
    await refuses(expect(none).not.toHaveText('x', { timeout: 200 }), 'EXPECT_FAILED', /not found/);
    await refuses(expect(none).not.toBeEnabled({ timeout: 200 }), 'EXPECT_FAILED', /not found/);
    await refuses(expect(page.locator('li')).toBeVisible(), 'STRICT_MODE_VIOLATION', /2 elements/);
    await refuses(expect('a').toBeVisible(), 'BAD_INPUT', /only used with Locator/);
  },

  async matchers_wait_through_changes_and_navigations() {
    await show('<input>');
    const next = pageWith('<title>Next</title><input><script>setTimeout(() => (document.querySelector("input").value = "set"), 100)</script>');
    await Promise.all([
      expect(page.locator('input')).toHaveValue('set'),
      expect(page).toHaveTitle('Next'),
      expect(page).toHaveURL(next),
      page.evaluate(url => void setTimeout(() => (location.href = url), 100), next),
    ]);
  },
};
