// Writes the script for a list. Whatever came from the page goes in as JSON.
import library from './library';

/** @param {string} code */
const withoutTypes = code =>
  code
    .replace(/\/\*\* @type \{[^\n]*?\} \*\/\s*/g, '')
    .replace(/^\/\*\*\n[^]*?\*\/\n/gm, block => (block.includes('@typedef') ? '' : `/** ${block.split('\n')[1].slice(3)} */\n`))
    .replace(/\/\*\* ?(.*?) ?(@(param|returns) .*)?\*\/\n/g, (_, said) => (said ? `// ${said}\n` : ''))
    .trim();

/** One line for each setting, and for each field. @param {any} list */
function literalOf({ fields, ...rest }) {
  const line = (/** @type {[string, unknown]} */ [name, value]) => `${/^[a-z]\w*$/i.test(name) ? name : `[${JSON.stringify(name)}]`}: ${JSON.stringify(value)},`;
  const settings = Object.entries(rest).filter(([, value]) => value !== undefined).map(line);
  return ['{', ...[...settings, 'fields: {', ...Object.entries(fields).map(field => `  ${line(field)}`), '},'].map(text => `  ${text}`), '}'].join('\n');
}

/** @param {any} list @param {boolean} isOneJob */
export function scriptFor(list, isOneJob) {
  const { hasLinks, ...pager } = list.pager ?? {};
  const linked = isOneJob ? ['readAllPages(LIST)', 'links'] : ['readAndEnqueue(LIST)', 'jobs'];
  const [call, ...files] = !list.pager ? ['readRows(page, LIST)'] : [...(hasLinks ? linked : ['readAllTurns(LIST)', 'turning']), 'controls', ...(pager.next?.counter ? ['counting'] : [])];
  const reading = withoutTypes(library.reading).replace(/^(?=.)/gm, '  ');
  return [
    `// Made from an example. LIST says where the rows are, and the rest is the same in every such script.\nconst LIST = ${literalOf({ ...list, pager: list.pager && pager })};`,
    `return checked(LIST, await ${call});`,
    ...[...files, 'rows'].map(name => withoutTypes(library.saved[name])),
    `// Runs in the page.\nfunction readPage(_root, list) {\n  return rowsOf(list);\n\n${reading}\n}\n`,
  ].join('\n\n');
}
