// A new script: from an address, and the values of one record or a goal. The draft is kept for this tab.

/** `answers` are further examples. `task` is the work that the server is doing. @returns {any} */
const savedDraft = () => ({ url: '', goal: '', fields: [['', ''], ['', '']], answers: [], ...JSON.parse(sessionStorage.getItem('draft') ?? '{}') });

/** Too large to be stored with the draft. @type {any} */
let shownPicture;

/** @param {boolean} hasModel */
function showAuthor(hasModel) {
  const [draft, { signal }] = [savedDraft(), leaving];
  const url = h('input', { required: true, placeholder: 'https://example.com/products', value: draft.url });
  const goal = h('input', { placeholder: 'The name and price of each product', value: draft.goal });
  const onePage = checkbox('Only this page, if the list has more', Boolean(draft.isOnePage));
  const [examples, answers, picture, result] = [h('div.stack.close'), h('div.stack.close'), h('div.stack'), h('div.stack')];
  const statuses = { picture: h('span.row', { role: 'status' }), rows: h('span.row', { role: 'status' }) };
  /** @returns {HTMLInputElement[][]} */
  const inputs = () => [...examples.children].map(row => [...row.querySelectorAll('input')]);

  function store() {
    Object.assign(draft, { url: url.value, goal: goal.value, isOnePage: onePage.box.checked, fields: inputs().map(pair => pair.map(input => input.value)) });
    try {
      sessionStorage.setItem('draft', JSON.stringify(draft));
    } catch {
      sessionStorage.setItem('draft', JSON.stringify({ ...draft, made: undefined }));
    }
  }

  /** @param {string[]} pair */
  function addField([name, value]) {
    const [usualName, usualValue] = [['name', 'Blue Mug'], ['price', '12.50']][examples.children.length] ?? ['A name', 'Its value'];
    const remove = () => (row.remove(), changed(), more.focus());
    const row = h(
      'div.pair',
      h('input', { placeholder: usualName, 'aria-label': 'Field', value: name }),
      h('input', { placeholder: usualValue, 'aria-label': 'Value', value }),
      h('button', { type: 'button', 'aria-label': 'Remove this field', onclick: remove }, '×'),
    );
    examples.append(row);
    return [...row.querySelectorAll('input')];
  }

  /** The answers were about the record as it was. */
  function changed() {
    const wasFresh = draft.made && !draft.isOld;
    Object.assign(draft, { answers: [], question: undefined, isOld: true });
    store();
    drawAnswers();
    drawPicture();
    if (wasFresh) drawResult();
  }

  /** @param {string} value */
  function onPick(value) {
    const [name, input] = inputs().find(([, own]) => !own.value) ?? addField(['', '']);
    input.value = value;
    changed();
    name.focus({ preventScroll: true });
    fill(statuses.picture, dim(`Added “${value.slice(0, 60)}”. Type its name, or click the next value.`));
  }

  function drawAnswers() {
    const { question } = draft;
    /** @param {string} value */
    const answer = value => () => {
      draft.answers.push([...question.known, [question.field, value]]);
      return find();
    };
    const row = question?.known.map((/** @type {string[]} */ [, value]) => `“${value.slice(0, 60)}”`).join(', ');
    const asked = question?.choices.length > 1 ? `what is its ${question.field}?` : `is this its ${question?.field}? If not, take another record.`;
    const further = draft.answers.map((/** @type {string[][]} */ pairs, /** @type {number} */ at) =>
      h('div.row', h('span.dim.wrap', `Also: ${pairs.map(pair => pair.join(' = ')).join(', ')}`), action('Take back', () => (draft.answers.splice(at, 1), find()))),
    );
    answers.replaceChildren(
      ...nodesOf([
        further,
        question &&
          h(
            'div.notice.asking',
            { role: 'group', 'aria-label': 'A question', tabindex: -1 },
            h('p', `One record is not enough here. In row ${question.row}${row && ` (${row})`}, ${asked}`),
            h('div.row', question.choices.map((/** @type {string} */ value) => action(value.slice(0, 200) || 'It has none', answer(value)))),
          ),
      ]),
    );
  }

  /** Waits for the server's work, which goes on if this page is left. */
  async function follow() {
    const { id, kind, began } = draft.task;
    const [told, status] = [h('span.dim'), statuses[/** @type {'rows'} */ (kind)]];
    let isCancelled = false;
    const cancel = action('Cancel', () => ((isCancelled = true), ask(`dashboard/author/${id}`, undefined, { method: 'DELETE' })));
    status.replaceChildren(told, cancel);
    try {
      for (; !isCancelled && draft.task?.id === id; await new Promise(resume => setTimeout(resume, 300))) {
        const state = await ask(`dashboard/author/${id}`, undefined, { signal });
        told.textContent = `${state.progress}… ${Math.round((Date.now() - began) / 1000)} s`;
        if (state.progress || isCancelled) continue;
        if (state.error) throw new Error(state.error);
        if (state.picture) shownPicture = { url: draft.url, ...state.picture };
        else Object.assign(draft, { question: state.question, made: state.made ?? draft.made, isOld: !state.made });
        break;
      }
      status.replaceChildren();
    } catch (/** @type {any} */ error) {
      if (error.name === 'AbortError') return;
      draft.isOld ||= kind === 'rows';
      status.replaceChildren(h('span.bad.wrap', { role: 'alert' }, reasonOf(error)));
    }
    if (draft.task?.id === id) draft.task = undefined;
    store();
    draw();
    // The question itself takes the focus, so that a second Enter answers nothing.
    /** @type {HTMLElement | null} */
    const next = kind === 'picture' && shownPicture?.url === draft.url ? picture.querySelector('[tabindex="0"]') : answers.querySelector('.asking');
    if (next) next.focus({ preventScroll: kind === 'picture' });
    else if (document.activeElement === document.body) status.parentElement?.querySelector('button')?.focus({ preventScroll: true });
  }

  /** @param {'picture' | 'rows'} kind @param {object} asked */
  async function start(kind, asked) {
    if (!url.value.trim()) throw new Error('Fill in “The page” first.');
    if (draft.task) await ask(`dashboard/author/${draft.task.id}`, undefined, { method: 'DELETE' }).catch(() => {});
    const { id } = await ask('dashboard/author', { url: url.value.trim(), ...asked });
    draft.task = { id, kind, began: Date.now() };
    store();
    await follow();
  }

  function find() {
    const unnamed = inputs().filter(([name, value]) => !name.value.trim() && value.value.trim());
    unnamed.forEach(([name]) => (name.value = `field${inputs().findIndex(([own]) => own === name) + 1}`));
    const pairs = inputs().map(pair => pair.map(input => input.value.trim())).filter(([name]) => name);
    if (!pairs.length && !goal.value.trim()) throw new Error('Type a value of one record, or press “Show the page” and click one.');
    return start('rows', { goal: goal.value, isOnePage: onePage.box.checked, examples: pairs.length ? [pairs, ...draft.answers] : [] });
  }

  let drawnPicture = {};
  function drawPicture() {
    const wanted = shownPicture?.url === draft.url && shownPicture;
    if (drawnPicture !== wanted) picture.replaceChildren(...nodesOf([wanted && pictureView(wanted, onPick)]));
    drawnPicture = wanted;
  }

  function drawResult() {
    const isOld = draft.made && draft.isOld && h('p.notice', 'These rows are from an earlier try.');
    result.replaceChildren(...nodesOf([isOld, draft.made && previewOf(draft.made)]));
  }

  function draw() {
    drawAnswers();
    drawPicture();
    drawResult();
  }

  draft.fields.forEach(addField);
  const more = h('button', { type: 'button', onclick: () => addField(['', ''])[0].focus() }, 'Another field');
  const clear = h('button', { type: 'button', onclick: () => (sessionStorage.removeItem('draft'), route()) }, 'Start again');
  main.append(
    heading('New script', null, clear),
    h(
      'div.authoring',
      h(
        'form.card',
        { oninput: changed },
        field('The page', url),
        h('div.row', action('Show the page', () => start('picture', { isPicture: true })), statuses.picture),
        h('h2', 'One record, as the page shows it'),
        examples,
        h('div.row', more),
        hasModel && field('Or say what you want', goal),
        onePage.view,
        answers,
        h('div.row', action('Find the rows', async () => find(), '.primary'), statuses.rows),
      ),
      picture,
    ),
    result,
  );
  draw();
  if (draft.task) follow();
  if (!draft.url) url.focus();
}
