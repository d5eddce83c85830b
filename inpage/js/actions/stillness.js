// Whether an element has stopped moving.

/** Two looks must be this far apart to see a step of an animation that a timer drives. */
const FRAME_MS = 15;

/** Whether the page has changed nothing by itself since the last check began. */
let isCalm = false;

function disturb() {
  isCalm = false;
  disturbances.disconnect();
}

// What a click's own handlers write is no animation, unless it is a style or a class.
const disturbances = new MutationObserver(records => {
  if (!guards.size || records.some(({ type }) => type === 'attributes')) disturb();
});

/** Gives whether the page was calm until now. Watching ends at the first change, so a busy page pays nothing. */
function watchForCalm() {
  const wasCalm = isCalm;
  isCalm = true;
  disturbances.observe(document, { subtree: true, childList: true, attributes: true, characterData: true });
  addEventListener('scroll', disturb, { capture: true, once: true });
  return wasCalm;
}

/**
 * A frame that is out of sight may draw nothing, so this gives up after a while.
 * @returns {Promise<void>}
 */
function nextFrame() {
  return new Promise(resolve => {
    const finish = () => {
      clearTimeout(timer);
      cancelAnimationFrame(request);
      resolve();
    };
    const [timer, request] = [setTimeout(finish, window === top ? 500 : 100), requestAnimationFrame(finish)];
  });
}

/**
 * Whether an element keeps its box for a whole frame; or, on a calm page, only until the next frame begins.
 * @param {Element} element
 * @param {boolean} scrolled
 */
async function holdsStill(element, scrolled) {
  const boxOf = () => JSON.stringify(element.getBoundingClientRect());
  const [before, began] = [boxOf(), performance.now()];
  const wasCalm = watchForCalm() && !scrolled && element.getRootNode() === document;
  for (let frames = 1; ; frames++) {
    await nextFrame();
    if (!element.isConnected || boxOf() !== before) return false;
    const running = document.getAnimations().filter(({ playState }) => playState === 'running');
    if (wasCalm && isCalm && !running.length) return true;
    // An animation holds its first position until it has been drawn once.
    if (frames < 10 && running.some(({ pending }) => pending)) continue;
    if (frames > 1 && performance.now() - began >= FRAME_MS) return true;
  }
}

/** @param {Element} element */
const moving = element =>
  new NotYet(`to be stable: ${preview(element)} ${element.isConnected ? 'is still moving' : 'was replaced'}`);

ops.stable = (args, call) =>
  withElement(args, call, ['visible'], async element => ((await holdsStill(element, true)) ? null : moving(element)));
