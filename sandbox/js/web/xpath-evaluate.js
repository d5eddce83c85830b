// Evaluates XPath 1.0.

/** @typedef {import('./xpath-syntax.js').Expression} Expression */
/** @typedef {import('./xpath-syntax.js').Step} Step */
/** @typedef {number[] | string | number | boolean} Value nodes are in document order */
/** @typedef {{ node: number, position: number, size: number }} Context */
/** @typedef {(this: Evaluator, context: Context, ...args: any[]) => Value} Implementation */

/** @type {Record<string, (left: any, right: any) => boolean>} */
const COMPARISONS = {
  '=': (left, right) => left === right,
  '!=': (left, right) => left !== right,
  '<': (left, right) => left < right,
  '<=': (left, right) => left <= right,
  '>': (left, right) => left > right,
  '>=': (left, right) => left >= right,
};

/** @type {Record<string, (left: number, right: number) => number>} */
const ARITHMETIC = {
  '+': (left, right) => left + right,
  '-': (left, right) => left - right,
  '*': (left, right) => left * right,
  div: (left, right) => left / right,
  mod: (left, right) => left % right,
};

/** @param {string} text */
const words = text => text.split(/[ \t\r\n]+/).filter(Boolean);

/** @param {number[]} nodes */
const inOrder = nodes => [...new Set(nodes)].sort((one, other) => one - other);

/**
 * Each function's parameters and body. A letter is a type: nodes, string, float or boolean. One in upper case defaults
 * to the context node, `?` makes the last optional and `+` repeats it.
 * @type {Record<string, [string, Implementation]>}
 */
const FUNCTIONS = {
  last: ['', ({ size }) => size],
  position: ['', ({ position }) => position],
  count: ['n', (_, nodes) => nodes.length],
  id: ['s', function (_, ids) { return inOrder(words(ids).flatMap(id => this.nodes.tree.byId(id) ?? [])); }],
  name: ['N', function (_, [node]) { return node === undefined ? '' : this.nodes.name(node); }],
  'local-name': ['N', function (_, [node]) { return node === undefined ? '' : this.nodes.name(node).replace(/.*:/, ''); }],
  'namespace-uri': ['N', function (_, [node]) { return node === undefined ? '' : this.nodes.namespace(node); }],
  string: ['S', (_, text) => text],
  concat: ['ss+', (_, ...texts) => texts.join('')],
  'starts-with': ['ss', (_, text, start) => text.startsWith(start)],
  contains: ['ss', (_, text, part) => text.includes(part)],
  'substring-before': ['ss', (_, text, part) => text.slice(0, Math.max(0, text.indexOf(part)))],
  'substring-after': ['ss', (_, text, part) => (text.includes(part) ? text.slice(text.indexOf(part) + part.length) : '')],
  substring: ['sff?', (_, text, start, length) => {
    const [from, to] = [Math.round(start), length === undefined ? Infinity : Math.round(start) + Math.round(length)];
    return [...text].filter((__, at) => at + 1 >= from && at + 1 < to).join('');
  }],
  'string-length': ['S', (_, text) => [...text].length],
  'normalize-space': ['S', (_, text) => words(text).join(' ')],
  translate: ['sss', (_, text, from, to) => {
    const [old, replacements] = [[...from], [...to]];
    return [...text].map(char => (old.includes(char) ? (replacements[old.indexOf(char)] ?? '') : char)).join('');
  }],
  boolean: ['b', (_, value) => value],
  not: ['b', (_, value) => !value],
  true: ['', () => true],
  false: ['', () => false],
  lang: ['s', function ({ node }, language) {
    const { tree } = this.nodes;
    for (let at = /** @type {number | undefined} */ (Math.floor(node)); at !== undefined; at = tree.parent(at)) {
      const declared = tree.attribute(at, 'xml:lang');
      if (declared !== undefined) return `${declared}-`.toLowerCase().startsWith(`${language}-`.toLowerCase());
    }
    return false;
  }],
  number: ['F', (_, value) => value],
  sum: ['n', function (_, /** @type {number[]} */ nodes) { return nodes.reduce((sum, node) => sum + this.number([node]), 0); }],
  floor: ['f', (_, value) => Math.floor(value)],
  ceiling: ['f', (_, value) => Math.ceil(value)],
  round: ['f', (_, value) => Math.round(value)],
};

/**
 * Refuses an unknown function or a wrong number of arguments, even where no node would reach it.
 * @param {Expression} expression
 */
export function checkCalls(expression) {
  if (expression.kind === 'operation') [expression.left, expression.right].forEach(checkCalls);
  if (expression.kind === 'path') {
    if (typeof expression.start !== 'string') checkCalls(expression.start);
    [expression, ...expression.steps].flatMap(it => it.predicates).forEach(checkCalls);
  }
  if (expression.kind !== 'call') return;
  const { name, args } = expression;
  if (!Object.hasOwn(FUNCTIONS, name)) throw new SyntaxError(`XPath 1.0 has no function ${name}(); filter in JavaScript instead`);
  const [types] = FUNCTIONS[name];
  const most = types.replace(/\W/, '').length;
  if (args.length < most - Number(/[A-Z?]/.test(types)) || (args.length > most && !types.endsWith('+'))) {
    throw new SyntaxError(`XPath's ${name}() does not take ${args.length} arguments`);
  }
  args.forEach(checkCalls);
}

/** Whether a predicate can depend on a node's position. @param {Expression} predicate */
function isPositional(predicate) {
  const isTest =
    predicate.kind === 'path' ||
    (predicate.kind === 'operation' && !(predicate.operator in ARITHMETIC)) ||
    (predicate.kind === 'call' && ['contains', 'not', 'starts-with'].includes(predicate.name));
  return !isTest || /"name":"(position|last)"/.test(JSON.stringify(predicate));
}

export class Evaluator {
  /** @param {import('./xpath-nodes.js').Nodes} nodes */
  constructor(nodes) {
    this.nodes = nodes;
  }

  /** @param {Value} value */
  string(value) {
    return Array.isArray(value) ? (value.length ? this.nodes.text(value[0]) : '') : String(value);
  }

  /** @param {Value} value */
  number(value) {
    if (typeof value === 'number' || typeof value === 'boolean') return Number(value);
    const text = this.string(value);
    return /^[ \t\r\n]*-?(\d+\.?\d*|\.\d+)[ \t\r\n]*$/.test(text) ? Number(text) : NaN;
  }

  /** @param {Value} value */
  boolean(value) {
    return Array.isArray(value) ? value.length > 0 : Boolean(value);
  }

  /** @param {Value} value */
  nodeSet(value) {
    if (Array.isArray(value)) return value;
    throw new TypeError(`XPath needs nodes here, but has a ${typeof value}`);
  }

  /** @param {Expression} expression @param {Context} context @returns {Value} */
  evaluate(expression, context) {
    if (expression.kind === 'value') return expression.value;
    if (expression.kind === 'path') return this.#path(expression, context);
    if (expression.kind === 'call') return this.#call(expression, context);
    const { operator } = expression;
    const [left, right] = [this.evaluate(expression.left, context), () => this.evaluate(expression.right, context)];
    if (operator === 'or') return this.boolean(left) || this.boolean(right());
    if (operator === 'and') return this.boolean(left) && this.boolean(right());
    if (operator === '|') return inOrder([...this.nodeSet(left), ...this.nodeSet(right())]);
    if (operator in ARITHMETIC) return ARITHMETIC[operator](this.number(left), this.number(right()));
    return this.#compare(operator, [left, right()]);
  }

  /** @param {string} operator @param {Value[]} sides */
  #compare(operator, sides) {
    const has = (/** @type {string} */ type) => sides.some(side => typeof side === type);
    const isEquality = operator === '=' || operator === '!=';
    const type = !isEquality ? 'number' : has('boolean') ? 'boolean' : has('number') ? 'number' : 'string';
    const [lefts, rights] = sides.map(side => {
      const values = !Array.isArray(side) ? [side] : has('boolean') ? [side.length > 0] : side.map(node => [node]);
      return values.map(value => this[type](value));
    });
    return lefts.some(left => rights.some(right => COMPARISONS[operator](left, right)));
  }

  /** @param {{ name: string, args: Expression[] }} call @param {Context} context */
  #call({ name, args }, context) {
    const [types, body] = FUNCTIONS[name];
    const letters = types.replace(/\W/, '').toLowerCase();
    const values = !args.length && types ? [[context.node]] : args.map(arg => this.evaluate(arg, context));
    /** @type {Record<string, 'nodeSet' | 'string' | 'number' | 'boolean'>} */
    const conversions = { n: 'nodeSet', s: 'string', f: 'number', b: 'boolean' };
    return body.call(this, context, ...values.map((value, at) => this[conversions[letters[at] ?? letters[0]]](value)));
  }

  /** @param {number[]} nodes @param {Expression[]} predicates */
  #filter(nodes, predicates) {
    let kept = nodes;
    for (const predicate of predicates) {
      const size = kept.length;
      kept = kept.filter((node, at) => {
        const value = this.evaluate(predicate, { node, position: at + 1, size });
        return typeof value === 'number' ? value === at + 1 : this.boolean(value);
      });
    }
    return kept;
  }

  /** @param {Expression & { kind: 'path' }} path @param {Context} context */
  #path({ start, predicates, steps }, context) {
    let nodes = typeof start === 'string' ? [start === 'root' ? 0 : context.node] : this.nodeSet(this.evaluate(start, context));
    nodes = this.#filter(nodes, predicates);
    for (let at = 0; at < steps.length; at++) {
      let step = steps[at];
      const next = steps[at + 1];
      // `//a` need not visit every node to ask for its children.
      const isShortcut = step.axis === 'descendant-or-self' && step.test === 'node()' && !step.predicates.length;
      if (isShortcut && next?.axis === 'child' && !next.predicates.some(isPositional)) step = { ...steps[++at], axis: 'descendant' };
      nodes = inOrder(nodes.flatMap(node => this.#filter(this.nodes.select(step, node), step.predicates)));
    }
    return nodes;
  }
}
