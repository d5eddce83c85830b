import { test as base, expect } from '@playwright/test';
import { Shop } from './shop';

const test = base.extend<{ shop: Shop }>({
  shop: async ({ page }, use) => {
    await page.goto('/');
    await use(new Shop(page));
  },
});

test('uses a fixture', ({ shop }) => test.step('reads', () => expect(shop.title()).toHaveText('Shop')));
test('asks without a page', async ({ request }) => expect(await request.get('/')).toBeOK());
test('sees only what it was given', () => expect(Object.keys(process.env)).toEqual(['GIVEN', 'TEST_WORKER_INDEX', 'TEST_PARALLEL_INDEX']));
test.fail('is expected to fail', () => expect(1).toBe(2));
test.fail('should have failed', () => {});
test.skip('is skipped', () => expect(1).toBe(2));
test('skips itself', () => test.skip(true, 'not today'));
test('goes on after a soft failure', () => expect.soft(1).toBe(2));
test('runs out of time', () => {
  test.setTimeout(50);
  return new Promise(() => {});
});

test.describe('narrow', () => {
  test.use({ viewport: { width: 400, height: 500 } });
  test('has its viewport', async ({ page }) => expect(await page.evaluate(() => innerWidth)).toBe(400));
});

test.describe.serial('in order', () => {
  const order: string[] = [];
  test.beforeAll(() => void order.push('beforeAll'));
  test.beforeEach(() => void order.push('beforeEach'));
  test.afterEach(() => void order.push('afterEach'));
  test('first', () => void order.push('first'));
  test('second', () => Promise.reject(new Error(order.join(', '))));
  test('third', () => {});
});
