// What the page calls a value: by a label, a column's title or a class.

/** One with a class such as `label-success` is a badge. @param {Element | null} element */
const isCalledLabel = element => (names => names.some(name => /label$/i.test(name) && !isLayout(name)) && !names.some(name => /^label-/.test(name)))([...(element?.classList ?? [])]);

/** @param {Element} element */
function labelOf(element) {
  const before = element.previousElementSibling;
  const text = before ? tidy(textOf(before, {})) : '';
  const isLabel = text.endsWith(':') || before?.matches('dt, th, label') || isCalledLabel(before);
  return isLabel && /^\D{1,40}$/.test(text) && /\p{L}/u.test(text) ? text : undefined;
}

/** Like elements of one record may differ only in the words beside them: `Opened: …`, `… beds`. @param {Element} element @param {Element} record @returns {Field[]} */
function wordsThatTell(element, record) {
  const twins = element === record ? [] : descendants(record).filter(other => other !== element && signatureOf(other) === signatureOf(element));
  const prefixOf = (/** @type {Element} */ at) => (at.previousSibling?.nodeType === 3 ? /\p{L}[\p{L} ]{0,30}:$/u.exec(tidy(at.previousSibling.nodeValue))?.[0] : undefined);
  const unitOf = (/** @type {Element} */ at) => (isNumber(shownText(at)) && /^\p{Ll}/u.test(wordsBeside(at, 'nextSibling')) ? stemOf(wordsBeside(at, 'nextSibling')) : undefined);
  const openingOf = (/** @type {Element} */ at) => (at.firstElementChild && ownText(at) && !wordsBeside(at.firstElementChild, 'previousSibling') ? /^\p{L}\D{1,40}$/u.exec(tidy(at.firstElementChild.textContent))?.[0] : undefined);
  const tells = (/** @type {typeof unitOf} */ read) => read(element) && twins.some(twin => read(twin) && read(twin) !== read(element));
  const ways = Object.entries({ prefix: prefixOf, unit: unitOf, opening: openingOf });
  return ways.filter(([, read]) => tells(read)).slice(0, 1).map(([name, read]) => ({ [name]: read(element) }));
}

/** They may be in a table of their own, or in no table. @param {Element} record @param {Element[]} elements */
function columnTitlesAbove(record, elements) {
  const before = elements.slice(0, elements.indexOf(record));
  const titles = before.filter(at => at.matches('[role=columnheader], thead td, tr:not(:has(> td)) > th') && shownText(at));
  const depth = (/** @type {Element} */ title) => ancestors(commonAncestor([title, record])).length;
  const nearest = Math.max(...titles.map(depth));
  return titles.filter(title => depth(title) === nearest);
}

/** @param {string} text */
const wordsOf = text => (text.replace(/(?<=\p{Ll})(?=\p{Lu})/gu, ' ').toLowerCase().match(/\p{L}+/gu) ?? []).map(word => word.replace(/s$/, ''));

/** @param {string} text @param {string} name */
const mentions = (text, name) => wordsOf(name).length > 0 && wordsOf(name).every(word => wordsOf(text).includes(word));

/** Whether the page gives `element` the field's `name`. @param {string} name @param {Element} element @param {Element} record @param {Element[]} titles */
function isCalled(name, element, record, titles) {
  const middle = (({ left, right }) => (left + right) / 2)(element.getBoundingClientRect());
  const above = titles.filter(title => (({ left, right }) => left < middle && middle < right)(title.getBoundingClientRect()));
  const chain = [element, ...(holds(record, element) ? ancestors(element, record) : [])].filter(at => at !== record && shownText(at).length < shownText(element).length + 40);
  const own = chain.flatMap(at => [labelOf(at), ...tellingClasses(at), ...['data-label', 'data-title', 'itemprop', 'aria-label', 'title'].map(attribute => at.getAttribute(attribute))]);
  return (above.length ? above.map(shownText) : own).some(text => mentions(text ?? '', name));
}
