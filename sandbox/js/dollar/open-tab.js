// `$openTab`: a step script on a tab of its own.
import { syscall } from '../core/supervisor.js';
import { text } from './arguments.js';
import { compileStep } from './step-script.js';
import { Tab } from './tab.js';

const LOAD_MS = 60_000;
const QUIET_MS = 1000;
const BODY_MS = 60_000;

/** @type {(opener: Tab, url: unknown, body: unknown) => Promise<unknown>} */
export const $openTab = async (opener, url, body) => {
  const address = text('$openTab: url', url, 'an absolute URL');
  const source = text('$openTab: body', body, "a string of statements, such as 'return $extract(`h1`)'");
  const run = compileStep(source, '$openTab');
  // Opened blank, so that the tab is known, and can be closed, even if its page never loads.
  const { id } = await opener.send('tabs.open', { tabId: undefined, active: false });
  const tab = new Tab(id, opener.recorder);
  const disown = opener.adopt(tab);
  try {
    await tab.send('tabs.navigate', { url: address, timeoutMs: LOAD_MS });
    await tab.quiet(QUIET_MS);
    try {
      return await run(tab, { input: {}, stepResults: {}, lastResult: null }, BODY_MS);
    } finally {
      await tab.recorder?.record(new Tab(id), '__opentab__', 'subtab_pre_destroy');
    }
  } finally {
    disown();
    tab.revoke();
    // The page may have closed itself.
    await syscall('tabs.close', { tabId: id }).catch(() => {});
  }
};
