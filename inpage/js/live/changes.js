// Waiting for a page to change.

const CHANGE_EVENTS = ['input', 'change', 'focusin', 'load', 'transitionend', 'animationend', 'hashchange'];

/**
 * Resolves after the next change, but not before `restMs`, so that a busy page keeps most of its time.
 * @param {number} restMs
 * @param {number} longestMs
 * @param {AbortSignal} signal
 * @returns {Promise<void>}
 */
function nextChange(restMs, longestMs, signal) {
  return new Promise(resolve => {
    const listening = new AbortController();
    const finish = () => {
      clearTimeout(timer);
      observer.disconnect();
      listening.abort();
      resolve();
    };
    let timer = setTimeout(finish, longestMs);
    let changed = false;
    const onChange = () => {
      if (changed) return;
      changed = true;
      observer.disconnect();
      clearTimeout(timer);
      timer = setTimeout(finish, Math.min(restMs, longestMs));
    };
    const observer = new MutationObserver(onChange);
    observer.observe(document, { subtree: true, childList: true, attributes: true, characterData: true });
    for (const type of CHANGE_EVENTS) addEventListener(type, onChange, { capture: true, signal: listening.signal });
    signal.addEventListener('abort', finish, { signal: listening.signal });
  });
}
