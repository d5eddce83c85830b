import { test as base, expect, mergeTests } from '@playwright/test';

const log = [];
const flavoured = base.extend({ flavour: ['usual', { option: true }] });
const test = mergeTests(flavoured, base).extend({
  shared: [async ({ browserName }, use) => use(log.push(browserName)), { scope: 'worker' }],
  slow: [async ({ flavour }, use) => use(await new Promise(done => setTimeout(done, 1500, flavour))), { timeout: 30_000 }],
  broken: async ({ flavour }, use) => {
    await use(flavour);
    throw new Error('in teardown');
  },
});

test('makes a worker fixture', ({ shared }) => expect(shared).toBe(1));
test('has it still', ({ shared, flavour }) => expect([shared, flavour]).toEqual([1, 'configured']));
test('has a fixture whose teardown throws [fails]', ({ broken }) => expect(broken).toBeTruthy());
test.fail('is meant to fail', () => expect(1).toBe(2));
test.fail('was meant to fail [fails]', () => {});
test.fail('runs out of time instead [fails]', () => (test.setTimeout(50), new Promise(() => {})));
test.fixme('is put off [skipped]', () => {});
test('aborts [fails]', () => test.abort('misuse'));
test('leaves a rejection [fails]', () => (Promise.reject(new Error('stray')), new Promise(done => setTimeout(done, 50))));
test('is soft [fails]', () => expect.soft(1).toBe(2));

test.describe('an option', () => {
  test.use({ flavour: 'own' });
  test('is set', ({ flavour }) => expect(flavour).toBe('own'));
  test.describe(() => {
    test.use({ flavour: undefined });
    test('goes back to the config', ({ flavour }) => expect(flavour).toBe('configured'));
  });
});

test.describe('a short timeout', () => {
  test.describe.configure({ timeout: 1000 });
  test('does not count a fixture with its own', ({ slow }) => expect(slow).toBe('configured'));
});

test.describe('a condition', () => {
  test.skip(({ browserName }) => browserName === 'chromium');
  test.beforeAll(() => expect(1).toBe(2));
  test('comes before the hooks [skipped]', () => {});
});

test.describe('a hook that skips', () => {
  test.beforeAll(() => test.skip());
  test('first [skipped]', () => {});
  test('second [skipped]', () => {});
});

test.describe('a hook that fails', () => {
  test.beforeAll(() => expect(1).toBe(2));
  test('first [fails]', () => {});
  test('second [skipped]', () => {});
});

test.describe('a last hook that fails', () => {
  test.afterAll(() => expect(1).toBe(2));
  test('first', () => {});
  test('last [fails]', () => {});
});

test('says why in the usual words', async () => {
  expect(() => expect(1, 'note').toBe(2)).toThrow(/^note\n\n.*Object.is equality/);
  await expect(expect.poll(() => 1, { timeout: 50 }).toBe(2)).rejects.toThrow('Timeout 50ms exceeded while waiting on the predicate');
});
