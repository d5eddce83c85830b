// What a page has that is near to a locator which matches nothing.

const MOST_SUGGESTIONS = 3;
const MOST_CANDIDATES = 5000;
const LONGEST_CANDIDATE = 80;
const LEAST_LIKENESS = 0.5;
/** @type {Record<string, string>} */
const FINDERS = { placeholder: 'getByPlaceholder', alt: 'getByAltText', title: 'getByTitle', 'data-testid': 'getByTestId' };

/** @typedef {{ shown: string, score: number }} Suggestion */

/** @param {string} text */
const quoted = text => `'${text.replace(/['\\]/g, '\\$&')}'`;

/** @param {string} one @param {string} other */
function editDistance(one, other) {
  let row = Array.from({ length: other.length + 1 }, (_, at) => at);
  for (let done = 0; done < one.length; done++) {
    const next = [done + 1];
    for (let at = 0; at < other.length; at++) next.push(Math.min(next[at] + 1, row[at + 1] + 1, row[at] + +(one[done] !== other[at])));
    row = next;
  }
  return row[other.length];
}

/** From 0 to 1. A typing error counts for little, and so do further words. @param {string} wanted @param {string} found */
function likeness(wanted, found) {
  /** @param {string} text */
  const wordsOf = text => text.slice(0, LONGEST_CANDIDATE).replace(/(\p{Ll})(\p{Lu})/gu, '$1 $2').toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  const [own, others] = /** @type {string[][]} */ ([wordsOf(wanted), wordsOf(found)]);
  const [one, other] = [own.join(''), others.join('')];
  if (!one || !other) return 0;
  const shared = other.startsWith(one) ? one.length : own.filter(word => others.includes(word)).join('').length;
  const byWords = shared > 2 ? (0.6 * shared) / one.length + (0.3 * shared) / other.length : 0;
  const longer = Math.max(one.length, other.length);
  const bySpelling = Math.min(one.length, other.length) * 2 < longer ? 0 : 1 - editDistance(one, other) / longer;
  return Math.max(byWords, bySpelling > 0.6 ? bySpelling : 0);
}

/**
 * @param {string} wanted
 * @param {(string | null | undefined)[]} texts
 * @param {(text: string) => string} show
 * @returns {Suggestion[]}
 */
function nearTexts(wanted, texts, show) {
  const distinct = [...new Set(texts.map(text => squeeze(text ?? '')))].filter(text => text && text.length <= LONGEST_CANDIDATE);
  return distinct.slice(0, MOST_CANDIDATES).map(text => ({ shown: show(text), score: likeness(wanted, text) }));
}

/** @param {{ text?: string, source?: string }} pattern */
const wordsIn = pattern => pattern.text ?? pattern.source?.replace(/\\./g, ' ') ?? '';

/**
 * The selector with one name changed, where it then matches; or else the longest start or end of it that does.
 * @param {string} selector
 * @param {Element[]} all
 * @param {(selector: string) => number} count
 * @returns {Suggestion[]}
 */
function nearSelectors(selector, all, count) {
  /** @type {(changed: string, score: number) => Suggestion[]} */
  const ifMatching = (changed, score) => {
    const found = count(changed);
    return found ? [{ shown: `${changed} (${found} ${found === 1 ? 'element' : 'elements'})`, score }] : [];
  };
  const names = [...new Set(all.flatMap(it => [...it.classList].map(name => `.${CSS.escape(name)}`).concat(it.id ? `#${CSS.escape(it.id)}` : [])))];
  const changed = [...selector.matchAll(/\[([\w-]+)[~|^$*]?=\s*(["']?)(.*?)\2\]|[.#]?[a-z_][\w-]*/gi)].flatMap(match => {
    const [part, attribute, , value] = match;
    const others = attribute ? [...new Set(all.map(it => it.getAttribute(attribute)))].filter(it => it !== null) : names.slice(0, MOST_CANDIDATES);
    const near = others.map(other => ({ other, score: likeness(value ?? part, other) })).filter(it => it.score >= LEAST_LIKENESS);
    return near.sort((one, other) => other.score - one.score).slice(0, 10).flatMap(({ other, score }) => {
      const replacement = attribute ? `[${attribute}=${JSON.stringify(other)}]` : other;
      return ifMatching(selector.slice(0, match.index) + replacement + selector.slice(match.index + part.length), score);
    });
  });
  if (changed.length) return changed;
  const cuts = [...selector.matchAll(/\s*[\s>+~]\s*|(?<=[\w\]])(?=[.#[:])/g)];
  const ends = cuts.flatMap(cut => ifMatching(selector.slice(cut.index + cut[0].length), 0.6)).slice(0, 1);
  return [...ends, ...cuts.reverse().flatMap(cut => ifMatching(selector.slice(0, cut.index), 0.55)).slice(0, 1)];
}

/**
 * @param {Step} step
 * @param {Element[]} scopes what the steps before it found
 * @returns {Suggestion[]}
 */
function nearStep(step, scopes) {
  const roots = scopes.slice(0, 200).flatMap(scope => rootsBelow(scope));
  const all = () => selectIn(roots, '*').filter(element => !holdsNoText(element)).slice(0, 4 * MOST_CANDIDATES);
  /** @param {string} finder */
  const as = finder => (/** @type {string} */ text) => `${finder}(${quoted(text)})`;
  switch (step.kind) {
    case 'css': {
      /** @param {string} selector */
      const count = selector => {
        try {
          return new Set(selectIn(roots, selector)).size;
        } catch {
          return 0;
        }
      };
      return step.native ? nearSelectors(step.native, all(), count) : [];
    }
    case 'text':
      return nearTexts(wordsIn(step.pattern), all().flatMap(ownTextsOf), as('getByText'));
    case 'hasText':
      return nearTexts(wordsIn(step.pattern), [...scopes, ...all()].flatMap(ownTextsOf), text => `hasText: ${quoted(text)}`);
    case 'attribute':
      return nearTexts(wordsIn(step.pattern), all().map(it => it.getAttribute(step.name)), as(FINDERS[step.name] ?? 'getByTestId'));
    case 'label': {
      const labels = selectIn(roots, 'label,[aria-label]').map(it => it.getAttribute('aria-label') ?? textOf(it));
      const hints = selectIn(roots, '[placeholder]').map(it => it.getAttribute('placeholder'));
      return [...nearTexts(wordsIn(step.pattern), labels, as('getByLabel')), ...nearTexts(wordsIn(step.pattern), hints, as('getByPlaceholder'))];
    }
    case 'role':
      return [...new Set([step.role, 'button', 'link', 'heading', 'textbox', 'searchbox', 'combobox', 'checkbox', 'tab', 'menuitem'])].flatMap(role => {
        const found = selectIn(roots, candidatesFor(role)).slice(0, 500).filter(it => roleOf(it) === role);
        const [hidden, shown] = [found.filter(it => isHiddenFromAria(it)), found.filter(it => !isHiddenFromAria(it))];
        /** @type {(elements: Element[], remark: string) => Suggestion[]} */
        const near = (elements, remark) =>
          nearTexts(step.name ? wordsIn(step.name) : '', elements.map(it => nameOf(it, !!remark)), name => `getByRole('${role}', { name: ${quoted(name)} })${remark}`);
        // Where no name is near, those of the same role are the next best thing.
        const floor = role === step.role && shown.length <= 20 ? LEAST_LIKENESS : 0;
        return [...near(shown, '').map(it => ({ ...it, score: Math.max(it.score - (role === step.role ? 0 : 0.05), floor) })), ...near(hidden, ', which is hidden')];
      });
    default:
      return [];
  }
}

ops.nearest = (/** @type {Query} */ { steps }, call) =>
  freshly(() => {
    const start = /** @type {Element} */ (call.nodes[0] ?? document);
    const failing = steps.findIndex((_, at) => runSteps(steps.slice(0, at + 1), start).length === 0);
    if (failing < 0) return [];
    const near = nearStep(steps[failing], failing ? runSteps(steps.slice(0, failing), start) : [start]);
    const best = near.filter(it => it.score >= LEAST_LIKENESS).sort((one, other) => other.score - one.score);
    const isClose = (/** @type {Suggestion} */ it) => it.score > best[0].score - 0.25;
    return [...new Set(best.filter(isClose).map(it => it.shown))].slice(0, MOST_SUGGESTIONS);
  });
