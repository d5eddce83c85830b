import { defineConfig } from '@playwright/test';

const baseURL = `http://127.0.0.1:${process.env.PORT}`;

export default defineConfig({
  testDir: './specs',
  workers: 2,
  timeout: 60_000,
  expect: { timeout: 15_000 },
  reporter: [['json', { outputFile: process.env.REPORT }]],
  globalSetup: './global-setup.js',
  webServer: { command: 'node site.mjs', url: baseURL },
  use: { baseURL, launchOptions: { executablePath: process.env.CHROMIUM }, flavour: 'configured' },
  projects: [
    { name: 'page', testMatch: 'page/*.js' },
    { name: 'runner', testMatch: 'runner/*.js', dependencies: ['prepare'] },
    { name: 'prepare', testMatch: 'order.js', grep: /prepares/, teardown: 'clean' },
    { name: 'clean', testMatch: 'order.js', grep: /cleans/ },
    { name: 'broken', testMatch: 'order.js', grep: /breaks/ },
    { name: 'blocked', testMatch: 'order.js', grep: /waits/, dependencies: ['broken'] },
  ],
});
