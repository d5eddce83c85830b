const clicks = () => page.evaluate('clicks');

const cases = {
  async a_timeout_says_what_the_element_lacked() {
    await show(`<style>@keyframes slide { to { margin-left: 900px } }</style><button id=hidden hidden>a</button>
      <button id=off disabled>b</button><p><button id=moving style="animation: slide 3s linear infinite">c</button></p>
      <input readonly><button id=far style="position: fixed; left: -500px">d</button><select><option>Small</select>
      <div style="position: relative"><button id=under>e</button><aside id=cover style="position: absolute; inset: 0"></aside></div>${CLICK_LOG}`);
    await Promise.all([
      refuses(page.click('#none', SOON), 'WAIT_TIMEOUT', /locator\('#none'\) to be attached/),
      refuses(page.click('#hidden', SOON), 'WAIT_TIMEOUT', /to be visible/),
      refuses(page.click('#off', SOON), 'WAIT_TIMEOUT', /to be enabled/),
      refuses(page.click('#moving', SOON), 'WAIT_TIMEOUT', /to be stable/),
      refuses(page.click('#far', SOON), 'WAIT_TIMEOUT', /outside of the viewport/),
      refuses(page.click('#under', SOON), 'WAIT_TIMEOUT', /<aside id="cover"> intercepts/),
      refuses(page.fill('input', 'x', SOON), 'WAIT_TIMEOUT', /to be editable/),
      refuses(page.selectOption('select', 'Huge', SOON), 'WAIT_TIMEOUT', /"Huge": it has "Small"/),
    ]);
    await page.click('#under', { force: true });
    expect(await clicks()).toEqual(['cover']);
  },

  async a_click_waits_for_a_scripted_animation_to_end() {
    await show(`<button onclick="window.at = left">a</button><script>var left = 0;
      function slide() { document.body.style.marginLeft = ++left + 'px'; if (left < 30) requestAnimationFrame(slide); }</script>`);
    await page.evaluate('slide()');
    await page.click('button');
    expect(await page.evaluate('at')).toBe(30);
  },

  async a_click_never_reaches_what_slips_in_front() {
    await show(`<button id=save onmouseover="trap.hidden = false; this.onmouseover = null">save</button>
      <button id=trap hidden style="position: fixed; inset: 0; width: 100%; height: 100%">delete</button>${CLICK_LOG}`);
    await refuses(page.click('#save', SOON), 'WAIT_TIMEOUT', /id="trap".* intercepts/);
    await page.evaluate('trap.hidden = true');
    await page.click('#save');
    expect(await clicks()).toEqual(['save']);
  },

  async a_cover_over_a_frame_is_named() {
    await show(`${frameWith('<button>in</button>', input.other)}<div id=veil style="position: fixed; inset: 0"></div>${CLICK_LOG}`);
    await refuses(page.frameLocator('iframe').locator('button').click({ timeout: 2000 }), 'WAIT_TIMEOUT', /id="veil"/);
    expect(await clicks()).toEqual([]);
  },

  async actions_on_a_busy_page_do_not_land_after_their_timeout() {
    await show(`<select><option>a<option>b</select><button id=b>b</button>${CLICK_LOG}`);
    await page.locator('select').waitFor();
    await page.evaluate(() => void setTimeout(() => { for (const end = Date.now() + 2500; Date.now() < end; ); }));
    await page.waitForTimeout(100);
    const brief = { timeout: 200 };
    await Promise.all([page.selectOption('select', 'b', brief), page.click('#b', brief)].map(call => refuses(call, 'WAIT_TIMEOUT', /busy/)));
    await page.evaluate(() => new Promise(resolve => setTimeout(resolve, 200)));
    expect([await page.inputValue('select'), await clicks()]).toEqual(['a', []]);
  },

  async clicks_carry_their_buttons_counts_and_modifiers() {
    await show(`<div style="margin: 2000px 0; width: 100px; height: 50px; border: 5px solid">x</div><script>var log = [];
      for (const type of ['click', 'dblclick', 'contextmenu']) addEventListener(type, e => log.push([type, e.detail, e.shiftKey, e.offsetX].join()))</script>`);
    const box = page.locator('div');
    await box.click({ trial: true });
    await box.click({ modifiers: ['Shift'], position: { x: 7, y: 3 }, delay: 10 });
    await box.dblclick();
    await box.click({ button: 'right' });
    await box.dispatchEvent('click', { detail: 9, clientX: 20 });
    expect(await page.evaluate('log')).toEqual([
      'click,1,true,7', 'click,1,false,50', 'click,2,false,50', 'dblclick,2,false,50', 'contextmenu,0,false,50', 'click,9,false,7',
    ]);
    await page.mouse.wheel(0, -5000);
    await page.waitForFunction('scrollY === 0');
    await box.scrollIntoViewIfNeeded();
    await expect(box).toBeInViewport({ ratio: 1 });
  },

  async a_click_waits_for_the_page_that_it_opens() {
    await show('<a href="/slow-list">list</a>');
    await page.click('a');
    expect([new URL(page.url()).pathname, await page.locator('li').count()]).toEqual(['/slow-list', 2]);
  },

  async keys_edit_text() {
    await show('<input value=end><textarea></textarea><div contenteditable>old</div><script>var keys = []; onkeydown = e => keys.push(e.code)</script>');
    await page.locator('input').pressSequentially('A+é ');
    expect([await page.inputValue('input'), await page.evaluate('keys')]).toEqual(['A+é end', ['KeyA', 'Equal', 'Space']]);
    for (const key of ['Tab', 'Shift+KeyB', 'Enter', 'Shift++', 'c']) await page.keyboard.press(key);
    await page.keyboard.down('Shift');
    await page.keyboard.press('ArrowLeft');
    await page.keyboard.up('Shift');
    await page.keyboard.insertText('🙂');
    expect(await page.inputValue('textarea')).toBe('B\n+🙂');
    await page.press('textarea', 'ControlOrMeta+A');
    await page.keyboard.press('Backspace');
    await page.fill('div', 'new');
    expect([await page.inputValue('textarea'), await page.innerText('div')]).toEqual(['', 'new']);
  },

  async the_clipboard_is_the_scripts_own() {
    await show(`<input id=a value=secret><input id=b><p tabindex=0 oncopy="event.clipboardData.setData('text/plain', 'custom'); event.preventDefault()">p</p>`);
    await page.press('#b', 'Control+V');
    await page.locator('#a').selectText();
    await page.keyboard.press('Control+X');
    await page.press('#b', 'Control+V');
    expect([await page.inputValue('#a'), await page.inputValue('#b')]).toEqual(['', 'secret']);
    await page.locator('p').selectText();
    await page.keyboard.press('Control+C');
    await page.press('#a', 'Shift+Insert');
    expect(await page.inputValue('#a')).toBe('custom');
  },

  async form_controls_take_values() {
    await show(`<input type=date><input type=number><select multiple><option value=1>a<option value=2>b<option value=3>c</select>
      <label>Tick <input type=checkbox id=tick></label><input type=checkbox id=stuck onclick="return false"><input type=radio checked>`);
    await page.fill('[type=date]', '2024-02-29');
    await refuses(page.fill('[type=date]', '29/02/2024'), 'BAD_INPUT', /Malformed value/);
    await refuses(page.fill('[type=number]', 'ten'), 'BAD_INPUT', /Give a number/);
    expect(await page.inputValue('[type=date]')).toBe('2024-02-29');
    expect(await page.selectOption('select', ['c', '1'])).toEqual(['1', '3']);
    expect(await page.selectOption('select', { index: 1 })).toEqual(['2']);
    expect(await page.selectOption('select', [])).toEqual([]);
    await page.getByText('Tick').check();
    await page.check('#tick');
    expect(await page.isChecked('#tick')).toBe(true);
    await refuses(page.check('#stuck'), 'SYS_FAILED', /did not change its state/);
    await refuses(page.uncheck('[type=radio]'), 'BAD_INPUT', /radio button/);
  },

  async text_for_an_inert_field_goes_nowhere_else() {
    await show('<input id=behind><dialog><input id=front></dialog><script>document.querySelector("dialog").showModal()</script>');
    await refuses(page.fill('#behind', 'secret', SOON), 'WAIT_TIMEOUT', /take the focus/);
    expect(await page.inputValue('#front')).toBe('');
  },

  async files_reach_inputs_and_choosers() {
    await show(`<input type=file multiple hidden onchange="window.files = this.files">
      <button onclick="Object.assign(document.createElement('input'), { type: 'file', onchange() { window.files = this.files } }).click()">Pick</button>`);
    const chosen = () => page.evaluate(() => Promise.all([...files].map(async file => [file.name, file.type, await file.text()])));
    await fs.writeFile('/scratch/rows.csv', 'a,é');
    await page.setInputFiles('input', '/scratch/rows.csv');
    expect(await chosen()).toEqual([['rows.csv', 'text/csv', 'a,é']]);
    const [chooser] = await Promise.all([page.waitForEvent('filechooser'), page.click('button')]);
    await chooser.setFiles({ name: 'b.txt', mimeType: 'text/plain', buffer: new TextEncoder().encode('b') });
    expect([chooser.isMultiple(), await chosen()]).toEqual([false, [['b.txt', 'text/plain', 'b']]]);
    await refuses(page.setInputFiles('input', '/scratch/none.csv'), 'ENOENT', /none\.csv/);
  },

  async dragging_works_for_html_drags_and_for_the_mouse() {
    await show(`<p id=card draggable=true ondragstart="event.dataTransfer.setData('text/plain', 'card')">card</p>
      <p id=knob onmousedown="window.held = true; return false">knob</p>
      <p id=bin ondragover="return false" ondrop="this.append(event.dataTransfer.getData('text/plain'))" onmouseup="window.held && this.append('knob')">bin:</p>`);
    await page.dragAndDrop('#card', '#bin');
    await page.locator('#knob').dragTo(page.locator('#bin'));
    await expect(page.locator('#bin')).toHaveText('bin:cardknob');
  },

  async pictures_and_pdfs_have_the_size_asked_for() {
    const sizeOf = png => [16, 20].map(at => new DataView(png.buffer, png.byteOffset).getUint32(at));
    await page.setViewportSize({ width: 400, height: 300 });
    await show('<body style="margin: 0; height: 3000px"><div style="position: absolute; top: 2000px; width: 70px; height: 30px">x</div>');
    expect([page.viewportSize(), await page.evaluate('innerWidth')]).toEqual([{ width: 400, height: 300 }, 400]);
    expect(sizeOf(await page.screenshot())).toEqual([400, 300]);
    expect(sizeOf(await page.screenshot({ fullPage: true }))).toEqual([400, 3000]);
    const box = page.locator('div');
    const plain = await box.screenshot({ path: '/artifacts/box.png' });
    expect([sizeOf(plain), (await fs.stat('/artifacts/box.png')).size]).toEqual([[70, 30], plain.length]);
    expect(await box.screenshot({ mask: [box] })).not.toEqual(plain);
    expect(await box.screenshot({ style: 'div { color: red }' })).not.toEqual(plain);
    expect(await box.screenshot()).toEqual(plain);
    expect([...(await page.screenshot({ type: 'jpeg' })).slice(0, 2)]).toEqual([0xff, 0xd8]);
    expect(new TextDecoder().decode(await page.pdf({ width: '2in', height: '3in' }))).toMatch(/^%PDF[^]*MediaBox \[0 0 144 216\]/);
  },
};
