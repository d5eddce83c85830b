// From a hypothesis to selectors for its records.

/** @typedef {{ record: string, headings?: string }} RecordChoice */

const MOST_CHOICES = 6;
/** A later page may start with a record, so a bare position is the last resort. */
const EDGES = [':first-child:has(b, strong, th)', ':first-child[style]', ':first-child', ':last-child:has(b, strong, th)', ':last-child[style]'];

/** Selectors that give exactly the `members` that say anything. @param {Scope} scope @param {Element[]} members @param {(peer: Element) => boolean} isSaid @returns {RecordChoice[]} */
function recordChoices({ record, list: { start } }, members, isSaid) {
  if (record === document.body) return [{ record: 'body' }];
  const wanted = new Set(members);
  const said = members.filter(isSaid);
  const parents = [...new Set(members.map(member => member.parentNode))];
  // What begins a run of siblings may be a class or a position that no other selector would use.
  const opening = start && /^[.:]/.test(start) && !descriptors(record).some(({ css }) => css === start) ? start : '';
  const strangers = parents.flatMap(parent => [...(parent?.children ?? [])]).filter(other => other.localName === record.localName && other.matches(start ?? '*') && !wanted.has(other));
  const marks = strangers.flatMap(other => {
    const own = [...oddClasses(other, record), ...other.classList].find(name => !members.some(member => member.classList.contains(name)));
    if (other.localName === 'tr' && !other.querySelector('td')) return [':has(> td)'];
    if (other.localName === 'tr' && other.children.length === 1) return [':has(> :nth-child(2))'];
    if (!isSaid(other) && !(shownText(other) && isHeadingAmong(other, record))) return [];
    if (own) return [`:not(.${CSS.escape(own)})`];
    const isOwn = (/** @type {string} */ css) => other.matches(css) && !members.some(member => member.matches(css));
    const ways = [`[role=${CSS.escape(other.role ?? 'none')}]`, ':has(> [role=columnheader])', ...[...other.children].flatMap(child => oddClasses(child, record)).map(name => `:has(> .${CSS.escape(name)})`), ...EDGES];
    return ways.filter(isOwn).slice(0, 1).map(css => `:not(${css})`);
  });
  // A table may end in a message, such as "No more entries", that the first page does not have.
  if (record.localName === 'tr' && !start && members.every(member => member.children.length > 2)) marks.unshift(':has(> :nth-child(2))');
  const suffix = opening + [...new Set(marks)].slice(0, 8).join('');
  /** @param {RecordChoice} choice @param {(other: Element) => unknown} isInTheWay */
  const isExact = (choice, isInTheWay = isSaid) => {
    const found = recordsOf(choice);
    const own = new Set(found);
    return said.every(member => own.has(member)) && found.every(other => (wanted.has(other) && isSaid(other)) || !isInTheWay(other));
  };
  const headings = record.localName === 'tr' && headingsOf(record);
  const selectors = recordSelectors(record);
  /** @param {(other: Element) => unknown} isInTheWay @param {string} [more] */
  function choicesWithout(isInTheWay, more = '') {
    const found = [];
    for (const { css } of selectors) {
      const forms = [{ record: css + suffix + more }, ...(headings ? [{ record: css + suffix + more, headings }] : [])];
      // A table's headings keep out any other table that a further page may have.
      found.push(...forms.reverse().filter(choice => isExact(choice, isInTheWay)).slice(0, 1));
      if (found.length === MOST_CHOICES) break;
    }
    return found;
  }
  // Another way to read a field might find a value in a stranger, so a selector that takes in none is better.
  const opensAlike = record.firstElementChild && `:has(> ${CSS.escape(record.firstElementChild.localName)})`;
  const tries = [() => choicesWithout(other => shownText(other) || isSaid(other)), () => choicesWithout(isSaid), () => (opensAlike ? choicesWithout(isSaid, opensAlike) : [])];
  const choices = tries.reduce((found, choose) => (found.length ? found : choose()), /** @type {RecordChoice[]} */ ([]));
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
  const lead = leadOf(hypothesis, members, elements);
  const records = lead ? [lead.element, ...members] : members;
  const styles = stylesAsSelectors(records);
  const titles = columnTitlesAbove(record, elements);
  const candidates = hypothesis.candidates.map((own, at) =>
    distinct(own, records, list).map(candidate => ({
      ...candidate,
      plain: plainFormOf(candidate.field, records, list, styles),
      isNamesake: candidate.rank === 0 && mentions(candidate.field.css ?? '', examples[at].name),
      isCalled: isCalled(examples[at].name, hitsOf(record, list, candidate.field)[0].element, record, titles),
    })),
  );
  const isApart = (/** @type {Hypothesis} */ other) => !members.some(member => holds(member, other.scope.record) || holds(other.scope.record, member));
  const rival = others.find(other => isApart(other) && other.score * 3 > hypothesis.score);
  return {
    list: { ...list, ...(required.length && { required }) },
    choices: recordChoices(hypothesis.scope, members, isSaid).map(choice => (lead ? { record: `${lead.css}, ${choice.record}` } : choice)),
    candidates,
    facts: { ...facts, rival: rival?.peers.length, ...(lead && { hasLead: true, strays: undefined, leftOut: facts.leftOut && facts.leftOut.count > 1 && facts.leftOut }) },
    pager: record === document.body ? undefined : pagerOf(members.filter(isSaid)),
  };
}

/** Of those that read the same elements in the same way, a few are enough for other pages to choose from. @param {Candidate[]} candidates @param {Element[]} records @param {Partial<List>} list */
function distinct(candidates, records, list) {
  const sample = sampleOf(records, 400);
  const key = (/** @type {Candidate} */ { field, rank, match, level, reserve }) =>
    JSON.stringify([rank, match, level, reserve, field.pattern, ...[/nth-last/, / > /].map(step => step.test(field.css ?? '')), sample.map(record => hitsOf(record, list, field).map(hit => hit.value))]);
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

const framesOf = () => descendants(document.body).filter(element => element.matches('iframe, frame')).slice(0, 10).map(locatorOf);
