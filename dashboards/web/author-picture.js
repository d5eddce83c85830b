// A picture of a page, on which each value is a button.

/** @param {any} picture @param {(value: string) => void} onPick */
function pictureView({ width, height, jpeg, boxes }, onPick) {
  /** @param {any} place @param {number} at */
  function button({ value, box: [x, y, wide, high] }, at) {
    const style = `left:${(100 * x) / width}%;top:${(100 * y) / height}%;width:${(100 * wide) / width}%;height:${(100 * high) / height}%`;
    return h('button', { type: 'button', style, title: value.slice(0, 200), tabindex: at ? -1 : 0, onclick: () => onPick(value) });
  }
  const buttons = boxes.map(button);
  /** Tab passes over all of them at once, and the arrows go from one to the next. @param {any} event */
  function onkeydown(event) {
    const by = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1, PageDown: 10, PageUp: -10 }[/** @type {string} */ (event.key)];
    const next = by && buttons[buttons.indexOf(event.target) + by];
    if (!next) return;
    event.preventDefault();
    [event.target.tabIndex, next.tabIndex] = [-1, 0];
    next.focus();
  }
  const image = h('img', { src: `data:image/jpeg;base64,${jpeg}`, alt: 'The page', width, height });
  const frame = h('div.picture', { style: `--width:${width}px` }, h('div', { role: 'group', 'aria-label': 'The values on the page', onkeydown }, image, buttons));
  // On a phone, a centred page would open on its empty margin.
  const margin = Math.min(...boxes.map((/** @type {any} */ { box: [x] }) => x));
  requestAnimationFrame(() => frame.scrollTo((frame.scrollWidth * margin) / width - 12, 0));
  return card(
    'Click the values of one record',
    dim('or use the arrow keys and Enter'),
    h('p.dim.if-narrow', 'Scroll the picture sideways to see the rest.'),
    frame,
  );
}
