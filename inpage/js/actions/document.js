// Operations on the document as a whole.

ops.setContent = async ({ html, until: state }, call) => {
  document.open();
  document.write(html);
  document.close();
  const isReady = () =>
    state === 'commit' ||
    document.readyState === 'complete' ||
    (state === 'domcontentloaded' && document.readyState !== 'loading');
  await until(call, () => isReady() || new NotYet(`to reach "${state}"`));
};

ops.scrollOffset = () => ({ x: scrollX, y: scrollY });

ops.extent = ({ fullPage }) => {
  const whole = fullPage ? document.scrollingElement : null;
  return {
    width: Math.max(innerWidth, whole?.scrollWidth ?? 0),
    height: Math.max(innerHeight, whole?.scrollHeight ?? 0),
  };
};

/**
 * Undoes `prepareScreenshot`.
 * @type {(() => void)[]}
 */
const afterScreenshot = [];

/** Gives whether there may be anything to undo. */
ops.prepareScreenshot = ({ style = '', hideCaret, stopAnimations }) => {
  if (hideCaret && focusedElement()?.matches(':read-write')) style += '\n* { caret-color: transparent !important }';
  if (!style && !stopAnimations) return false;
  const roots = /** @type {(Document | ShadowRoot)[]} */ (rootsOf(document));
  for (const root of style ? roots : []) {
    // An adopted sheet needs no leave from the page's CSP, and is no mutation.
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(style);
    root.adoptedStyleSheets.push(sheet);
    afterScreenshot.push(() => (root.adoptedStyleSheets = root.adoptedStyleSheets.filter(other => other !== sheet)));
  }
  for (const animation of stopAnimations ? roots.flatMap(root => root.getAnimations()) : []) {
    if (animation.playState !== 'running' || !animation.playbackRate) continue;
    if (Number.isFinite(animation.effect?.getComputedTiming().endTime)) {
      animation.finish();
    } else {
      animation.cancel();
      afterScreenshot.push(() => animation.play());
    }
  }
  return true;
};

ops.mask = (args, call) => {
  for (const element of freshly(() => findAll(args, call))) {
    const { left, top, width, height } = element.getBoundingClientRect();
    const cover = document.createElement('div');
    cover.style.cssText = `all: initial; position: absolute; z-index: 2147483647; left: ${left + scrollX}px;
      top: ${top + scrollY}px; width: ${width}px; height: ${height}px`;
    cover.style.background = args.color;
    document.documentElement.append(cover);
    afterScreenshot.push(() => cover.remove());
  }
};

ops.endScreenshot = () => {
  for (const undo of afterScreenshot.splice(0)) undo();
};
