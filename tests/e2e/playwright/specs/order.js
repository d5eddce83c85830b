import fs from 'node:fs';
import { expect, test } from '@playwright/test';

test('prepares', () => fs.writeFileSync('prepared.txt', 'yes'));
test('cleans', () => {
  expect(fs.readFileSync('prepared.txt', 'utf8')).toBe('used');
  fs.rmSync('prepared.txt');
});
test('breaks [fails]', () => expect(1).toBe(2));
test('waits [skipped]', () => {});
