// CSS through open shadow roots, with the pseudo-classes that only locators have. The guest has parsed it.

/** @typedef {{ name: string, list?: Complex[], pattern?: TextPattern, number?: number }} Pseudo */
/**
 * `combinator` joins it to the compound before.
 * @typedef {{ combinator: string, css: string, pseudos: Pseudo[] }} Compound
 */
/** @typedef {Compound[]} Complex */

/** @param {Compound} compound @returns {boolean} */
const namesScope = compound =>
  compound.pseudos.some(({ name, list }) => name === 'scope' || (name === 'is' && list?.some(c => c.some(namesScope))));

/**
 * @param {Complex[]} list
 * @param {Scope} scope
 * @returns {Element[]}
 */
function selectCss(list, scope) {
  const found = list.map(complex => {
    // Only a selector that names its scope may look at it, or beside it.
    const within = complex.some(namesScope) && scope instanceof Element ? (parentOf(scope) ?? document) : scope;
    const last = complex[complex.length - 1];
    if (complex.length === 1 && !last.pseudos.length) return selectIn(rootsBelow(scope), last.css);
    const staysInside = complex[0].pseudos[0]?.name === 'scope' && /^[ >]$/.test(complex[1]?.combinator);
    const candidates =
      last.pseudos[0]?.name === 'scope' && scope instanceof Element
        ? [scope]
        : selectIn(rootsBelow(staysInside ? scope : within), last.css);
    const matches = candidates.filter(complexTest(complex, scope, within));
    const layout = last.pseudos.find(({ name }) => name in GAPS);
    if (!layout) return matches;
    const distances = new Map(matches.map(element => [element, distanceOf(element, layout, scope)]));
    return matches.sort((a, b) => Number(distances.get(a)) - Number(distances.get(b)));
  });
  return found.length === 1 ? found[0] : inDocumentOrder(found.flat());
}

/** @type {(scope: Scope) => ParentNode[]} */
const rootsBelow = perLook(scope => rootsOf(scope));

/**
 * @param {Complex} complex
 * @param {Scope} scope
 * @param {Scope} within
 * @returns {(element: Element) => boolean}
 */
function complexTest(complex, scope, within) {
  const known = complex.map(() => new Map());
  /**
   * @param {Element} element
   * @param {number} index
   * @returns {boolean}
   */
  const matchesAt = (element, index) => {
    let answer = known[index].get(element);
    if (answer === undefined) {
      const { css, pseudos } = complex[index];
      answer = element.matches(css) && pseudos.every(pseudo => matchesPseudo(element, pseudo, scope));
      known[index].set(element, (answer &&= index === 0 || follows(element, index)));
    }
    return answer;
  };
  /** @param {Element} element @param {number} index */
  const follows = (element, index) => {
    const { combinator } = complex[index];
    /** @param {Element} from */
    const step = from => ('+~'.includes(combinator) ? from.previousElementSibling : parentOf(from));
    for (let other = step(element); other && other !== within; other = step(other)) {
      if (matchesAt(other, index - 1)) return true;
      if ('+>'.includes(combinator)) break;
    }
    return false;
  };
  return element => matchesAt(element, complex.length - 1);
}

/** @type {(list: Complex[]) => (scope: Scope) => Element[]} */
const selectOnce = perLook(list => perLook(scope => selectCss(list, scope)));

/** @type {(pattern: TextPattern) => (text: string) => boolean} */
const compiledTest = perLook(pattern => textTest(pattern));

/**
 * @param {Element} element
 * @param {Pseudo} pseudo
 * @param {Scope} scope
 * @returns {boolean}
 */
function matchesPseudo(element, pseudo, scope) {
  const { name, list = [], number = 0 } = pseudo;
  const pattern = /** @type {TextPattern} */ (pseudo.pattern);
  switch (name) {
    case 'scope':
      return element === (scope instanceof Element ? scope : document.documentElement);
    case 'visible':
      return isVisible(element);
    case 'is':
    case 'not':
      return list.some(complex => complexTest(complex, scope, document)(element)) === (name === 'is');
    case 'has':
      return selectCss(list, element).length > 0;
    case 'light':
      return element.getRootNode() === scope.getRootNode() && selectOnce(list)(scope).includes(element);
    case 'has-text':
      return !holdsNoText(element) && compiledTest(pattern)(textOf(element));
    case 'text':
      return isSmallestWithText(element, compiledTest(pattern));
    case 'text-is':
      return !holdsNoText(element) && ownTextsOf(element).some(compiledTest(pattern));
    case 'nth-match':
      return selectOnce(list)(scope)[number - 1] === element;
    default:
      return distanceOf(element, pseudo, scope) < Infinity;
  }
}

/** @param {Element} element @param {(text: string) => boolean} test */
function isSmallestWithText(element, test) {
  /** @param {Element} candidate */
  const matches = candidate => !holdsNoText(candidate) && test(textOf(candidate));
  return matches(element) && !childElementsOf(element).some(matches);
}

/**
 * The gap from an anchor to a box on the named side of it.
 * @type {Record<string, (box: DOMRect, anchor: DOMRect) => number>}
 */
const GAPS = {
  'right-of': (box, anchor) => box.left - anchor.right,
  'left-of': (box, anchor) => anchor.left - box.right,
  above: (box, anchor) => anchor.top - box.bottom,
  below: (box, anchor) => box.top - anchor.bottom,
  near: (box, anchor) =>
    Math.max(0, box.left - anchor.right, anchor.left - box.right) +
    Math.max(0, box.top - anchor.bottom, anchor.top - box.bottom),
};

/**
 * How far an element is from the nearest anchor of a layout pseudo-class.
 * @param {Element} element
 * @param {Pseudo} pseudo
 * @param {Scope} scope
 */
function distanceOf(element, { name, list = [], number = name === 'near' ? 50 : Infinity }, scope) {
  const box = rectOf(element);
  let nearest = Infinity;
  for (const other of selectOnce(list)(scope)) {
    const anchor = rectOf(other);
    const gap = GAPS[name](box, anchor);
    if (other === element || gap < 0 || gap > number) continue;
    const skew = name.endsWith('-of')
      ? Math.max(0, anchor.bottom - box.bottom) + Math.max(0, box.top - anchor.top)
      : Math.max(0, box.left - anchor.left) + Math.max(0, anchor.right - box.right);
    nearest = Math.min(nearest, name === 'near' ? gap : gap + skew);
  }
  return nearest;
}

/**
 * Has the browser judge the parts that the guest left as they were, even if nothing would reach them.
 * @param {Complex[]} list
 */
function checkCss(list) {
  for (const { css, pseudos } of list.flat()) {
    try {
      document.documentElement?.matches(css);
    } catch {
      throw fault(
        'BAD_INPUT',
        `the selector part "${css}" is not valid CSS; escape special characters with a backslash, or use getByText for text`,
      );
    }
    for (const pseudo of pseudos) checkCss(pseudo.list ?? []);
  }
}
