import { test, expect } from '@playwright/test';

test('named', () => {
  expect('a').toMatchSnapshot('home_page.txt');
  expect('b').toMatchSnapshot(['cart', 'sum_total.txt']);
});
test('Login - shows (café)', () => expect('c').toMatchSnapshot());
for (const word of ['first', 'second']) {
  test(`${'x'.repeat(90)} ${word} ${'y'.repeat(60)}`, () => expect(word).toMatchSnapshot());
}
