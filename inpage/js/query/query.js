// Runs a locator's steps. Each step turns the elements so far into the next ones.

/** @typedef {{ kind: string } & Record<string, any>} Step */
/**
 * A locator; it starts from `call.nodes[0]` if there is one.
 * @typedef {{ steps: Step[], strict?: boolean }} Query
 */

/**
 * Steps that search below each element so far.
 * @type {Record<string, (step: any, scope: Scope) => Element[]>}
 */
const SEARCHES = {
  css: ({ list, native }, scope) =>
    native && scope === document && rootsBelow(scope).length === 1 ? selectIn([scope], native) : selectCss(list, scope),

  xpath({ path }, scope) {
    const relative = scope instanceof Element && path.startsWith('/') ? `.${path}` : path;
    const found = document.evaluate(relative, scope, null, XPathResult.ORDERED_NODE_SNAPSHOT_TYPE);
    const nodes = Array.from({ length: found.snapshotLength }, (_, index) => found.snapshotItem(index));
    return nodes.filter(node => node instanceof Element);
  },

  text({ pattern, own }, scope) {
    const test = textTest(pattern);
    // What lacks the text altogether has no descendant with it.
    const mayHold = 'source' in pattern ? () => true : textTest({ text: pattern.text });
    const found = new Set();
    /** @param {Scope} at */
    const visit = at => {
      if (at instanceof Element) {
        if (holdsNoText(at) || !mayHold(textOf(at))) return;
        if (own ? ownTextsOf(at).some(test) : isSmallestWithText(at, test)) found.add(at);
      }
      childElementsOf(at).forEach(visit);
    };
    visit(scope);
    const roots = found.size > 1 ? rootsBelow(scope) : [];
    return roots.length > 1 ? [scope, ...selectIn(roots, '*')].filter(element => found.has(element)) : [...found];
  },

  label({ pattern }, scope) {
    const test = textTest(pattern);
    const labelled = '[aria-label],[aria-labelledby],button,input,meter,output,progress,select,textarea';
    return selectIn(rootsBelow(scope), labelled).filter(element => {
      const [references, label] = [referencedBy(element, 'aria-labelledby'), element.getAttribute('aria-label')];
      if (references.length) return references.map(textOf).some(test);
      return label?.trim() ? test(label) : labelsOf(element).map(textOf).some(test);
    });
  },

  attribute({ name, pattern }, scope) {
    const test = textTest(pattern, text => text);
    return selectIn(rootsBelow(scope), `[${CSS.escape(name)}]`).filter(element =>
      test(element.getAttribute(name) ?? ''),
    );
  },

  role({ role, name, description, includeHidden, states }, scope) {
    const [isName, isDescription] = [name && textTest(name), description && textTest(description)];
    return selectIn(rootsBelow(scope), candidatesFor(role)).filter(
      element =>
        roleOf(element) === role &&
        Object.entries(states).every(([state, value]) => ARIA_STATES[state](element) === value) &&
        (includeHidden || !isHiddenFromAria(element)) &&
        (!isName || isName(nameOf(element, includeHidden))) &&
        (!isDescription || isDescription(descriptionOf(element))),
    );
  },

  inside: ({ steps }, scope) => runSteps(steps, scope),
};

/**
 * Steps that work on the whole list.
 * @type {Record<string, (step: any, elements: Element[], start: Scope) => Element[]>}
 */
const REFINEMENTS = {
  nth: ({ index }, elements) => elements.slice(index, index + 1 || undefined),
  visible: ({ wanted }, elements) => elements.filter(element => isVisible(element) === wanted),
  has: ({ steps, wanted }, elements) => elements.filter(element => runSteps(steps, element).length > 0 === wanted),
  hasText({ pattern, wanted }, elements) {
    const test = textTest(pattern);
    return elements.filter(element => test(textOf(element)) === wanted);
  },
  and({ steps }, elements, start) {
    const these = new Set(elements);
    return runSteps(steps, start).filter(element => these.has(element));
  },
  or: ({ steps }, elements, start) => inDocumentOrder([...elements, ...runSteps(steps, start)]),
};

/**
 * @param {Step[]} steps
 * @param {Scope} start
 * @returns {Element[]}
 */
function runSteps(steps, start) {
  let elements = /** @type {Element[]} */ ([start]);
  for (const step of steps) {
    const search = SEARCHES[step.kind];
    elements = search
      ? [...new Set(elements.flatMap(scope => search(step, scope)))]
      : REFINEMENTS[step.kind](step, elements, start);
  }
  // A handle may stand for a shadow root or a text.
  return elements.filter(element => element instanceof Element || (!steps.length && element !== /** @type {Node} */ (document)));
}

/** @param {Step[]} steps */
function checkSteps(steps) {
  for (const step of steps) {
    if (step.steps) checkSteps(step.steps);
    if (step.list) checkCss(step.list);
    if (step.kind === 'xpath' && !isValidXPath(step.path)) {
      throw fault(
        'BAD_INPUT',
        `The string '${step.path}' is not a valid XPath expression.\nthe selector "${step.path}" is not an XPath that selects elements; check its brackets and quotes`,
      );
    }
  }
}

/** @param {Query} query @param {LibraryCall} call */
function findAll({ steps }, call) {
  checkSteps(steps);
  return runSteps(steps, /** @type {Element | undefined} */ (call.nodes[0]) ?? document);
}

/**
 * @param {Query} query
 * @param {LibraryCall} call
 * @returns {Element | undefined}
 */
function findOne(query, call) {
  const elements = findAll(query, call);
  if (query.strict && elements.length > 1) {
    const listed = elements.slice(0, 10).map((element, index) => `\n  ${index + 1}) ${preview(element)}`);
    throw fault(
      'STRICT_MODE_VIOLATION',
      `${elements.length} elements:${listed.join('')}${elements[10] ? '\n  …' : ''}`,
    );
  }
  return elements[0];
}
