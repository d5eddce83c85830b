// The steps of a test's trace: each action and assertion, with the page as it left it.

/** @typedef {{ test: string, title: string, site: string | null, error: string | null, page: any }} Step */

/** @param {Step[]} steps @param {number} dropped @param {(file: string, line: number) => void} showSource */
function stepsView(steps, dropped, showSource) {
  const [shown, place] = [h('div.stack'), h('span.dim')];
  let [chosen, label] = [0, 'Picture'];
  /** @param {number} at */
  function choose(at) {
    chosen = Math.max(0, Math.min(at, steps.length - 1));
    const { site, error, page } = steps[chosen];
    const [body, views] = [h('div'), viewsOf(page, 'The page after this step')];
    const labels = views.map(([name]) => name);
    const choices = switcher(labels, Math.max(0, labels.indexOf(label)), view => {
      label = labels[view];
      body.replaceChildren(views[view][1]());
    });
    buttons.forEach((button, other) => button.setAttribute('aria-pressed', String(other === chosen)));
    fill(place, `${chosen + 1} of ${steps.length}`);
    const absent = !views.length && h('p.dim', 'The page gave no picture at this step.');
    fill(shown, h('div.row', choices, h('span.grow', clipped(page.url, '.dim'))), error && h('pre.notice', error), absent, body);
    const [, file, line] = /^(.*):(\d+)$/.exec(site ?? '') ?? [];
    if (file) showSource(file, +line);
  }
  /** @param {number} by */
  function move(by) {
    choose(chosen + by);
    buttons[chosen].scrollIntoView({ block: 'nearest' });
  }
  const buttons = steps.map(({ title, site, error }, at) =>
    h(error ? 'button.bad' : 'button', { onclick: () => choose(at) }, h('span.mono', title), ' ', dim(site ?? '')),
  );
  /** @param {KeyboardEvent} event */
  const onkeydown = event => {
    const by = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (!by) return;
    event.preventDefault();
    move(by);
    buttons[chosen].focus();
  };
  const list = h(
    'div.steps',
    { role: 'group', 'aria-label': 'Steps', onkeydown },
    dropped > 0 && h('p.dim', `The earliest ${several(dropped, 'step')} were not kept.`),
    steps.map(({ test }, at) => [test !== (steps[at - 1]?.test ?? '') && h('b', test), buttons[at]]),
  );
  choose(steps.length - 1);
  requestAnimationFrame(() => list.scrollTo(0, list.scrollHeight));
  const controls = h('div.row', place, h('button', { onclick: () => move(-1) }, 'Previous'), h('button', { onclick: () => move(1) }, 'Next'));
  return card('Steps', controls, h('div.stepper', list, shown));
}
