// Damages good texts, and gives those on which a parser fails in another way than by saying what is wrong.
let state = Number(input.seed);
const below = count => (state = (Math.imul(state, 1103515245) + 12345) >>> 0, (state >>> 8) % count);
const oneOf = items => items[below(items.length)];
const PIECES = [...'"\'`\\/()[]{}<>&;:=|,*+~^$#.@- \n\t\0é', '\ud800', '>>', '😀', '99999999999999999999'];

function damaged(samples) {
  let text = oneOf(samples);
  for (let changes = 1 + below(3); changes > 0; changes--) {
    const [from, to] = [below(text.length + 1), below(text.length + 1)].sort((a, b) => a - b);
    const [part, other] = [text.slice(from, to), oneOf(samples)];
    const put = oneOf(['', oneOf(PIECES) + part, part.slice(1), other.slice(below(other.length)), part.slice(0, 9).repeat(oneOf([2, 2, 2, 3000])) + part]);
    text = text.slice(0, from) + put + text.slice(to);
  }
  return text;
}

const html = '<ul class=a><li id=b data-x="1 2">One<li><a href=/>Two</a></ul><h1>Title</h1>';
const parsed = new DOMParser().parseFromString(html, 'text/html');
const PARSERS = {
  xml: [
    text => new DOMParser().parseFromString(text, 'text/xml').documentElement?.outerHTML,
    ['<?xml version="1.0"?><!DOCTYPE a [<!ENTITY e "x">]><a xmlns:i="urn:i" b="&amp;&#x41;"><i:c/><![CDATA[d]]><!--e-->&e;</a>'],
  ],
  css: [text => parsed.querySelectorAll(text), ['ul.a > li:nth-child(2n+1):not(#b, [data-x~="2" i]) + li', ':is(h1, li:has(> a)) ~ *']],
  locator: [
    text => page.locator(text).count(),
    ['li:has-text("One") >> nth=-1', 'role=link[name=/t.o/i][level=1]', 'text="One" >> visible=true >> xpath=..', 'internal:has="a"', 'a:right-of(:text-matches("O.", "i"))'],
  ],
  aria: [
    text => expect(page.locator('body')).toMatchAriaSnapshot(text, { timeout: 1 }),
    ['- list:\n  - /children: equal\n  - listitem: /O\\w+/\n  - listitem:\n    - link "Two":\n      - /url: /\n- \'heading "Title" [level=1]\'\n- text: |\n    a\n'],
  ],
};

await page.setContent(html);
const [parse, samples] = PARSERS[input.parser];
const [faults, counts] = [[], { accepted: 0, refused: 0 }];
for (let round = 0; round < Number(input.rounds); round++) {
  const text = damaged(samples);
  try {
    await parse(text);
    counts.accepted++;
  } catch (error) {
    const isMismatch = /Received/.test(error.message);
    counts[isMismatch ? 'accepted' : 'refused']++;
    const isOurs = /cannot read propert|not a function|is not iterable|stack overflow|call stack|out of memory/i.test(error.message);
    if (isOurs && faults.length < 5) faults.push([text.slice(0, 120), text.length, error.message.slice(0, 200)]);
  }
}
return { faults, ...counts };
