// Runs in a service worker whose requests must be intercepted. The browser makes a navigation preload, and a static
// route's race, where nothing can hold them. Without them, the worker fetches the page itself.

(() => {
  const scope = /** @type {any} */ (globalThis);
  let isDone = false;

  function turnOff() {
    if (isDone) return;
    isDone = true;
    scope.NavigationPreloadManager.prototype.enable = async () => {};
    // It is refused while the worker is not active yet, and then nothing is enabled.
    scope.registration.navigationPreload.disable().catch(() => {});

    const { prototype } = scope.InstallEvent;
    const { addRoutes } = prototype;
    /** @param {{ source: unknown }} rule */
    const unraced = rule => (rule.source === 'race-network-and-fetch-handler' ? { ...rule, source: 'fetch-event' } : rule);
    /** @param {any} rules */
    prototype.addRoutes = function (rules) {
      return addRoutes.call(this, [rules].flat().map(unraced));
    };
  }

  if (scope.NavigationPreloadManager) return turnOff();
  // A worker that waits for its debugger has none of those interfaces yet.
  for (const event of ['install', 'activate']) scope.addEventListener(event, turnOff);
})();
