// Lets a person click the values of one record and name them, and shows what that would give.

const PICK_COLOURS = ['#2563eb', '#d97706', '#059669', '#db2777', '#7c3aed'];

/** An animation marks an element without changing the page. @param {Element} element @param {string} outline */
const mark = (element, outline) => element.animate({ outline: [outline, outline] }, { fill: 'forwards' });

/** @param {string} tag @param {object} [properties] @param {(Node | string)[]} children */
function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return /** @type {HTMLInputElement} */ (element);
}

/** @param {string} style The panel's CSS. */
function pick(style) {
  const hint = make('p', { role: 'status' }, 'Click a value of one record.');
  const name = make('input', { placeholder: 'Its name, then Enter', ariaLabel: 'Name', hidden: true });
  const [list, browsing] = [make('ul'), make('input', { type: 'checkbox' })];
  const done = make('button', { disabled: true }, 'Done');
  const host = make('tabwarden-picker');
  const root = host.attachShadow({ mode: 'closed' });
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(style);
  root.adoptedStyleSheets = [sheet];
  root.append(
    make(
      'section',
      {},
      make('h1', {}, 'tabwarden'),
      hint,
      name,
      list,
      make('label', {}, browsing, ' Use the page'),
      done,
    ),
  );
  document.documentElement.append(host);

  /** @type {Map<string, Match>} */
  const picked = new Map();
  /** @type {Animation[]} */
  let marks = [];
  /** @type {Animation | undefined} */
  let hovered;
  /** @type {Match | undefined} */
  let unnamed;
  /** @param {Match} match */
  const valueOf = ({ element, readings }) => valuesOf(element, { ...SEEN, ...readings[0] })[0];

  function show() {
    forget();
    marks.forEach(old => old.cancel());
    const examples = [...picked].map(([name, match]) => ({ name, value: valueOf(match), matches: [match] }));
    const [made] = picked.size ? hypothesesOf(examples, descendants(document.body)) : [];
    const records = made?.peers ?? [];
    marks = (made?.fields ?? []).flatMap((field, at) => {
      const hits = records.flatMap(record => hitsOf(record, made.scope.list, field));
      return hits.map(({ element }) => mark(element, `2px solid ${PICK_COLOURS[at % PICK_COLOURS.length]}`));
    });
    const item = (/** @type {[string, Match]} */ [key, match], /** @type {number} */ at) => {
      const remove = make('button', { ariaLabel: `Remove ${key}`, onclick: () => picked.delete(key) && show() }, '×');
      const entry = make('li', {}, make('b', {}, key), make('span', {}, valueOf(match)), remove);
      entry.style.borderColor = PICK_COLOURS[at % PICK_COLOURS.length];
      return entry;
    };
    list.replaceChildren(...[...picked].map(item));
    hint.textContent = made
      ? `${records.length} records. Click another value of the same record, or press Enter.`
      : 'Click a value of one record.';
    done.disabled = !made;
    done.focus();
  }

  /** @param {Event} event */
  const targetOf = event => {
    const [target] = event.composedPath();
    return target instanceof Element && event.target !== host && !browsing.checked ? target : undefined;
  };
  const listening = new AbortController();
  /** @param {string} type @param {(element: Element, event: Event) => void} action */
  const on = (type, action) =>
    addEventListener(
      type,
      event => {
        const target = targetOf(event);
        if (target) action(target, event);
      },
      { capture: true, signal: listening.signal },
    );
  on('mouseover', element => {
    hovered?.cancel();
    hovered = mark(element, '2px dashed #64748b');
  });
  for (const type of ['pointerdown', 'mousedown', 'mouseup', 'click']) {
    on(type, (element, event) => {
      event.stopImmediatePropagation();
      if (type !== 'pointerdown') event.preventDefault();
      forget();
      const ways = [{}, { attribute: 'src', isAddress: true }, { attribute: 'href', isAddress: true }];
      const reading = ways.find(reading => valuesOf(element, { ...SEEN, ...reading }).length);
      if (type !== 'click' || !reading) return;
      unnamed = { element: 'attribute' in reading ? element : wholeOf(element), readings: [reading], tier: 'attribute' in reading ? 1 : 0 };
      hint.textContent = `What is “${valueOf(unnamed).slice(0, 60)}”?`;
      Object.assign(name, { hidden: false, value: '' }).focus();
    });
  }
  // The page's own shortcuts must not hear what is typed here.
  for (const type of ['keydown', 'keypress', 'keyup']) root.addEventListener(type, event => event.stopPropagation());
  name.addEventListener('keydown', event => {
    if (event.key !== 'Enter' || !unnamed || !name.value.trim()) return;
    event.preventDefault();
    picked.set(name.value.trim(), unnamed);
    name.hidden = true;
    show();
  });
  return new Promise(resolve =>
    done.addEventListener('click', () => {
      listening.abort();
      forget();
      host.remove();
      [hovered, ...marks].forEach(old => old?.cancel());
      /** @type {[string, string][][]} */
      const examples = [[...picked].map(([key, match]) => [key, valueOf(match)])];
      resolve({ examples, proposal: propose(examples, picked) });
    }),
  );
}
