// The link or button that leads to a list's next page.

const NEXT_WORDS =
  /^(next( page| results)?|older( posts| entries)?|weiter|nächste( seite)?|suivante?|siguiente|próxima|下一页|次へ)?\s*[›»>→]*$/i;

/** @returns {{ css: string, text?: string, url?: string, isInPager: boolean } | undefined} */
function nextControl() {
  const controls = [...document.querySelectorAll('a, button, [role=button]')].filter(control =>
    control.checkVisibility(),
  );
  /** @param {Element} control */
  const label = control => tidy(control.getAttribute('aria-label') ?? control.getAttribute('title'));
  const ways = controls.flatMap(control => {
    const [text, tag] = [read(control, {}), control.localName];
    /** @type {{ css: string, text?: string }[]} */
    const names = [];
    if (control.matches('[rel~=next]')) names.push({ css: `${tag}[rel~="next"]` });
    if (control.hasAttribute('aria-label') && /^(go to )?next( page)?$/i.test(label(control))) {
      names.push({ css: `${tag}[aria-label=${JSON.stringify(control.getAttribute('aria-label'))}]` });
    }
    if (text && NEXT_WORDS.test(text)) names.push({ css: tag, text });
    for (const holder of [control, control.parentElement ?? control]) {
      const name = lastingClasses(holder).find(name => /(^|[-_])next($|[-_])/i.test(name));
      if (name) names.push({ css: `.${CSS.escape(name)}${holder === control ? '' : ` > ${tag}`}` });
    }
    return names.slice(0, 1).map(name => ({ control, ...name }));
  });
  const { control, css, text } =
    best(ways, ({ text }) => [Number(text !== undefined && !/\p{L}/u.test(text)), text?.length ?? 0]) ?? {};
  if (!control || !css) return undefined;
  const url = control instanceof HTMLAnchorElement && /^https?:[^#]*$/.test(control.href) ? control.href : undefined;
  return { css, text, url, isInPager: !!control.closest('[class*=pagin i], [class*=pager i], [aria-label*=pagin i]') };
}
