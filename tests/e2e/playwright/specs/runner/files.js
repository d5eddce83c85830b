import fs from 'node:fs';
import { expect, test } from '@playwright/test';

const seen = [];

test('runs after its dependency, with what the global setup has set', () => {
  expect(process.env.FROM_SETUP).toContain('page,runner');
  fs.writeFileSync('prepared.txt', 'used', { flag: 'r+' });
});
test('leaves something in a variable', () => void seen.push('first'));
test('finds it there', () => expect(seen).toEqual(['first']));
test('ends the runtime [fails]', () => expect(seen).toEqual([]));
test('starts afresh', () => expect(seen).toEqual([]));

test('knows itself', { tag: '@own' }, async ({ browserName, viewport }, info) => {
  expect([browserName, viewport]).toEqual(['chromium', { width: 1280, height: 720 }]);
  expect(info).toMatchObject({ titlePath: ['runner/files.js', 'knows itself'], tags: ['@own'], retry: 0, repeatEachIndex: 0 });
  expect(info.parallelIndex).toBeLessThan(info.config.workers);
  expect(process.env.TEST_PARALLEL_INDEX).toBe(`${info.parallelIndex}`);
  expect(info.snapshotPath('a b.txt')).toBe(`${info.file}-snapshots/a-b-runner-linux.txt`);
  fs.writeFileSync(info.outputPath('log.txt'), 'text');
  await info.attach('log', { path: info.outputPath('log.txt') });
  expect(info.attachments).toMatchObject([{ name: 'log', contentType: 'text/plain' }]);
});

test.describe('with retries', () => {
  test.describe.configure({ retries: 1 });
  test('passes the second time [flaky]', () => expect(test.info().retry).toBe(1));
  test('has no baseline, and is not retried [fails]', () => expect('new').toMatchSnapshot());
  test.describe.serial('in series', () => {
    test('fails only when it is run again [flaky]', () => expect(test.info().retry).toBe(0));
    test('fails the first time [fails]', () => expect(test.info().retry).toBe(1));
    test('never gets its turn [skipped]', () => {});
  });
  test.describe('under a hook that fails once', () => {
    test.beforeAll(() => expect(test.info().retry).toBe(1));
    test('first [flaky]', () => {});
    test('second', () => {});
  });
});
