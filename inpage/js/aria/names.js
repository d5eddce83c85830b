// Accessible names and descriptions, after the W3C's "Accessible Name and Description Computation".

const NAMED_BY_CONTENT = words(`button cell checkbox columnheader gridcell heading link menuitem menuitemcheckbox
  menuitemradio option radio row rowheader switch tab tooltip treeitem`);

const NEVER_NAMED =
  words(`caption code definition deletion emphasis generic insertion mark paragraph presentation strong
  subscript superscript term time`);

/** Roles whose text counts towards the name of an ancestor. */
const LENDS_CONTENT =
  words(`caption code contentinfo definition deletion emphasis insertion list listitem mark none paragraph
  presentation region row rowgroup strong subscript superscript table term time`);

/** Elements that a child names. */
const CAPTIONS = new Map(Object.entries({ fieldset: 'legend', figure: 'figcaption', table: 'caption' }));

/**
 * @typedef {object} Naming
 * @property {Element} [target] The element whose name is wanted.
 * @property {Set<Element>} seen
 * @property {boolean} [withHidden]
 * @property {boolean} [referenced] Inside what `aria-labelledby` or `aria-describedby` names.
 * @property {boolean} [inLabel] Inside a label, legend or caption, where all text counts.
 */

/** The labels of each control under a root: `labels` would walk the whole document once a control. */
const labelsUnder = perLook((/** @type {Node} */ root) =>
  Map.groupBy(
    /** @type {Document} */ (root).querySelectorAll('label'),
    label => /** @type {Element} */ (label.control),
  ),
);

/** @param {Element} element */
const labelsOf = element => labelsUnder(element.getRootNode()).get(element) ?? [];

/** @param {Element} element @param {boolean} [withHidden] */
function nameOf(element, withHidden) {
  if (NEVER_NAMED.has(roleOf(element) ?? '')) return '';
  return squeeze(alternativeOf(element, { target: element, seen: new Set(), withHidden }));
}

/** @param {Element} element */
function descriptionOf(element) {
  if (element.hasAttribute('aria-describedby')) return textOfReferences(element, 'aria-describedby');
  return squeeze(element.getAttribute('aria-description') ?? element.getAttribute('title') ?? '');
}

/** @param {Element} element @param {string} attribute */
const textOfReferences = (element, attribute) =>
  squeeze(joinAlternatives(referencedBy(element, attribute), { seen: new Set(), referenced: true }));

/**
 * A label that is itself hidden still names its control, with all that it holds.
 * @param {Element[]} labels
 * @param {Naming} naming
 */
const joinAlternatives = (labels, naming) =>
  labels
    .map(label =>
      alternativeOf(label, { ...naming, inLabel: true, withHidden: naming.withHidden || isHiddenFromAria(label) }),
    )
    .filter(Boolean)
    .join(' ');

/**
 * @param {Element} element
 * @param {Naming} naming
 * @returns {string}
 */
function alternativeOf(element, naming) {
  const { seen, target } = naming;
  if (seen.has(element) || isNeverContent(element) || (!naming.withHidden && isHiddenFromAria(element))) return '';
  if (!naming.referenced) {
    const labelled = joinAlternatives(referencedBy(element, 'aria-labelledby'), { ...naming, referenced: true });
    if (labelled) return labelled;
  }
  seen.add(element);
  const role = roleOf(element);
  const value = element === target ? undefined : embeddedValueOf(element, role, naming);
  if (value !== undefined) return value;
  const label = element.getAttribute('aria-label');
  if (label?.trim()) return label;
  const native = isPresentation(role) ? undefined : nativeAlternativeOf(element, naming);
  if (native !== undefined) return native;

  const lends = element !== target && (!role || LENDS_CONTENT.has(role));
  if (naming.inLabel || lends || NAMED_BY_CONTENT.has(role ?? '') || element.localName === 'summary') {
    const content = contentOf(element, naming);
    if (element === target ? content.trim() : content) return content;
  }
  return isPresentation(role) ? '' : (element.getAttribute('title') ?? '');
}

/**
 * A control inside another's name stands for its value.
 * @param {Element} element
 * @param {string | undefined} role
 * @param {Naming} naming
 */
function embeddedValueOf(element, role, naming) {
  const { value } = /** @type {HTMLInputElement} */ (element);
  switch (role) {
    case 'textbox':
    case 'searchbox':
      return value ?? element.textContent;
    case 'combobox':
    case 'listbox': {
      if (element instanceof HTMLInputElement) return value;
      const chosen = element.querySelectorAll('option:checked,[role=option][aria-selected=true]');
      return joinAlternatives([...chosen], naming);
    }
    case 'meter':
    case 'progressbar':
    case 'scrollbar':
    case 'slider':
    case 'spinbutton':
      return (
        element.getAttribute('aria-valuetext') ??
        element.getAttribute('aria-valuenow') ??
        element.getAttribute('value') ??
        ''
      );
    case 'menu':
      return '';
    default:
      return undefined;
  }
}

/**
 * The name that HTML or SVG gives, if the search ends there.
 * @param {Element} element
 * @param {Naming} naming
 */
function nativeAlternativeOf(element, naming) {
  /** @param {string[]} names */
  const firstOf = (...names) => names.map(name => element.getAttribute(name)).find(text => text?.trim()) ?? '';
  const tag = element.localName;
  const { type } = /** @type {HTMLInputElement} */ (element);
  if (isButtonInput(element)) {
    return firstOf('value') || { submit: 'Submit', reset: 'Reset' }[type] || firstOf('title');
  }
  if (['button', 'input', 'meter', 'output', 'progress', 'select', 'textarea'].includes(tag)) {
    const labels = naming.referenced ? [] : labelsOf(element);
    if (labels.length) return joinAlternatives(labels, naming);
    if (tag === 'button' || (tag === 'output' && element !== naming.target)) return undefined;
    if (type === 'image') return firstOf('alt', 'title') || 'Submit';
    return type === 'file' ? 'Choose File' : firstOf('title', 'placeholder');
  }
  if (tag === 'img' || tag === 'area') return firstOf('alt', 'title');
  const captionTag = element instanceof SVGElement ? 'title' : CAPTIONS.get(tag);
  const caption = captionTag && childElementsOf(element).find(child => child.localName === captionTag);
  if (caption) return joinAlternatives([caption], naming);
  return (tag === 'table' ? firstOf('summary') : element instanceof SVGAElement && firstOf('xlink:title')) || undefined;
}

/**
 * The text that CSS puts before or after an element.
 * @param {Element} element
 * @param {string} pseudo
 */
function generatedText(element, pseudo) {
  const style = getComputedStyle(element, pseudo);
  const { content } = style;
  if (!content.includes('"') || style.display === 'none' || style.visibility === 'hidden') return '';
  /** @type {string[]} */
  const tokens = content.match(/[\w-]+\((?:"(?:\\.|[^"\\])*"|[^)])*\)|"(?:\\.|[^"\\])*"|\S/gs) ?? [];
  // What follows a slash is the alternative text.
  const parts = tokens.slice(tokens.indexOf('/') + 1);
  if (!parts.every(part => part.startsWith('"'))) return '';
  const text = parts
    .map(part => part.slice(1, -1))
    .join('')
    .replace(/\\(?:([\da-f]{1,6}) ?|(.))/gis, (_, hex, plain) => plain ?? String.fromCodePoint(parseInt(hex, 16)));
  return style.display === 'inline' ? text : ` ${text} `;
}

/**
 * The space that sets an element's text apart from its neighbours'.
 * @param {Element} element
 */
const gapAround = element => (element.localName === 'br' || getComputedStyle(element).display !== 'inline' ? ' ' : '');

/** @param {Element} element @param {Naming} naming */
function contentOf(element, naming) {
  let text = generatedText(element, '::before');
  for (const child of [...renderedChildrenOf(element), ...referencedBy(element, 'aria-owns')]) {
    if (child instanceof Text) text += child.data;
    if (!(child instanceof Element)) continue;
    const gap = gapAround(child);
    text += gap + alternativeOf(child, naming) + gap;
  }
  return text + generatedText(element, '::after');
}
