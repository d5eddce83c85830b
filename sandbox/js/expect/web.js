// Matchers that wait for a locator or a page to agree. They reach the page through their subject alone.

import { renderAriaTree } from '../page/aria.js';
import { TIMEOUT, badInput, check, checkOptions } from '../page/arguments.js';
import { settings } from '../page/settings.js';
import { nearest } from '../page/target.js';
import { matchesTemplate, parseTemplate } from './aria-template.js';
import { equals } from './equality.js';
import { print } from './print.js';
import { retry } from './retry.js';

/** @typedef {import('../page/arguments.js').Options} Options */
/** @typedef {import('./values.js').Verdict} Verdict */
/** @typedef {{ isNot: boolean, timeout: number }} Mood */
/** @typedef {(this: Mood, subject: any, ...args: any[]) => Promise<Verdict>} WebMatcher */
/** @typedef {string | RegExp} Wanted */

/** @type {Record<string, import('../page/arguments.js').Kind>} */
const CASED = { ...TIMEOUT, ignoreCase: 'boolean' };

/** @param {string} text */
const squeeze = text =>
  text
    .replace(/[\u200b\u00ad]/g, '')
    .trim()
    .replace(/\s+/g, ' ');

/**
 * @param {Wanted} wanted
 * @param {{ ignoreCase?: boolean, part?: boolean, tidy?: boolean }} how
 * @returns {(text: string | null) => boolean}
 */
function textTest(wanted, { ignoreCase, part, tidy }) {
  if (check('expected', wanted, 'text') instanceof RegExp) {
    const { source, flags } = /** @type {RegExp} */ (wanted);
    const expression = new RegExp(
      source,
      ignoreCase === undefined ? flags : flags.replace('i', '') + (ignoreCase ? 'i' : ''),
    );
    return text => text !== null && text.search(expression) >= 0;
  }
  /** @param {string} text */
  const prepare = text => (ignoreCase ? (tidy ? squeeze(text) : text).toLowerCase() : tidy ? squeeze(text) : text);
  const prepared = prepare(/** @type {string} */ (wanted));
  return text => text !== null && (part ? prepare(text).includes(prepared) : prepare(text) === prepared);
}

/** @param {string} name @returns {[string, string]} The mark that the matcher's subject has, and Playwright's name for it. */
const subjectOf = name =>
  name === 'toBeOK' ? ['_isApiResponse', 'APIResponse'] : /^toHave(Title|URL)$/.test(name) ? ['_isPage', 'Page'] : ['_isLocator', 'Locator'];

/** @param {unknown} wanted @param {boolean} [part] @returns {Verdict['kind']} */
const kindOf = (wanted, part) => (wanted instanceof RegExp ? 'pattern' : part && typeof wanted === 'string' ? 'substring' : undefined);

/**
 * Waits until `test` of the locator's one element, or of `all`, agrees with the mood.
 * @param {Mood} mood
 * @param {any} locator
 * @param {Options | undefined} options
 * @param {object} how
 * @param {string} [how.read]
 * @param {string} [how.name]
 * @param {boolean} [how.all]
 * @param {(value: any) => boolean} how.test
 * @param {boolean} [how.ifMissing] The answer when nothing matches. Without one, that fails under `.not` too.
 * @param {() => string} how.expected
 * @param {Verdict['kind']} [how.kind]
 * @param {(value: any) => string} [how.show]
 * @returns {Promise<Verdict>}
 */
async function awaitLocator(
  { isNot, timeout },
  locator,
  options,
  { read, name, all, test, ifMissing, expected, kind, show = print },
) {
  /** @param {import('../page/target.js').Sample} sample */
  const valueOf = ({ count, values }) => (all ? (values ?? count) : values[0]);
  /** @param {unknown} value */
  const agrees = value => (value === undefined ? ifMissing : test(value)) === !isNot;
  const limit = options?.timeout ?? timeout;
  const { met, seen } = await locator._until(
    { read, name, all },
    (/** @type {any} */ sample) => agrees(valueOf(sample)),
    limit,
    options?.signal,
  );
  const isAbsent = all ? !(seen.count ?? seen.values.length) : valueOf(seen) === undefined;
  return {
    pass: met !== isNot,
    nearest: !met && isAbsent ? (await nearest(locator._target)).trim() : '',
    expected,
    kind,
    received: () => show(valueOf(seen)),
    isMissing: valueOf(seen) === undefined,
    timeout: limit,
  };
}

/**
 * A matcher for a state that the page reads as true or false.
 * @param {string} read
 * @param {[string, string]} names For true and for false.
 * @param {{ wanted?: boolean, option?: string, missingIsFalse?: boolean }} how
 * @returns {WebMatcher}
 */
const stateMatcher = (read, names, { wanted: usual = true, option, missingIsFalse }) =>
  function (locator, options) {
    const wanted = checkOptions(options, option ? { ...TIMEOUT, [option]: 'boolean' } : TIMEOUT)[option ?? ''] ?? usual;
    /** @param {boolean} value */
    const show = value => names[value ? 0 : 1];
    return awaitLocator(this, locator, options, {
      read,
      test: value => value === wanted,
      ifMissing: missingIsFalse && !wanted,
      expected: () => show(wanted),
      show,
    });
  };

/**
 * A matcher for one text.
 * @param {string} read
 * @param {{ name?: string, tidy?: boolean }} [how]
 * @returns {WebMatcher}
 */
const textMatcher = (read, { name, tidy } = {}) =>
  function (locator, wanted, options) {
    const test = textTest(wanted, { tidy, ignoreCase: checkOptions(options, CASED).ignoreCase });
    return awaitLocator(this, locator, options, { read, name, test, expected: () => print(wanted), kind: kindOf(wanted) });
  };

/** @param {((text: any) => boolean)[]} tests @returns {(texts: unknown[]) => boolean} */
const eachInTurn = tests => texts => texts.length === tests.length && tests.every((test, at) => test(texts[at]));

/** @param {((text: any) => boolean)[]} tests @returns {(texts: unknown[]) => boolean} */
const someInOrder = tests => texts =>
  texts.reduce((/** @type {number} */ found, text) => found + Number(!!tests[found]?.(text)), 0) === tests.length;

/** @param {boolean} part @returns {WebMatcher} */
const contentMatcher = part =>
  function (locator, wanted, options) {
    const { ignoreCase, useInnerText } = checkOptions(options, { ...CASED, useInnerText: 'boolean' });
    const all = Array.isArray(wanted);
    const tests = [wanted].flat().map(item => textTest(item, { ignoreCase, part, tidy: true }));
    const test = all ? (part ? someInOrder : eachInTurn)(tests) : tests[0];
    return awaitLocator(this, locator, options, {
      read: useInnerText ? 'innerText' : 'text',
      all,
      test,
      expected: () => (part && all ? 'to contain ' : '') + print(wanted),
      kind: kindOf(wanted, part),
    });
  };

/** @param {(wanted: any) => (classes: string) => boolean} testOf @returns {WebMatcher} */
const classMatcher = testOf =>
  function (locator, wanted, options) {
    const all = Array.isArray(wanted);
    const tests = [wanted]
      .flat()
      .map(testOf)
      .map(test => (/** @type {string | null} */ classes) => test(classes ?? ''));
    return awaitLocator(this, locator, checkOptions(options, TIMEOUT), {
      read: 'attribute',
      name: 'class',
      all,
      test: all ? eachInTurn(tests) : tests[0],
      expected: () => print(wanted),
    });
  };

/**
 * @param {Mood} mood
 * @param {any} page
 * @param {'title' | 'url'} what
 * @param {(text: string) => boolean} test
 * @param {unknown} wanted
 * @param {Options} [options]
 * @returns {Promise<Verdict>}
 */
async function awaitPage({ isNot, timeout }, page, what, test, wanted, options) {
  const limit = options?.timeout ?? timeout;
  const { met, seen } = await page._until(what, (/** @type {string} */ text) => test(text) !== isNot, limit);
  return {
    pass: met !== isNot,
    expected: () => print(wanted),
    received: () => print(seen),
    kind: kindOf(wanted),
    timeout: limit,
  };
}

/** @type {Record<string, WebMatcher>} */
const MATCHERS = {
  toBeAttached: stateMatcher('attached', ['attached', 'detached'], { option: 'attached', missingIsFalse: true }),
  toBeVisible: stateMatcher('visible', ['visible', 'hidden'], { option: 'visible', missingIsFalse: true }),
  toBeHidden: stateMatcher('visible', ['visible', 'hidden'], { wanted: false, missingIsFalse: true }),
  toBeEnabled: stateMatcher('enabled', ['enabled', 'disabled'], { option: 'enabled' }),
  toBeDisabled: stateMatcher('enabled', ['enabled', 'disabled'], { wanted: false }),
  toBeEditable: stateMatcher('editable', ['editable', 'read-only'], { option: 'editable' }),
  toBeEmpty: stateMatcher('empty', ['empty', 'not empty'], {}),
  toBeFocused: stateMatcher('focused', ['focused', 'inactive'], {}),
  toHaveText: contentMatcher(false),
  toContainText: contentMatcher(true),
  toHaveValue: textMatcher('value'),
  toHaveId: textMatcher('attribute', { name: 'id' }),
  toHaveRole: textMatcher('role'),
  toHaveAccessibleName: textMatcher('name', { tidy: true }),
  toHaveAccessibleDescription: textMatcher('description', { tidy: true }),
  toHaveAccessibleErrorMessage: textMatcher('errorMessage', { tidy: true }),
  toHaveClass: classMatcher(wanted => textTest(wanted, {})),
  toContainClass: classMatcher(wanted => {
    const names = squeeze(check('expected', wanted, 'string')).split(' ');
    return classes => names.every(name => classes.split(/\s+/).includes(name));
  }),

  toBeChecked(locator, options) {
    const { checked = true, indeterminate } = checkOptions(options, {
      ...TIMEOUT,
      checked: 'boolean',
      indeterminate: 'boolean',
    });
    if (indeterminate && options?.checked !== undefined) throw badInput('give options.checked or options.indeterminate, not both');
    const wanted = indeterminate ? 'mixed' : checked;
    /** @param {boolean | string} value */
    const show = value => (value === 'mixed' ? 'indeterminate' : value ? 'checked' : 'unchecked');
    const read = indeterminate ? 'checkedOrMixed' : 'checked';
    return awaitLocator(this, locator, options, { read, test: value => value === wanted, expected: () => show(wanted), show });
  },

  toBeInViewport(locator, options) {
    const { ratio = 0 } = checkOptions(options, { ...TIMEOUT, ratio: 'number' });
    /** @param {number} share */
    const test = share => share > 0 && share > ratio - 1e-9;
    return awaitLocator(this, locator, options, {
      read: 'viewportRatio',
      test,
      ifMissing: false,
      expected: () => 'in the viewport',
      show: share => `viewport ratio ${share}`,
    });
  },

  toHaveCount(locator, count, options) {
    check('count', count, 'integer');
    return awaitLocator(this, locator, checkOptions(options, TIMEOUT), {
      all: true,
      test: found => found === count,
      expected: () => print(count),
    });
  },

  toHaveAttribute(locator, name, wanted, options) {
    check('name', name, 'string');
    if (typeof wanted === 'string' || wanted instanceof RegExp)
      return textMatcher('attribute', { name }).call(this, locator, wanted, options);
    if (wanted !== undefined && options !== undefined) check('value', wanted, 'text');
    const given = checkOptions(wanted === undefined ? options : check('value', wanted, 'object'), TIMEOUT);
    return awaitLocator(this, locator, given, {
      read: 'attribute',
      name,
      test: value => value !== null,
      expected: () => `an attribute ${print(name)}`,
    });
  },

  toHaveCSS(locator, name, wanted, options) {
    return textMatcher('css', { name: check('name', name, 'string') }).call(this, locator, wanted, options);
  },

  toHaveValues(locator, wanted, options) {
    const test = eachInTurn(check('values', wanted, 'array').map((/** @type {Wanted} */ item) => textTest(item, {})));
    return awaitLocator(this, locator, checkOptions(options, TIMEOUT), {
      read: 'values',
      test,
      expected: () => print(wanted),
    });
  },

  // The page's own properties cannot be seen from the world where the other matchers wait, so this one polls.
  async toHaveJSProperty(locator, name, wanted, options) {
    const [path, timeout] = [
      check('name', name, 'string').split('.'),
      checkOptions(options, TIMEOUT).timeout ?? this.timeout,
    ];
    /** @type {unknown[]} */
    let values = [];
    const { met } = await retry(timeout, [20, 50, 100], async () => {
      values = await locator.evaluateAll(
        '(elements, path) => elements.map(element => path.reduce((value, key) => value?.[key], element))',
        path,
      );
      if (values.length > 1) await locator.isVisible();
      return values.length === 1 && equals(values[0], wanted) !== this.isNot;
    });
    return { pass: met !== this.isNot, expected: () => print(wanted), received: () => print(values[0]), isMissing: !values.length, timeout };
  },

  toMatchAriaSnapshot(subject, source, options) {
    const template = parseTemplate(check('expected', source, 'string'));
    if (settings.ariaChildren) template.properties.children ??= { text: settings.ariaChildren };
    return awaitLocator(this, subject?._isPage ? subject.locator('body') : subject, checkOptions(options, TIMEOUT), {
      read: 'ariaTree',
      test: tree => matchesTemplate(tree, template),
      expected: () => `\n${source.replace(/^\s*\n|\s+$/g, '')}`,
      show: tree => `\n${renderAriaTree(tree).slice(0, 8000)}`,
    });
  },

  toHaveTitle(page, wanted, options) {
    return awaitPage(
      this,
      page,
      'title',
      textTest(wanted, { tidy: true, ignoreCase: checkOptions(options, CASED).ignoreCase }),
      wanted,
      options,
    );
  },

  toHaveURL(page, given, options) {
    const { ignoreCase } = checkOptions(options, typeof given === 'function' ? TIMEOUT : CASED);
    const base = page.context()._baseURL;
    const wanted = typeof given === 'string' && URL.canParse(given, base) ? new URL(given, base).href : given;
    const test =
      typeof wanted === 'function'
        ? (/** @type {string} */ url) => !!wanted(new URL(url))
        : textTest(wanted, { ignoreCase });
    return awaitPage(this, page, 'url', test, wanted, options);
  },

  async toBeOK(response) {
    return {
      pass: response.ok(),
      expected: () => 'a status from 200 to 299',
      received: () => `${response.status()} from ${response.url()}`,
    };
  },
};

/** @type {Record<string, WebMatcher>} */
export const WEB_MATCHERS = Object.fromEntries(
  Object.entries(MATCHERS).map(([name, matcher]) => {
    const [mark, kind] = subjectOf(name);
    /** @type {WebMatcher} */
    const checked = function (subject, ...args) {
      if (subject?.[mark] || (subject?._isPage && name === 'toMatchAriaSnapshot')) return matcher.call(this, subject, ...args);
      throw badInput(`${name} can be only used with ${kind} object, was called with ${print(subject)}`);
    };
    return [name, Object.defineProperty(checked, 'length', { value: matcher.length })];
  }),
);
