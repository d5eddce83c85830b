// One job plants state on two sites, in their frames of a third and in a popup. The next looks for it.
const inEveryFrame = (tab, name) => Promise.all(tab.frames().map(frame => frame.evaluate(`${name}()`)));
const found = [];

for (const site of input.sites) {
  await page.goto(site);
  if (input.plants) await inEveryFrame(page, 'plant');
  else await sys.fetch({ url: `${site}/release` });
  found.push(...(await inEveryFrame(page, 'survey')));
}
if (input.plants) {
  await page.addInitScript('window.initScript = true');
  await page.route('**/routed', route => route.fulfill({ body: 'routed' }));
  await page.setExtraHTTPHeaders({ 'x-planted': 'yes' });
  await page.setViewportSize({ width: 500, height: 400 });
  await page.emulateMedia({ colorScheme: 'dark' });
  await page.reload();
  await inEveryFrame(page, 'plant');
  const [popup] = await Promise.all([page.waitForEvent('popup'), page.evaluate(() => void open('/?popup'))]);
  await popup.waitForLoadState();
  await inEveryFrame(popup, 'plant');
  await sys.tabs.open({ url: input.sites[0], keep: true });
}
const tab = await page.evaluate(async () => ({
  initScript: 'initScript' in window,
  route: (await (await fetch('/routed')).text()) === 'routed',
  header: (await (await fetch('/header')).text()) === 'yes',
  viewport: innerWidth !== 1280,
  media: matchMedia('(prefers-color-scheme: dark)').matches,
}));
tab.others = (await sys.tabs.list()).length > 1;
const { targetId } = (await sys.cdp({ action: 'targets' }))[0];
return { found, tab: Object.keys(tab).filter(key => tab[key]), targetId };
