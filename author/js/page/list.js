// From a hypothesis to selectors for its records, and what is left out of them.

/** @typedef {{ record: string, headings?: string }} RecordChoice */

const MOST_CHOICES = 6;

/** @param {string} value */
const hasDigit = value => /\d/.test(value);

/** Which records are wanted, and which like ones are not. @param {Hypothesis} hypothesis @param {Example[]} examples @param {Element[]} elements @param {string[][]} further The values of other examples. */
function membersOf({ scope: { record, list }, peers, fields }, examples, elements, further) {
  /** @type {Map<Element, string[]>} */
  const rows = new Map();
  /** @param {Element} peer */
  const rowOf = peer => rows.get(peer) ?? rows.set(peer, fields.map(field => hitsOf(peer, list, field)[0]?.value ?? '')).get(peer) ?? [];
  const isSaid = (/** @type {Element} */ peer) => rowOf(peer).some((value, at) => value && !fields[at].above);
  const isNumeric = examples.map(({ value }) => /^\P{L}*\d\P{L}*$/u.test(value));
  const isFull = (/** @type {Element} */ peer) => rowOf(peer).every((value, at) => value && (hasDigit(value) || !isNumeric[at]));
  const holderOf = (/** @type {Element} */ peer) => (peer.localName === 'tr' ? peer.closest('table') : peer.parentNode);
  const known = new Set(peers);
  const kind = kindOf(record);
  const isTelling = fields.length > 1 || /[.[]/.test(fields[0].css ?? '');
  /** @param {Element} other */
  const isLike = other => {
    if (other.localName !== record.localName || known.has(other) || isHeadingAmong(other, record) || (list.start && !other.matches(list.start))) return false;
    if (other.localName === 'tr') return cellsOf(other).length === cellsOf(record).length;
    const isKin = kind.some(name => other.classList.contains(name)) || (other.parentNode === record.parentNode && isTelling);
    return isKin || (other.matches('li, dt, article') && !landmarkOf(other) && (isTelling || ancestors(other).some(at => known.has(at))));
  };
  const like = record === document.body ? [] : elements.filter(other => isLike(other) && !holds(other, record) && isFull(other));
  const isNamed = (/** @type {Element} */ other) => further.some(values => values.every(value => !value || rowOf(other).map(folded).includes(folded(value))));
  const invited = new Set([holderOf(record), ...[...peers, ...like].filter(isNamed).map(holderOf)]);
  const order = new Map(elements.map((element, at) => [element, at]));
  const joined = [...peers, ...like.filter(other => invited.has(holderOf(other)))].sort((a, b) => (order.get(a) ?? 0) - (order.get(b) ?? 0));
  const groups = Map.groupBy(joined, holderOf);
  const counts = Map.groupBy(joined, peer => rowOf(peer).join('\0'));
  const isSmall = [...groups.values()].every(group => group.length === 1);
  /** A list of another kind, or a second copy of some rows, as for another size of screen. @param {Element[]} group */
  const isOut = group => {
    const said = group.filter(isSaid);
    const isRepeat = (/** @type {Element} */ peer) => counts.get(rowOf(peer).join('\0'))?.some(other => holderOf(other) !== holderOf(peer) && (holderOf(other) === holderOf(record) || (groups.get(holderOf(other))?.length ?? 0) > group.length));
    return !isSmall && (said.filter(isFull).length * 2 < said.length && said.length > 2 || (said.length > 1 && said.every(isRepeat)));
  };
  const out = new Set([...groups].filter(([holder, group]) => !invited.has(holder) && isOut(group)).map(([holder]) => holder));
  const members = joined.filter(peer => !out.has(holderOf(peer)));
  const wanted = new Set(members);
  const partial = members.filter(peer => isSaid(peer) && !rowOf(peer).every(Boolean));
  const isLetter = (/** @type {Element} */ peer) => /^(.|0.9|(\.\.\/?|parent directory\/?)-*)$/iu.test(rowOf(peer).join(''));
  const lacked = partial.length && partial.every(isLetter) ? examples.filter((_, at) => partial.every(peer => !rowOf(peer)[at])) : [];
  const keys = new Set(members.map(peer => rowOf(peer).join('\0')));
  const leftOut = [...peers, ...like].filter(other => !wanted.has(other) && isFull(other) && !keys.has(rowOf(other).join('\0')));
  return {
    members,
    isSaid,
    required: lacked.slice(0, 1).map(({ name }) => name),
    leftOut: leftOut.length > 0 && { count: leftOut.length, first: rowOf(leftOut[0]) },
    strays: leftOut.length ? undefined : strayOf(members, list, fields, elements),
    lists: isSmall ? 1 : new Set(members.filter(isSaid).map(holderOf)).size,
    hidden: members.filter(peer => isSaid(peer) && !peer.checkVisibility()).length,
  };
}

/** A record in other markup, such as a leading article, shows by its fields' own names. @param {Element[]} members @param {Partial<List>} list @param {Field[]} fields @param {Element[]} elements */
function strayOf(members, list, fields, elements) {
  const own = new Set(members);
  const [first] = members.filter(member => fields.every(field => hitsOf(member, list, field).length));
  const named = fields.filter(field => !field.above && !field.after && field.column === undefined).flatMap(field => {
    const element = first && hitsOf(first, list, field)[0].element;
    return (element ? [element, ...ancestors(element, first)] : []).filter(at => at !== first && lastingClasses(at).some(name => !isLayout(name))).slice(0, 1);
  });
  const isOutside = (/** @type {Element} */ at) => ![at, ...ancestors(at)].some(above => own.has(above)) && at.checkVisibility() && shownText(at);
  const kinds = [...new Set(named.map(signatureOf))].map(kind => elements.filter(at => signatureOf(at) === kind && isOutside(at))).filter(found => found.length);
  const top = kinds.length > 1 && commonAncestor(kinds.map(([found]) => found));
  return top && !members.some(member => holds(top, member)) ? shownText(top).slice(0, 80) : undefined;
}

/** Selectors that give exactly the `members` that say anything. @param {Element} record @param {Element[]} members @param {(peer: Element) => boolean} isSaid @returns {RecordChoice[]} */
function recordChoices(record, members, isSaid) {
  if (record === document.body) return [{ record: 'body' }];
  const wanted = new Set(members);
  const said = members.filter(isSaid);
  const parents = [...new Set(members.map(member => member.parentNode))];
  const strangers = parents.flatMap(parent => [...(parent?.children ?? [])]).filter(other => other.localName === record.localName && !wanted.has(other));
  const marks = strangers.flatMap(other => {
    const own = [...oddClasses(other, record), ...other.classList].find(name => !members.some(member => member.classList.contains(name)));
    if (other.localName === 'tr' && !other.querySelector('td')) return [':has(> td)'];
    if (other.localName === 'tr' && other.children.length === 1) return [':has(> :nth-child(2))'];
    return !isSaid(other) ? [] : own ? [`:not(.${CSS.escape(own)})`] : other.role ? [`:not([role=${CSS.escape(other.role)}])`] : [];
  });
  const suffix = [...new Set(marks)].slice(0, 8).join('');
  /** @param {RecordChoice} choice */
  const isExact = choice => {
    const found = recordsOf(choice);
    const own = new Set(found);
    return said.every(member => own.has(member)) && found.every(other => wanted.has(other) || !isSaid(other));
  };
  const headings = record.localName === 'tr' && headingsOf(record);
  const choices = [];
  for (const { css } of recordSelectors(record)) {
    const forms = [{ record: css + suffix }, ...(headings ? [{ record: css + suffix, headings }] : [])];
    // A table's headings keep out any other table that a further page may have.
    choices.push(...forms.reverse().filter(isExact).slice(0, 1));
    if (choices.length === MOST_CHOICES) break;
  }
  const own = descriptors(record).find(({ css }) => said.every(member => member.matches(css)) && strangers.every(other => !isSaid(other) || !other.matches(css + suffix)))?.css;
  const places = parents.filter(parent => parent instanceof Element).map(parent => `${exactSelector(parent)} > ${own}${suffix}`);
  return choices.length ? choices : [{ record: places.join(', ') }].filter(choice => own && places.length && isExact(choice));
}

/**
 * What `given` leads to on this page.
 * @param {[string, string][][]} given The fields of each example.
 * @param {Map<string, Match>} [picked] The places of the first one's, if a person has clicked them.
 */
function propose([first, ...further], picked) {
  const elements = descendants(document.body);
  /** @type {Example[]} */
  const examples = [];
  for (const [name, value] of first) {
    const place = picked?.get(name);
    const { matches, isStruck } = place ? { matches: [place], isStruck: false } : matchesOf(value, elements);
    const hasSignIn = elements.some(element => element.matches('input[type=password]') && element.checkVisibility());
    if (!matches.length) return { missing: { name, value, isStruck, hasSignIn, nearest: nearestText(value, elements) } };
    examples.push({ name, value, matches });
  }
  const [hypothesis, ...others] = hypothesesOf(examples, elements);
  const part = examples.find(({ matches }) => matches.every(({ tier }) => tier === 2));
  if (!hypothesis) return part ? { missing: { name: part.name, value: part.value, nearest: shownText(part.matches[0].element).slice(0, 200) } } : { isScattered: true };
  const { record, list } = hypothesis.scope;
  const { members, isSaid, required, ...facts } = membersOf(hypothesis, examples, elements, further.map(fields => fields.map(([, value]) => value)));
  const styles = stylesAsSelectors(members);
  const candidates = hypothesis.candidates.map(own => distinct(own, members, list).map(candidate => ({ ...candidate, plain: plainFormOf(candidate.field, members, list, styles) })));
  const isApart = (/** @type {Hypothesis} */ other) => !members.some(member => holds(member, other.scope.record) || holds(other.scope.record, member));
  const rival = others.find(other => isApart(other) && other.score * 3 > hypothesis.score);
  return {
    list: { ...list, ...(required.length && { required }) },
    choices: recordChoices(record, members, isSaid),
    candidates,
    facts: { ...facts, rival: rival?.peers.length },
    pager: record === document.body ? undefined : pagerOf(members),
  };
}

/** Of those that read the same elements in the same way, a few are enough for other pages to choose from. @param {Candidate[]} candidates @param {Element[]} records @param {Partial<List>} list */
function distinct(candidates, records, list) {
  const sample = sampleOf(records, 400);
  const key = (/** @type {Candidate} */ { field, rank, match, level, reserve }) =>
    JSON.stringify([rank, match, level, reserve, field.pattern, /nth-last/.test(field.css ?? ''), sample.map(record => hitsOf(record, list, field).map(hit => hit.value))]);
  return [...Map.groupBy(candidates, key).values()].flatMap(group => group.sort((a, b) => a.cost - b.cost).slice(0, records.length > 400 ? 1 : 2));
}

/** What each candidate gives on this page. @param {any} proposal */
function observe({ list, choices, candidates }) {
  /** @type {Element[][]} */
  const found = choices.map(recordsOf);
  const records = [...new Set(found.toSorted((a, b) => b.length - a.length).flat())];
  return {
    title: document.title,
    memberships: found.map(own => (set => records.map(record => set.has(record)))(new Set(own))),
    columns: candidates.map((/** @type {Candidate[]} */ own) => own.map(candidate => columnOf(candidate, records, list))),
  };
}

/** Whether the document as it is served has all the records, so that there is nothing to wait for. @param {RecordChoice} choice */
async function comesWhole({ record }) {
  const served = await fetch(location.href, { cache: 'force-cache', signal: AbortSignal.timeout(10_000) }).then(response => response.text(), () => '');
  const sizeOf = (/** @type {Document} */ root) => String(all(root, record).map(found => (found.textContent ?? '').replace(/[^!-~]/g, '').length > 0));
  const parsed = new DOMParser().parseFromString(served, 'text/html');
  const lengthOf = (/** @type {Document} */ root) => all(root, record).reduce((sum, found) => sum + (found.textContent ?? '').replace(/[^!-~]/g, '').length, 0);
  return sizeOf(parsed) === sizeOf(document) && lengthOf(parsed) >= lengthOf(document);
}

const framesOf = () => descendants(document.body).filter(element => element.matches('iframe, frame')).slice(0, 10).map(frame => exactSelector(frame).replaceAll(' >>> :host > ', ' > ').replaceAll(' >>> ', ' '));
