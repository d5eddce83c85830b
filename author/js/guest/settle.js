// Waiting for a page that fills itself in after it has loaded.

const QUIET_MS = 1200;
const PATIENCE_MS = 15_000;

/** Gives the longest pause after which the page went on growing. */
export async function settle() {
  await page.waitForLoadState('networkidle', { timeout: 3000 }).catch(error => {
    if (error.name !== 'TimeoutError') throw error;
  });
  let [size, since, longest] = [0, Date.now(), 0];
  for (const end = since + PATIENCE_MS; Date.now() < end && Date.now() - since < QUIET_MS; await sleep(100)) {
    const now = await page.evaluate(() => document.getElementsByTagName('*').length);
    if (now > size) [size, since, longest] = [now, Date.now(), Math.max(longest, Date.now() - since)];
  }
  return longest;
}
