const PATHS = [
  '//li/a',
  '//LI[2]/a/text()',
  '(//a)[last()]',
  '//li[a][position() mod 2 = 1]/@data-price',
  '//a[1]',
  '//li[contains(concat(" ", @class, " "), " y ")]',
  '//a[normalize-space() = "First item"]/../following-sibling::li[1]',
  '//a[. = "Third"]/preceding::a[1] | //title',
  '//a[starts-with(@href, "//")]/ancestor::*[2]/@*',
  '//li[@data-price > 1 and not(@class)]/node()',
  '//ol/li[1]/following::text()[normalize-space()][2]',
  '//li[count(a) = 2]/preceding-sibling::*[last()]//comment()',
  '/html/body/*[last()]/self::ol/@data-n/..',
  'id("address")/b',
  'sum(//@data-price) div -count(//ol/li) * 2',
  'substring(//a, 1.5, 3)',
  'translate(substring-after(//a[2]/../a, "T"), "hir", "HI")',
  'concat(name(//*[@data-n]), round(2.5), string-length(//title), 1 = 1)',
  '//@data-price = 20 and //@data-price != 20 and //nothing = false()',
  'number("1e3")',
  '//a[',
  '//a[ends-with(., "d")]',
  '//nothing[contains(.)]',
];

const read = (paths, root = document) => {
  const found = paths.map(path => {
    try {
      const result = root.evaluate(path, root, null, XPathResult.ANY_TYPE, null);
      if (result.resultType < 4) return String(result[['numberValue', 'stringValue', 'booleanValue'][result.resultType - 1]]);
      const nodes = root.evaluate(path, root, null, XPathResult.ORDERED_NODE_SNAPSHOT_TYPE, null);
      const all = Array.from({ length: nodes.snapshotLength }, (_, at) => nodes.snapshotItem(at));
      return all.map(node => `${node.nodeName} ${node.textContent}`).join('|');
    } catch (error) {
      return error.name;
    }
  });
  const texts = [...root.querySelectorAll('.text, li, table')].map(element => element.innerText);
  return [...found, ...texts, ...[...root.links].map(link => link.href)];
};

const parsed = new DOMParser().parseFromString((await sys.fetch({ url: input.url })).text, 'text/html');
const [ours, theirs] = [read(PATHS, parsed), await page.evaluate(read, PATHS)];
return {
  differences: theirs.flatMap((value, at) => (value === ours[at] ? [] : [[PATHS[at] ?? at, ours[at], value]])),
  address: parsed.getElementById('address').innerText,
};
