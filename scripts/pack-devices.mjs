// Writes sandbox/js/test/device-table.js from the installed Playwright: node scripts/pack-devices.mjs
import { writeFileSync } from 'node:fs';
import { devices } from '@playwright/test';

const agents = [...new Set(Object.values(devices).map(device => device.userAgent))];
const rows = Object.entries(devices).map(([name, device]) => {
  const { viewport, screen, deviceScaleFactor, isMobile, hasTouch, defaultBrowserType, userAgent } = device;
  const sizes = [viewport, screen ?? viewport].flatMap(({ width, height }) => [width, height]);
  return [name, defaultBrowserType, agents.indexOf(userAgent), deviceScaleFactor, +isMobile, +hasTouch, ...sizes];
});
const lines = list => list.map(item => `  ${JSON.stringify(item)},\n`).join('');
writeFileSync(
  new URL('../sandbox/js/test/device-table.js', import.meta.url),
  `// Written by scripts/pack-devices.mjs. The figures are those of Playwright's device list (Microsoft, Apache-2.0).

export const USER_AGENTS = [\n${lines(agents)}];

/**
 * Its name, browser, user agent, scale, whether it is mobile and has touch, and the sizes of its viewport and screen.
 * @type {[string, string, ...number[]][]}
 */
export const DEVICES = [\n${lines(rows)}];\n`,
);
