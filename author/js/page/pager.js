// What may lead to more of a list. Whether it does is found out by trying it.

const NEXT_WORDS =
  /^[[(›»>→❯⟩←«\s]*(go to |view |show )?(next( page| results| \d+( \p{L}+)?)?|older( posts| entries| articles)?|weiter|nächste( seite)?|ältere( beiträge)?|(page )?suivante?|(página )?siguiente|próxima|successiv[ao]|volgende|далее|下一页|次へ|다음)[\])›»>→❯⟩\s]*$/iu;
/** A blog's further pages have its earlier posts. */
const EARLIER_WORDS = /^\P{L}*(prev(ious)?|earlier)( page| posts| entries| articles)?\P{L}*$/iu;
const MORE_WORDS = /^(\+\s*)?((load|show|see|view|get)( \d+)? more( \p{L}+)?|more( results| posts| items| products)?|mehr( laden| anzeigen)?|(voir|afficher|charger) plus|(ver|cargar|mostrar) más)[\s.…↓]*(\(.*\))?$/iu;
const SLIDING = /carousel|slider|slick|swiper|splide|glide|slideshow|owl-|datepicker|calendar|lightbox/i;
const PAGER = '[class*=pager i], [class*=pagin i]';
const CONTROLS = 'a, button, [role=button], input[type=button], input[type=submit]';

/** Some pages listen for clicks on any element, and show that by the cursor alone. @param {Element} element */
function isControl(element) {
  if (element.matches(CONTROLS)) return true;
  if ((element.textContent?.length ?? 0) > 200 || element.closest(`${CONTROLS}, svg, label, summary`) || element.querySelector(CONTROLS)) return false;
  const [own, around] = [element, parentOf(element) ?? element].map(at => getComputedStyle(at).cursor === 'pointer');
  return own && !around;
}

/** @param {Element} control */
const addressOf = control => (control instanceof HTMLAnchorElement && !/^(#(?![/!])|javascript:|$)/.test(control.getAttribute('href') ?? '') ? control.href : '');

const COUNTER = /[?&;/]((?:p|pg|page|paged|pagina|seite|offset|ofs|start|skip|from)=|page\/)\d/i;
const ARROW_ICON = '[class*=-right i]:not([class*=double i]), [class*=forward i], [class*=next i]';

/** In any language, and with no text at all, a link's address can tell that it leads on. @param {Element} control */
function asCounting(control) {
  const counter = COUNTER.exec(addressOf(control))?.[1];
  const [here, there] = [location.href, addressOf(control)].map(address => countIn(address, counter ?? ''));
  if (!counter || there.rest !== here.rest || there.number <= here.number) return undefined;
  return { css: `a[href*=${JSON.stringify(counter)}]`, counter, rank: 5 };
}

/** "Newer posts" may be marked as next, and lead back. @param {Element} control */
function leadsBack(control) {
  const counter = COUNTER.exec(location.href)?.[1];
  const [here, there] = [location.href, addressOf(control)].map(address => countIn(address, counter ?? ''));
  return counter !== undefined && there.rest === here.rest && there.number < here.number;
}

/** A number in a word of another language counts pages if one link alone raises it, to 2. @param {Element[]} controls Those below the list. */
function countingAmong(controls) {
  const counted = controls.flatMap(control => [...addressOf(control).matchAll(/[?&/]([a-z_]+[=/])2(?![\w.-])/gi)].map(([, counter]) => ({ control, counter })));
  const numbersOf = (/** @type {string} */ counter) => new Set(controls.map(other => countIn(addressOf(other), counter).number).filter(Boolean));
  const found = counted.find(({ control, counter }) => countIn(addressOf(control), counter).rest === countIn(location.href, counter).rest && !countIn(location.href, counter).number && numbersOf(counter).size === 1);
  return found && { css: `a[href*=${JSON.stringify(found.counter)}]`, counter: found.counter, least: 2, words: shownText(found.control) };
}

/** @param {Element} control @returns {{ css: string, text?: string, counter?: string, rank: number } | undefined} */
function asNext(control) {
  const [text, tag] = [tidy(control.textContent), control.localName];
  if (control.matches('[rel~=next]')) return { css: `${tag}[rel~="next"]`, rank: 0 };
  const label = ['aria-label', 'title', 'value'].find(name => NEXT_WORDS.test(control.getAttribute(name) ?? ''));
  if (label) return { css: `${tag}[${label}=${JSON.stringify(control.getAttribute(label))}]`, rank: 1 };
  if (NEXT_WORDS.test(text)) return { css: tag, text: withAnyNumbers(text), rank: 1 };
  for (const holder of [control, control.parentElement ?? control]) {
    const name = [...holder.classList].find(name => /(^|[-_])(next|older)($|[-_])|[a-z]Next|^next[A-Z]/.test(name));
    if (name) return { css: `.${CSS.escape(name)}${holder === control ? '' : ` > ${tag}`}`, rank: 2 };
  }
  if (control.querySelector('img[alt^=next i]')) return { css: `${tag}:has(img[alt^="next" i])`, rank: 2 };
  if (/^[›>→❯⟩»]{1,2}$/.test(text)) return { css: tag, text, rank: text === '»' || text.length > 1 ? 4 : 3 };
  const value = control.getAttribute('value') ?? '';
  if (tag === 'input' && /^\s*[›>→❯⟩»]\s*$/.test(value)) return { css: `input[value=${JSON.stringify(value)}]`, rank: 3.5 };
  const icon = !text && control.closest(PAGER) && control.querySelector(ARROW_ICON);
  const name = icon && [...icon.classList].find(name => /right|forward|next/i.test(name));
  const byIcon = name && !addressOf(control) ? { css: `${tag}:has(.${CSS.escape(name)})`, rank: 3.5 } : undefined;
  return byIcon ?? (/^\d+$/.test(text) ? undefined : asCounting(control));
}

const CLAIM =
  /\b[01] ?(?:[-–]|to) ?\d+,? (?:of (?:about )?|out of |\((?:total:? )?)(?<total>\d[\d,]*)|(?:^|\bpage )1 ?(?:of|\/) ?(?<pages>\d+)(?![\d/])|^(?:found |there are |total:? )?(?<count>\d[\d,]*) (?:results|items|products|entries|records|rows|matches)(?: found| in total)?\.?$/gi;

/** Words near the list that say it has more than is shown. @param {Element} list @param {Element[]} records */
function claimOf(list, records) {
  const members = new Set(records);
  const around = ancestors(list).slice(0, 4).at(-1) ?? list;
  const texts = descendants(around).filter(at => (at.textContent?.length ?? 0) < 200 && /\d/.test(at.textContent ?? '') && ![at, ...ancestors(at, around)].some(above => members.has(above)) && at.checkVisibility());
  const numberOf = (/** @type {string | undefined} */ digits) => Number(digits?.replaceAll(',', '') ?? 0);
  const claims = texts.flatMap(at => [...shownText(at).matchAll(CLAIM)]).map(({ 0: text, groups = {} }) => ({ text, rows: numberOf(groups.total ?? groups.count), pages: numberOf(groups.pages) }));
  return claims.find(({ rows, pages }) => rows > records.length || pages > 1);
}

/** @param {Element[]} records */
function pagerOf(records) {
  const members = new Set(records);
  const list = commonAncestor([records[0], records[records.length - 1]]);
  /** @param {Element} control */
  const isOfList = control => {
    const around = [control, ...ancestors(control, commonAncestor([control, list]))];
    const isSliding = around.some(at => SLIDING.test(`${at.getAttribute('class')} ${at.getAttribute('aria-roledescription')}`));
    return !isSliding && !around.some(at => members.has(at)) && control.checkVisibility({ visibilityProperty: true });
  };
  const controls = descendants(document.body).filter(element => isControl(element) && isOfList(element));
  const distance = (/** @type {Element} */ control) => -ancestors(commonAncestor([control, list])).length;
  /** So that it does not find its like in a carousel or a record. @param {Element} control @param {{ css: string, text?: string }} way */
  function scoped(control, { css, text }) {
    const isLike = (/** @type {Element} */ other) => other.matches(css) && (!text || new RegExp(`^${text}$`, 'iu').test(tidy(other.textContent)));
    const isSame = (/** @type {Element} */ other) => other === control || (controls.includes(other) && addressOf(other) !== '' && addressOf(other) === addressOf(control));
    const hasRivals = descendants(document.body).some(other => isLike(other) && other.checkVisibility() && !isSame(other));
    const holder = ancestors(control).find(at => scopeDescriptors(at).some(({ rank }) => rank === 0)) ?? parentOf(control) ?? control;
    const named = hasRivals && scopeDescriptors(control).find(way => all(document, way.css).length === 1);
    const isAlone = !descendants(holder).some(other => isLike(other) && other.checkVisibility() && !isSame(other));
    const placed = () => (isAlone ? `${locatorOf(holder)} ${css}` : locatorOf(control));
    return { css: named ? named.css : hasRivals ? placed() : css, ...(text && { text }) };
  }
  const nexts = controls.filter(control => !leadsBack(control)).flatMap(control => [asNext(control)].filter(way => way !== undefined).map(way => ({ control, way })));
  const [next, linked] = [nexts, nexts.filter(({ control }) => addressOf(control))].map(own => best(own, ({ control, way }) => [Number(way.rank > 2), distance(control), way.rank]));
  const selectorOf = (/** @type {typeof next} */ { control, way }) => (way.counter ? { ...way, rank: undefined } : scoped(control, way));
  const below = controls.filter(control => records[records.length - 1].compareDocumentPosition(control) & Node.DOCUMENT_POSITION_FOLLOWING);
  const earlier = below.find(control => EARLIER_WORDS.test(tidy(control.textContent)) && addressOf(control) && !leadsBack(control));
  const letters = controls.filter(control => /^\p{Lu}$/u.test(tidy(control.textContent)) && ![location.href, ''].includes(addressOf(control).replace(/#.*/, '')));
  const more = best(controls.filter(control => MORE_WORDS.test(tidy(control.textContent))), control => [distance(control)]);

  const numberOf = (/** @type {Element} */ control) => Number(/^(?:page\s*)?(\d{1,6})$/i.exec(tidy(control.textContent))?.[1]);
  const numbered = controls.filter(numberOf);
  const holders = [...new Set(numbered.flatMap(control => ancestors(control, document.body).slice(0, 3)))];
  const numbersIn = (/** @type {Element} */ holder) => (holder.textContent?.length ?? 0) > 2000 ? [] : descendants(holder).filter(at => !at.children.length).map(numberOf).filter(Boolean);
  /** Years and sizes of pages are numbers too. @param {Element} holder */
  const isPager = holder => {
    const numbers = [...numbersIn(holder), ...(ownText(holder).match(/\d+/g) ?? []).map(Number)];
    const isTable = holder.matches('table, tbody') && holder.querySelectorAll('tr').length > 2;
    return !holds(holder, records[0]) && !isTable && numbers.includes(1) && numbers.some(number => numbers.includes(number + 1));
  };
  // Numbers that are further off than the list's own Next belong to another list.
  const isNear = (/** @type {Element} */ holder) => !next || next.way.rank > 2 || distance(holder) <= distance(next.control);
  const pager = best(holders.filter(holder => isPager(holder) && isNear(holder)), holder => [distance(holder), -ancestors(holder).length]);
  const near = tidy([pager, next?.control].map(at => at && ancestors(at).slice(0, 3).findLast(above => !holds(above, records[0]))?.textContent).join(' '));
  const told = Number(/\bpage\s*\d+\s*(?:of|\/)\s*([\d,]+)/i.exec(near)?.[1].replaceAll(',', ''));
  const holderSelector = (/** @type {Element} */ holder) => {
    const addresses = (/** @type {Element} */ at) => [...at.querySelectorAll('a')].map(addressOf).join('');
    const isTwin = (/** @type {Element} */ other) => other === holder || (addresses(other) !== '' && addresses(other) === addresses(holder));
    const named = scopeDescriptors(holder).find(({ css, rank }) => rank === 0 && all(document, css).every(isTwin) && all(document, css).length > 0);
    return named?.css ?? locatorOf(holder);
  };
  const leadsOn = (/** @type {Element} */ control) => control.parentElement?.closest(PAGER) && !control.closest(PAGER)?.contains(list) && numberOf(control) !== 1 && ![location.href, ''].includes(addressOf(control));
  const countsUp = (/** @type {HTMLSelectElement} */ { options }) => options.length > 1 && [...options].every(({ text }, at) => /\d+/.exec(text)?.[0] === String(at + 1));
  const hasPageMenu = [...document.querySelectorAll('select')].some(menu => isOfList(menu) && countsUp(menu));
  return {
    seemsToGoOn: hasPageMenu || controls.some(control => (control === next?.control ? next.way.rank < 3 : leadsOn(control)) && !control.closest(':disabled, [aria-disabled=true], [class*=disabled i]')),
    next: next && selectorOf(next),
    lastResort: linked ? linked !== next && selectorOf(linked) : (countingAmong(below) ?? (earlier && { ...scoped(earlier, { css: 'a', text: literally(tidy(earlier.textContent)) }), words: shownText(earlier) })),
    hasLetters: letters.length > 2,
    isLater: controls.some(leadsBack) && Number(/\d+/.exec(location.href.slice(COUNTER.exec(location.href)?.index))) > 1,
    claim: claimOf(list, records),
    numbers: pager && holderSelector(pager),
    byCursor: (pager && numbered.some(control => holds(pager, control) && !control.matches(CONTROLS))) || undefined,
    more: more && scoped(more, { css: more.localName, text: withAnyNumbers(tidy(more.textContent)) }),
    pages: told || (pager && !/(\.\.\.|…)$/.test(shownText(pager)) && Math.max(...numbered.filter(control => holds(pager, control)).map(numberOf))) || undefined,
  };
}
