const errors = [];
page.on('pageerror', error => errors.push(error.message));
page.on('dialog', dialog => dialog.accept());
page.setDefaultTimeout(30_000);
const eventually = expect.configure({ timeout: 30_000 });
const signIn = () => page.goto(`${input.url}/#key=${encodeURIComponent(input.key)}`);
const link = name => page.getByRole('link', { name, exact: typeof name === 'string' });
const button = name => page.getByRole('button', { name, exact: true });
const section = name => page.locator('section', { has: page.getByRole('heading', { name, exact: true }) });
const figure = name => page.locator('.figures .card', { has: page.getByText(name, { exact: true }) }).locator('dd');
const api = async (path, body) => {
  const headers = { authorization: `Bearer ${input.key}` };
  return (await fetch(`${input.url}/api/v1${path}`, { headers, ...(body && { method: 'POST', body: JSON.stringify(body) }) })).json();
};
const batch = async body => {
  const { runId } = await api('/runs', body);
  await api(`/runs/${runId}/wait`);
  return runId;
};
const open = path => page.evaluate(hash => void (location.hash = hash), path);

/** Nothing lies beside the screen of a phone, and the heading has room for words. */
async function expectToFit() {
  await page.setViewportSize({ width: 390, height: 700 });
  const beside = () => [document.documentElement, ...document.querySelectorAll('.scroll')].filter(box => box.scrollWidth > box.clientWidth).length;
  expect(await page.evaluate(beside)).toBe(0);
  const { width, height } = await page.locator('h1').boundingBox();
  expect(width).toBeGreaterThan(height);
  await page.setViewportSize({ width: 1280, height: 720 });
}
