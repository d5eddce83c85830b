// The page's side of `clock`. It is sent as source text, and uses nothing from outside itself.

/** @typedef {{ time: number, at: number, isPaused: boolean, isFixed: boolean }} ClockState The page's `time` at the real time `at`. */
/** @typedef {{ due: number, interval?: number, run: () => void }} Timer */

/**
 * Puts timers and a clock that the script drives in the place of the page's, once, and gives their controls.
 * @param {string} store
 */
export function fakeClock(store) {
  const window = /** @type {any} */ (globalThis);
  const held = window[store] ?? Object.defineProperty(window, store, { value: { __proto__: null } })[store];
  if (held.clock) return held.clock;
  const real = Object.fromEntries(['setTimeout', 'clearTimeout', 'requestAnimationFrame'].map(name => [name, window[name].bind(window)]));
  const [RealDate, realTicks, FRAME_MS] = [Date, performance.now.bind(performance), 16];
  /** @type {Map<number, Timer>} */
  const timers = new Map();
  // Ids from here up are not those of timers that were set before.
  let lastId = 2 ** 30;
  let [ticks, syncedAt] = [realTicks(), realTicks()];
  /** The time at tick 0, and the time that stands still if one does. @type {[number, number | undefined]} */
  let [origin, fixed] = [RealDate.now() - ticks, undefined];
  let [isSet, isPaused, isDriven, wake] = [false, false, false, 0];

  function now() {
    const passed = realTicks() - syncedAt;
    syncedAt += passed;
    return (ticks += isPaused || isDriven ? 0 : passed);
  }
  const time = () => fixed ?? Math.floor(origin + now() + 1e-3);

  function first() {
    let found;
    for (const entry of timers) if (!found || entry[1].due < found[1].due) found = entry;
    return found;
  }

  /** @param {[number, Timer]} entry */
  function fire([id, timer]) {
    if (timer.interval) timer.due = Math.max(timer.due + timer.interval, ticks);
    else timers.delete(id);
    timer.run();
  }

  function plan() {
    real.clearTimeout(wake);
    const next = isPaused || isDriven ? undefined : first();
    if (!next) return;
    const whenDue = () => {
      try {
        if (next[1].due <= now()) fire(next);
      } finally {
        plan();
      }
    };
    wake = real.setTimeout(whenDue, Math.min(Math.ceil(next[1].due - now()), 2 ** 31 - 1));
  }

  /** @param {number} delay @param {() => void} run @param {number} [interval] */
  function add(delay, run, interval) {
    // One that sets itself again with no delay must not keep a driven clock from arriving.
    timers.set(++lastId, { due: now() + (delay || Number(isDriven)), interval, run });
    plan();
    return lastId;
  }

  /** @param {number} id */
  const remove = id => void (timers.delete(Number(id)) ? plan() : real.clearTimeout(id));

  /** @type {(repeats: boolean) => (callback: any, delay: unknown, ...args: unknown[]) => number} */
  const setter =
    repeats =>
    (callback, delay, ...args) => {
      const ms = Math.max(0, Number(delay) | 0);
      const run = () => (typeof callback === 'function' ? callback(...args) : (0, eval)(callback));
      return add(ms, run, repeats ? ms || 1 : undefined);
    };

  /** Fires each timer on the way, with a turn of the event loop after it. @param {number} target */
  async function runTo(target) {
    const [errors, channel] = [/** @type {unknown[]} */ ([]), new window.MessageChannel()];
    isDriven = true;
    plan();
    for (let next = first(); next && next[1].due <= target + 1e-3; next = first()) {
      ticks = Math.max(ticks, next[1].due);
      try {
        fire(next);
      } catch (error) {
        errors[0] ??= error;
      }
      await new Promise(resolve => ((channel.port1.onmessage = resolve), channel.port2.postMessage(0)));
    }
    now();
    [ticks, isDriven] = [Math.max(ticks, target), false];
    plan();
    if (errors.length) throw errors[0];
  }

  /** Each timer that is due by then fires once. @param {number} target */
  function jumpTo(target) {
    for (const timer of timers.values()) timer.due = Math.max(timer.due, target);
    return runTo(target);
  }

  Object.assign(window, {
    setTimeout: setter(false),
    setInterval: setter(true),
    requestAnimationFrame: (/** @type {Function} */ callback) => add(FRAME_MS - (now() % FRAME_MS), () => callback(now())),
    requestIdleCallback: (/** @type {Function} */ callback) => add(0, () => callback({ didTimeout: false, timeRemaining: () => 50 })),
    ...{ clearTimeout: remove, clearInterval: remove, cancelAnimationFrame: remove, cancelIdleCallback: remove },
    Date: new Proxy(RealDate, {
      construct: (type, args, made) => Reflect.construct(type, args.length ? args : [time()], made),
      apply: () => new RealDate(time()).toString(),
      get: (type, name) => (name === 'now' ? time : Reflect.get(type, name)),
    }),
  });
  performance.now = now;
  window.AbortSignal.timeout = (/** @type {number} */ ms) => {
    const controller = new window.AbortController();
    add(ms, () => controller.abort(new window.DOMException('signal timed out', 'TimeoutError')));
    return controller.signal;
  };
  const formats = window.Intl.DateTimeFormat.prototype;
  const [formatOf, { formatToParts }] = [Object.getOwnPropertyDescriptor(formats, 'format')?.get, formats];
  Object.defineProperty(formats, 'format', {
    get() {
      return (/** @type {unknown} */ date = time()) => formatOf?.call(this)(date);
    },
  });
  formats.formatToParts = function (/** @type {unknown} */ date = time()) {
    return formatToParts.call(this, date);
  };

  /** @param {ClockState} state */
  function set(state) {
    const passed = state.isPaused || state.isFixed ? 0 : RealDate.now() - state.at;
    [origin, fixed] = [state.time + passed - now(), state.isFixed ? state.time : undefined];
    [isSet, isPaused] = [true, state.isPaused];
    plan();
  }

  held.timers = real;
  return (held.clock = {
    set,
    /** @param {ClockState} before @param {ClockState} after @param {'run' | 'jump'} [how] @param {number} [ms] Without it, as far as `after`. */
    async change(before, after, how, ms) {
      if (!isSet) set(before);
      if (!how) return set(after);
      const target = now() + (ms ?? Math.max(0, after.time - origin - now()));
      isPaused = after.isPaused;
      await (how === 'run' ? runTo(target) : jumpTo(target));
      if (ms === undefined || after.isFixed) set(after);
    },
  });
}
