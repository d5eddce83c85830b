// The overview: what the process is doing now.

const KEPT_BEATS = 900;
const SHOWN_ACTORS = 60;
/** Their list is long, and changes slowly. */
const MONITORS_PAUSE_MS = 5000;
/** The gateway numbers its sessions and browsers from here. */
const FIRST_CONNECTION = 1e12;

/** @type {Beat[]} */
let beats = [];

/** @returns {Promise<any>} */
async function overview() {
  const latest = await ask(`dashboard/overview?after=${beats.at(-1)?.time ?? 0}`);
  beats = [...beats, ...latest.beats.filter((/** @type {Beat} */ beat) => beat.time > (beats.at(-1)?.time ?? 0))].slice(
    -KEPT_BEATS,
  );
  return latest;
}

/** @param {string} id */
const jobLink = id => h('a', { href: `#/jobs/${id}` }, `row ${id.split('-')[1] ?? id}`);

/** Sessions, with their guests and their tabs' leases. @param {any} engine */
function actorTree({ sessions, guests }) {
  /** @type {Map<number, any>} */
  const byId = new Map(guests.map((/** @type {any} */ guest) => [guest.id, guest]));
  const named = (/** @type {number} */ id) => (byId.has(id) ? jobLink(byId.get(id).job) : `guest ${id}`);
  /** @param {any} guest */
  const guestItem = ({ job, ageMs, calls: [call] }) =>
    h(
      'li.clip',
      'Guest for ',
      jobLink(job),
      ' ',
      dim(`${lasting(ageMs)} · ${call ? `waiting for ${call.awaits}` : 'running its script'}`),
    );
  /** @param {any} session */
  const sessionItem = ({ id, isolation, guests, tabs }) => {
    /** @param {any} tab */
    const tabItem = ({ id: tab, url, holder, waiters }) =>
      h(
        'li',
        h(
          'span.clip',
          h('a', { href: `#/live/${id}/${tab}` }, `Watch tab ${tab}`),
          holder ? [', leased to ', named(holder)] : ', free',
          ' ',
          dim(url),
        ),
        waiters.length > 0 &&
          h(
            'ul',
            waiters.map((/** @type {number} */ waiter) =>
              h('li', named(waiter), ' ', badge('waiting'), ' for ', holder ? named(holder) : 'the handover'),
            ),
          ),
      );
    return h(
      'li',
      h('b', id < FIRST_CONNECTION ? `Session ${id}` : 'A client’s connection'),
      ' ',
      id < FIRST_CONNECTION && dim(isolation),
      h('ul', guests.flatMap((/** @type {number} */ id) => byId.get(id) ?? []).map(guestItem), tabs.map(tabItem)),
    );
  };
  if (!sessions.length) return h('p.dim', 'No session is open.');
  return [
    h('ul.tree', sessions.slice(0, SHOWN_ACTORS).map(sessionItem)),
    sessions.length > SHOWN_ACTORS && dim(`and ${count(sessions.length - SHOWN_ACTORS)} more`),
  ];
}

function showOverview() {
  const [blocked, numbers, plots, recent, tree, machines] = [
    h('div.stack'),
    h('div'),
    h('div.columns'),
    h('div'),
    h('div'),
    h('div.stack'),
  ];
  const left = h('div.stack', card('Runs', h('a', { href: '#/runs' }, 'All runs'), recent), machines);
  main.append(
    blocked,
    numbers,
    plots,
    h('div.columns.wide-first', left, card('Sessions, guests and tabs', null, tree)),
  );
  /** @type {{ state: string }[]} */
  let monitors = [];
  let monitorsReadAt = -Infinity;
  poll(async () => {
    const [{ now, server }, runs] = await Promise.all([overview(), ask('dashboard/runs')]);
    if (server && performance.now() - monitorsReadAt > MONITORS_PAUSE_MS) {
      ({ monitors } = await ask('api/v1/monitors'));
      monitorsReadAt = performance.now();
    }
    const down = monitors.filter(({ state }) => state === 'down').length;
    const { engine, queued, oldestMs } = now;
    const [completed, failed] = /** @type {const} */ (['completed', 'failed']).map(
      field => mean(beats.slice(-10), field) ?? 0,
    );
    const own = engine.workers.reduce(
      (/** @type {number} */ sum, /** @type {any} */ worker) => sum + worker.running,
      engine.guests.length,
    );
    fill(blocked, server?.trouble && h('div.notice', `Jobs cannot run: ${server.trouble}`));
    fill(
      numbers,
      figures([
        ['Jobs a second', (completed + failed).toFixed(1), 'last 10 s'],
        ['Median job', lasting(percentile(beats.slice(-60), 0.5)), 'last minute'],
        ['Failing', completed + failed ? `${((100 * failed) / (completed + failed)).toFixed(1)}%` : '–', 'of jobs'],
        ['Running', count(Math.max(own, now.running))],
        ['Queued', count(queued), queued > 0 && `oldest ${lasting(oldestMs)}`],
        monitors.length > 0 && [
          'Monitors down',
          h(down ? 'a.bad' : 'a', { href: '#/monitors' }, count(down), ' ', h('small', `of ${count(monitors.length)} →`)),
        ],
      ]),
    );
    fill(plots, charts(beats));
    fill(recent, runsTable(runs.slice(0, 6)));
    fill(tree, actorTree(engine));
    const browsers = engine.browsers.map(
      (/** @type {any} */ { number, processId, contexts, uses, bytes, retiring }) => [
        [number < FIRST_CONNECTION ? `Browser ${number} ` : 'A client’s ', retiring && badge('waiting', 'retiring')],
        processId ?? '–',
        contexts,
        count(uses),
        bytes ? `${count(Math.round(bytes / 2 ** 20))} MiB` : '–',
      ],
    );
    const workers = engine.workers.map((/** @type {any} */ { name, version, running, slots, done, draining }) => [
      [name, ' ', draining && badge('waiting', 'draining')],
      meter(slots, [['running', running]]),
      `${running} of ${slots}`,
      count(done),
      dim(version),
    ]);
    fill(
      machines,
      workers.length > 0 && card('Workers', null, table(['Worker', 'Load', 'Running', 'Done', 'Version'], workers)),
      card(
        'Browsers',
        null,
        table(
          ['Browser', 'Process', 'Contexts', 'Served', 'Memory, less pages'],
          browsers,
          'None is running. One starts when a job needs a tab.',
        ),
      ),
    );
  });
}
