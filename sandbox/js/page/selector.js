// Turns selectors and `getBy…` arguments into the steps that the page runs.

import { badInput, check, checkOptions, unsupported } from './arguments.js';
import { parseCss, regExpPattern } from './css.js';

/** @typedef {{ kind: string } & Record<string, any>} Step */
/** @typedef {import('./arguments.js').Options} Options */

const DEEPEST = 200;
const QUOTED = String.raw`"(?:\\[^]|[^"\\])*"|'(?:\\[^]|[^'\\])*'`;
const IS_QUOTED = new RegExp(`^(?:${QUOTED})$`);
/** In unquoted text, a quote is only a character. */
const PART = new RegExp(String.raw`\s*text\s*=\s*[^"'\s](?:(?!>>)[^])*|(?:\\[^]|${QUOTED}|(?!>>)[^])*`, 'y');
const ROLE_OPTION = new RegExp(
  String.raw`\s*\[\s*([\w-]+)\s*(?:([*^$~|]?)=\s*(${QUOTED}|/(?:\\.|[^/\\])+/\w*|[^\]\s]+)\s*([is])?\s*)?\]`,
  'y',
);

/** What goes around the text of `[name*=…]` and its like. @type {Record<string, string[]>} */
const NAME_OPERATORS = { '*': ['', ''], '^': ['^', ''], $: ['', '$'], '~': ['(?:^| )', '(?: |$)'], '|': ['^', '(?:-|$)'] };

/** @param {string} quoted */
const unquote = quoted => quoted.slice(1, -1).replace(/\\([^])/g, '$1');

/** @param {string | RegExp} text @param {boolean} [exact] */
export const patternOf = (text, exact) =>
  typeof text === 'string' ? { text, exact } : { source: text.source, flags: text.flags };

/** @type {Record<string, import('./arguments.js').Kind>} */
const ROLE_OPTIONS = {
  checked: [true, false, 'mixed'],
  description: 'text',
  disabled: 'boolean',
  exact: 'boolean',
  expanded: 'boolean',
  includeHidden: 'boolean',
  level: 'count',
  name: 'text',
  pressed: [true, false, 'mixed'],
  selected: 'boolean',
};

/**
 * @param {string} role
 * @param {Options} [options]
 * @returns {Step}
 */
export function roleStep(role, options) {
  const { name, description, exact, includeHidden, ...states } = checkOptions(options, ROLE_OPTIONS);
  const [namePattern, descriptionPattern] = [name, description].map(text =>
    text === undefined ? text : patternOf(text, exact),
  );
  return {
    kind: 'role',
    role: check('role', role, 'string').toLowerCase(),
    name: namePattern,
    description: descriptionPattern,
    includeHidden,
    states,
  };
}

/** @param {string} body */
function parseRole(body) {
  const [role] = /^[\w-]*/.exec(body) ?? [''];
  /** @type {Options} */
  const options = {};
  for (ROLE_OPTION.lastIndex = role.length; !role || ROLE_OPTION.lastIndex < body.length;) {
    const found = role && ROLE_OPTION.exec(body);
    if (!found) throw badInput(`the selector "role=${body}" is malformed; write it as role=button[name="Save"]`);
    const [, key, operator, value = 'true', flag] = found;
    const expression = /^\/(.+)\/(\w*)$/.exec(value);
    if (key === 'name') options.exact = flag !== 'i';
    if (operator) {
      if (key !== 'name' || expression) throw badInput(`"${key}" does not support "${operator}=" matcher`);
      const [before, after] = NAME_OPERATORS[operator];
      options.name = new RegExp(before + (IS_QUOTED.test(value) ? unquote(value) : value).replace(/[^\w\s]/g, '\\$&') + after, flag === 'i' ? 'i' : '');
      continue;
    }
    options[key === 'include-hidden' ? 'includeHidden' : key] = expression
      ? new RegExp(expression[1], expression[2])
      : IS_QUOTED.test(value)
        ? unquote(value)
        : key !== 'name' && /^(true|false|\d+)$/.test(value)
          ? JSON.parse(value)
          : value;
  }
  return roleStep(role, options);
}

/** @param {string} body @returns {Step} */
function parseText(body) {
  const expression = /^\/(.+)\/([a-z]*)$/s.exec(body);
  if (expression) return { kind: 'text', pattern: regExpPattern(expression[1], expression[2]) };
  if (!IS_QUOTED.test(body)) return { kind: 'text', pattern: { text: body } };
  return { kind: 'text', pattern: { text: unquote(body), exact: true }, own: true };
}

/** @param {string} part @returns {Step} */
function parsePart(part) {
  const [, engine, body] = /^([\w:*-]+)\s*=\s*([^]*)$/.exec(part) ?? [];
  switch (engine) {
    case undefined:
      if (IS_QUOTED.test(part)) return parseText(part);
      return /^(\(*\/\/|\.\.)/.test(part) ? { kind: 'xpath', path: part } : parseCss(part);
    case 'css':
      return parseCss(body);
    case 'xpath':
      return { kind: 'xpath', path: body };
    case 'text':
      return parseText(body);
    case 'role':
      return parseRole(body);
    case 'nth':
      return { kind: 'nth', index: check('nth= in a selector', /^-?\d+$/.test(body) ? Number(body) : body, 'integer') };
    case 'visible':
      return { kind: 'visible', wanted: check('visible= in a selector', body, ['true', 'false']) === 'true' };
    case 'id':
    case 'data-testid':
    case 'data-test-id':
    case 'data-test':
      return {
        kind: 'attribute',
        name: engine,
        pattern: { text: IS_QUOTED.test(body) ? unquote(body) : body, exact: true },
      };
    default:
      throw unsupported(
        `Unknown engine "${engine}" while parsing selector ${part}\nthe selector engine "${engine}"`,
        'use css, xpath, text, role, id, data-testid, nth or visible',
      );
  }
}

/** @param {string} selector @returns {Step[]} */
export function parseSelector(selector) {
  check('selector', selector, 'string');
  let depth = 0;
  for (const [bracket] of selector.matchAll(/[()[\]]/g)) {
    depth += '(['.includes(bracket) ? 1 : -1;
    if (depth > DEEPEST) throw badInput(`the selector has brackets more than ${DEEPEST} deep; split it into several locators`);
  }
  if (!selector.includes('>>') && selector[0] !== '*') return [parsePart(selector.trim())];
  const steps = [];
  let captured;
  for (let at = 0; at <= selector.length;) {
    PART.lastIndex = at;
    const [part] = PART.exec(selector) ?? [''];
    const isCapture = /^\s*\*[\w-]+\s*=/.test(part);
    if (isCapture && captured) throw badInput('Only one of the selectors can capture using * modifier');
    steps.push(parsePart(part.trim().slice(Number(isCapture))));
    if (isCapture) captured = steps.length;
    at += part.length + '>>'.length;
  }
  // The captured elements are those in which the rest is found.
  return captured && captured < steps.length ? [...steps.slice(0, captured), { kind: 'has', steps: steps.slice(captured), wanted: true }] : steps;
}

/**
 * An argument as the script wrote it, for messages.
 * @param {any} value
 * @returns {string}
 */
export function written(value) {
  if (typeof value === 'string') return `'${value.replace(/['\\]/g, '\\$&').replaceAll('\n', '\\n')}'`;
  if (value?.constructor !== Object) return String(value);
  const fields = Object.entries(value).filter(([, field]) => field !== undefined);
  return `{ ${fields.map(([name, field]) => `${name}: ${written(field)}`).join(', ')} }`;
}
