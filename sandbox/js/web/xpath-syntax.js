// Parses XPath 1.0.

/**
 * @typedef {{ axis: string, test: string, target?: string, predicates: Expression[] }} Step
 * `test` is a name, `*`, or a kind of node such as `text()`
 */
/**
 * @typedef {{ kind: 'value', value: string | number }
 *   | { kind: 'call', name: string, args: Expression[] }
 *   | { kind: 'operation', operator: string, left: Expression, right: Expression }
 *   | { kind: 'path', start: Expression | 'root' | 'context', predicates: Expression[], steps: Step[] }} Expression
 */

const NAME = '[\\p{L}_][\\p{L}\\p{N}\\p{M}_.-]*';
const TOKEN = new RegExp(
  `\\s*("[^"]*"|'[^']*'|\\d+\\.?\\d*|\\.\\d+|//|::|\\.\\.|[!<>]=|${NAME}(?::(?:\\*|${NAME}))?|[-/()[\\].@,|+*=<>])\\s*`,
  'guy',
);
/** From the loosest to the tightest. */
const OPERATORS = [['or'], ['and'], ['=', '!='], ['<', '<=', '>', '>='], ['+', '-'], ['*', 'div', 'mod']];
const NODE_KINDS = ['comment', 'node', 'processing-instruction', 'text'];
const AXES =
  'ancestor ancestor-or-self attribute child descendant descendant-or-self following following-sibling parent ' +
  'preceding preceding-sibling self';

/** @param {string} token */
const isName = (token = '') => /^[\p{L}_]/u.test(token);

/** @param {string} axis @returns {Step} */
const anyOn = axis => ({ axis, test: 'node()', predicates: [] });

/** @param {string} source @returns {Expression} */
export function parse(source) {
  const matches = [...source.matchAll(TOKEN)];
  const tokens = matches.map(match => match[1]);
  let at = 0;
  /** @param {string} why @returns {never} */
  function fail(why) {
    throw new SyntaxError(`'${source.slice(0, 200)}' is not a valid XPath 1.0 expression: ${why}`);
  }
  const unexpected = () => fail(at < tokens.length ? `'${tokens[at]}' is out of place` : 'it ends too early');
  const take = (/** @type {string[]} */ ...wanted) => (wanted.includes(tokens[at]) ? tokens[at++] : undefined);
  const expect = (/** @type {string} */ token) => take(token) ?? unexpected();

  /** @param {number} level @returns {Expression} */
  function expression(level = 0) {
    if (level === OPERATORS.length) return unary();
    let left = expression(level + 1);
    for (let operator; (operator = take(...OPERATORS[level])); ) {
      left = { kind: 'operation', operator, left, right: expression(level + 1) };
    }
    return left;
  }

  /** @returns {Expression} */
  function unary() {
    if (take('-')) return { kind: 'operation', operator: '*', left: { kind: 'value', value: -1 }, right: unary() };
    let left = path();
    while (take('|')) left = { kind: 'operation', operator: '|', left, right: path() };
    return left;
  }

  function predicates() {
    const found = [];
    for (; take('['); expect(']')) found.push(expression());
    return found;
  }

  /** @returns {Expression | undefined} */
  function primary() {
    const token = tokens[at] ?? '';
    if (/^(["']|\.?\d)/.test(token)) return at++, { kind: 'value', value: /^["']/.test(token) ? token.slice(1, -1) : Number(token) };
    if (take('(')) {
      const inner = expression();
      return expect(')'), inner;
    }
    if (!isName(token) || tokens[at + 1] !== '(' || NODE_KINDS.includes(token)) return undefined;
    at += 2;
    const args = tokens[at] === ')' ? [] : [expression()];
    while (take(',')) args.push(expression());
    return expect(')'), { kind: 'call', name: token, args };
  }

  /** @returns {Step} */
  function step() {
    const dots = take('.', '..');
    if (dots) return anyOn(dots === '.' ? 'self' : 'parent');
    let axis = take('@') ? 'attribute' : 'child';
    if (axis === 'child' && tokens[at + 1] === '::') {
      axis = take(...AXES.split(' ')) ?? unexpected();
      at++;
    }
    const name = isName(tokens[at]) || tokens[at] === '*' ? tokens[at++] : unexpected();
    if (!NODE_KINDS.includes(name) || !take('(')) return { axis, test: name, predicates: predicates() };
    const target = /^["']/.test(tokens[at]) ? tokens[at++].slice(1, -1) : undefined;
    return expect(')'), { axis, test: `${name}()`, target, predicates: predicates() };
  }

  /** @returns {Expression} */
  function path() {
    const start = primary() ?? (tokens[at]?.[0] === '/' ? 'root' : 'context');
    const filters = typeof start === 'string' ? [] : predicates();
    const steps = start === 'context' ? [step()] : [];
    for (let slash; (slash = take('/', '//')); ) {
      const isLoneRoot = slash === '/' && start === 'root' && !steps.length && !/^[\p{L}_*@.]/u.test(tokens[at] ?? '');
      if (!isLoneRoot) steps.push(...(slash === '//' ? [anyOn('descendant-or-self')] : []), step());
    }
    const isPlain = typeof start !== 'string' && !filters.length && !steps.length;
    return isPlain ? start : { kind: 'path', start, predicates: filters, steps };
  }

  const read = matches.reduce((length, match) => length + match[0].length, 0);
  if (read < source.length) fail(`it cannot be read from '${source.slice(read, read + 20)}'`);
  const parsed = expression();
  return at < tokens.length ? unexpected() : parsed;
}
