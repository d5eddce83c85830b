// ARIA roles and states, after WAI-ARIA 1.2 and HTML-AAM.

/** @param {string} text */
function words(text) {
  return new Set(text.split(/\s+/));
}

const ARIA_ROLES = words(`alert alertdialog application article banner blockquote button caption cell checkbox code
  columnheader combobox complementary contentinfo definition deletion dialog directory document emphasis feed figure form
  generic grid gridcell group heading img insertion link list listbox listitem log main mark marquee math menu menubar
  menuitem menuitemcheckbox menuitemradio meter navigation none note option paragraph presentation progressbar radio
  radiogroup region row rowgroup rowheader scrollbar search searchbox separator slider spinbutton status strong subscript
  superscript switch tab table tablist tabpanel term textbox time timer toolbar tooltip tree treegrid treeitem`);

/** @param {string} text `role:tag,tag …` */
const rolesByKey = text =>
  new Map(
    [...words(text)].flatMap(entry => {
      const [role, keys = role] = entry.split(':');
      return keys.split(',').map(key => [key, role]);
    }),
  );

const TAG_ROLES = rolesByKey(`article complementary:aside blockquote button caption code listbox:datalist definition:dd
  deletion:del group:details,fieldset,optgroup term:dfn,dt dialog emphasis:em figure heading:h1,h2,h3,h4,h5,h6 separator:hr
  document:html insertion:ins listitem:li main mark math list:menu,ol,ul meter navigation:nav option status:output
  paragraph:p progressbar:progress search strong subscript:sub superscript:sup img:svg table rowgroup:tbody,tfoot,thead
  textbox:textarea time row:tr`);

const INPUT_ROLES = rolesByKey(
  'button:button,file,image,reset,submit checkbox radio slider:range spinbutton:number searchbox:search',
);

const SECTIONS = `:is(article,aside,main,nav,section):not([role]),[role=article],[role=complementary],[role=main],
  [role=navigation],[role=region]`;

const GLOBAL_ARIA = [
  ...words(`atomic busy controls current describedby details dropeffect flowto grabbed hidden keyshortcuts
  label labelledby live owns relevant roledescription`),
]
  .map(name => `[aria-${name}]`)
  .join();

/** @param {Element} element */
const hasAuthorName = element => element.hasAttribute('aria-label') || element.hasAttribute('aria-labelledby');

/** @param {Element} element */
const declaredRoleOf = element =>
  element
    .getAttribute('role')
    ?.split(/\s+/)
    .find(role => ARIA_ROLES.has(role));

/**
 * What can be focused or carries ARIA stays in the tree, whatever its role says.
 * @param {Element} element
 */
const refusesPresentation = element =>
  element.matches(
    `${GLOBAL_ARIA},:is(a[href],area[href],button,details,input,select,textarea,[tabindex]):not(:disabled)`,
  );

/** @param {Element} element @returns {string | undefined} */
function nativeRoleOf(element) {
  switch (element.localName) {
    case 'a':
    case 'area':
      return element.hasAttribute('href') ? 'link' : undefined;
    case 'header':
    case 'footer':
      if (closestDeep(element, SECTIONS)) return undefined;
      return element.localName === 'header' ? 'banner' : 'contentinfo';
    case 'form':
      return hasAuthorName(element) ? 'form' : undefined;
    case 'section':
      return hasAuthorName(element) ? 'region' : undefined;
    case 'img': {
      const isDecoration = element.getAttribute('alt') === '' && !element.getAttribute('title');
      return isDecoration && !refusesPresentation(element) ? 'presentation' : 'img';
    }
    case 'input': {
      const { type, list } = /** @type {HTMLInputElement} */ (element);
      if (list && ['email', 'search', 'tel', 'text', 'url'].includes(type)) return 'combobox';
      return type === 'hidden' ? undefined : (INPUT_ROLES.get(type) ?? 'textbox');
    }
    case 'select': {
      const { multiple, size } = /** @type {HTMLSelectElement} */ (element);
      return multiple || size > 1 ? 'listbox' : 'combobox';
    }
    case 'td':
      return closestDeep(element, 'table')?.matches('[role=grid],[role=treegrid]') ? 'gridcell' : 'cell';
    case 'th':
      return headerRoleOf(element);
    default:
      return TAG_ROLES.get(element.localName);
  }
}

/**
 * A selector for every element that may have a role, so that few need a closer look.
 * @param {string} role
 */
function candidatesFor(role) {
  if (isPresentation(role)) return '*';
  const tags = [...TAG_ROLES].flatMap(([tag, own]) => (own === role ? tag : []));
  return [...tags, role === 'link' ? 'a,area' : 'footer,form,header,img,input,section,select,td,th', '[role]'].join();
}

/** @param {Element} cell */
function headerRoleOf(cell) {
  const scope = cell.getAttribute('scope') ?? '';
  if (/^(col|row)(group)?$/.test(scope)) return scope.startsWith('col') ? 'columnheader' : 'rowheader';
  const beside = [cell.previousElementSibling, cell.nextElementSibling].filter(other => other !== null);
  if (!beside.length) return cell.closest('table')?.rows.length === 1 ? undefined : 'columnheader';
  const headsData = beside.some(
    other => other.localName === 'td' && (other.textContent?.trim() || other.firstElementChild),
  );
  return headsData ? 'rowheader' : 'columnheader';
}

/** The parts of a list or table, with the parents whose `role=presentation` they inherit. */
const OWNERS = new Map(
  Object.entries({
    dd: 'dl,div',
    dt: 'dl,div',
    div: 'dl',
    li: 'ol,ul',
    td: 'tr',
    th: 'tr',
    tr: 'thead,tbody,tfoot,table',
    tbody: 'table',
    tfoot: 'table',
    thead: 'table',
  }),
);

/** @param {string | undefined} role */
const isPresentation = role => role === 'none' || role === 'presentation';

/** @param {Element} element @returns {string | undefined} */
function roleOf(element) {
  const declared = declaredRoleOf(element);
  if (declared && !(isPresentation(declared) && refusesPresentation(element))) return declared;
  const native = nativeRoleOf(element);
  for (let part = element; native && OWNERS.has(part.localName);) {
    const owner = parentOf(part);
    if (!owner?.matches(OWNERS.get(part.localName) ?? '')) break;
    if (isPresentation(declaredRoleOf(owner)) && !refusesPresentation(owner)) return declaredRoleOf(owner);
    part = owner;
  }
  return native;
}

/** @type {(element: Element) => boolean} */
const isInHiddenBranch = perLook(element => {
  if (element.parentElement?.shadowRoot && !element.assignedSlot) return true;
  if (element.getAttribute('aria-hidden')?.toLowerCase() === 'true') return true;
  const parent = parentOf(element);
  return getComputedStyle(element).display === 'none' || (!!parent && isInHiddenBranch(parent));
});

/** @param {Element} element */
const isNeverContent = element => ['script', 'style', 'noscript', 'template'].includes(element.localName);

/** @param {Element} element @returns {boolean} */
function isHiddenFromAria(element) {
  if (isNeverContent(element)) return true;
  if (element.localName === 'slot' || element.matches('select option')) return isInHiddenBranch(element);
  if (getComputedStyle(element).display === 'contents') {
    return ![...element.childNodes].some(child =>
      child instanceof Element ? !isHiddenFromAria(child) : isVisible(child),
    );
  }
  return !isRendered(element) || isInHiddenBranch(element);
}

/**
 * Reads `aria-NAME` on the roles that have it.
 * @param {string} name
 * @param {string} roles
 */
function ariaFlag(name, roles) {
  const allowed = words(roles);
  /** @param {Element} element */
  return element => {
    if (!allowed.has(roleOf(element) ?? '')) return undefined;
    const value = element.getAttribute(`aria-${name}`);
    return value === 'mixed' ? value : value === 'true';
  };
}

const ariaChecked = ariaFlag('checked', 'checkbox menuitemcheckbox menuitemradio option radio switch treeitem');
const ariaSelected = ariaFlag('selected', 'columnheader gridcell option row rowheader tab treeitem');
const ariaExpanded = ariaFlag(
  'expanded',
  `application button checkbox columnheader combobox gridcell link listbox menuitem
  menuitemcheckbox menuitemradio row rowheader switch tab treeitem`,
);
const ariaReadOnly = ariaFlag(
  'readonly',
  `checkbox columnheader combobox grid gridcell listbox radiogroup rowheader
  searchbox slider spinbutton switch textbox treegrid`,
);

const CAN_BE_DISABLED =
  words(`application button checkbox columnheader combobox grid gridcell group link listbox menu menubar
  menuitem menuitemcheckbox menuitemradio option radio radiogroup row rowheader scrollbar searchbox separator slider
  spinbutton switch tab tablist textbox toolbar tree treegrid treeitem`);

const TAKES_INPUT = words('checkbox combobox gridcell listbox radiogroup searchbox spinbutton switch textbox tree');

/**
 * Each is undefined where an element cannot have it.
 * @type {Record<string, (element: Element) => any>}
 */
const ARIA_STATES = {
  checked(element) {
    if (!(element instanceof HTMLInputElement) || !['checkbox', 'radio'].includes(element.type))
      return ariaChecked(element);
    return element.indeterminate ? 'mixed' : element.checked;
  },
  disabled(element) {
    if (element.matches(':disabled:not(fieldset)')) return true;
    if (!CAN_BE_DISABLED.has(roleOf(element) ?? '')) return false;
    const deciding = closestDeep(element, '[aria-disabled=true i],[aria-disabled=false i]');
    return !!deciding?.matches('[aria-disabled=true i]');
  },
  expanded: element => (element.hasAttribute('aria-expanded') ? ariaExpanded(element) : undefined),
  invalid(element) {
    const value = element.getAttribute('aria-invalid')?.trim().toLowerCase();
    if (!value || !(TAKES_INPUT.has(roleOf(element) ?? '') || element.matches('[role=slider],[type=range]')))
      return undefined;
    return value === 'grammar' || value === 'spelling' ? value : value !== 'false';
  },
  level(element) {
    const canHave = ['heading', 'listitem', 'row', 'treeitem'].includes(roleOf(element) ?? '');
    return (
      Number(/^h([1-6])$/.exec(element.localName)?.[1] ?? (canHave && element.getAttribute('aria-level'))) || undefined
    );
  },
  pressed: ariaFlag('pressed', 'button'),
  required: element => element.matches(':required,[aria-required=true]') && TAKES_INPUT.has(roleOf(element) ?? ''),
  selected: element => (element instanceof HTMLOptionElement ? element.selected : ariaSelected(element)),
};
