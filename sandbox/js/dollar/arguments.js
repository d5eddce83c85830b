// Checks of what a script passes, made before anything is sent. `name` is as in "$extract: attr".
import { knownOptions } from '../core/arguments.js';
import { fault } from '../core/supervisor.js';

/**
 * @param {string} name
 * @param {string} expected
 * @param {unknown} value
 */
export function badArgument(name, expected, value) {
  return fault('BAD_INPUT', `${name} must be ${expected}, not ${describe(value)}`);
}

/** @param {unknown} value */
function describe(value) {
  if (value instanceof Promise) return 'a promise (await it first)';
  if (Array.isArray(value)) return 'an array';
  if (typeof value === 'string') return `'${value.slice(0, 60)}'`;
  if (typeof value === 'function') return 'a function';
  return typeof value === 'object' && value !== null ? 'an object' : String(value);
}

/**
 * @param {string} name
 * @param {unknown} value
 */
export function text(name, value, expected = 'a CSS selector') {
  if (typeof value !== 'string' || !value.trim()) throw badArgument(name, expected, value);
  return value;
}

/**
 * @param {string} name
 * @param {unknown} value
 * @param {string} [expected]
 */
export function optionalText(name, value, expected) {
  return value ? text(name, value, expected) : undefined;
}

/**
 * @param {string} name
 * @param {unknown} value
 */
export function attribute(name, value) {
  return optionalText(name, value, "an attribute's name, or null for the text");
}

/**
 * Cells of an input file are text, so a number may be spelt as a string. Below zero is zero.
 * @template {number | undefined} T
 * @param {string} name
 * @param {unknown} value
 * @param {T} fallback
 * @returns {number | T}
 */
export function amount(name, value, fallback) {
  if (value === undefined || value === null || value === '') return fallback;
  const number = typeof value === 'string' ? Number(value) : value;
  if (typeof number !== 'number' || Number.isNaN(number)) throw badArgument(name, 'a number', value);
  return Math.min(Math.max(number, 0), 2 ** 31 - 1);
}

/**
 * @param {string} name
 * @param {unknown} value
 * @returns {Record<string, any>}
 */
function record(name, value) {
  if (value === undefined || value === null) return {};
  if (typeof value !== 'object' || Array.isArray(value)) throw badArgument(name, 'an object', value);
  return value;
}

/**
 * @param {string} caller
 * @param {unknown} fieldMap
 */
export function fields(caller, fieldMap) {
  const entries = Object.entries(record(`${caller}: fieldMap`, fieldMap));
  if (entries.length === 0) throw fault('BAD_INPUT', `${caller}: fieldMap is empty; pass, say, { title: 'h2' }`);
  return entries.map(([key, field]) => {
    const name = `${caller}: fieldMap.${key}`;
    const isRecord = typeof field === 'object' && field !== null && ('selector' in field || 'attr' in field);
    if (isRecord) knownOptions(name, field, ['selector', 'attr']);
    const selector = isRecord ? (field.selector ?? '') : field;
    if (typeof selector !== 'string') throw badArgument(name, 'a CSS selector or { selector, attr }', selector);
    return [key, selector.trim(), isRecord ? attribute(`${name}.attr`, field.attr) : undefined];
  });
}

/**
 * @param {string} caller
 * @param {string} selector
 */
export function noContainers(caller, selector) {
  const message = `${caller}: no containers matched ${selector}; $wait for them first, or pass { allowEmpty: true }`;
  return fault('ELEMENT_NOT_FOUND', message);
}
