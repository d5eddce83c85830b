// `document.evaluate`, for the documents of `DOMParser`.
import { INDEX, OWNER } from './dom-base.js';
import { asText } from './strings.js';
import { Evaluator, checkCalls } from './xpath-evaluate.js';
import { Nodes } from './xpath-nodes.js';
import { parse } from './xpath-syntax.js';

const TYPES = (
  'ANY NUMBER STRING BOOLEAN UNORDERED_NODE_ITERATOR ORDERED_NODE_ITERATOR UNORDERED_NODE_SNAPSHOT ' +
  'ORDERED_NODE_SNAPSHOT ANY_UNORDERED_NODE FIRST_ORDERED_NODE'
).split(' ');

export class XPathResult {
  #value;
  #next = 0;

  static {
    const constants = Object.fromEntries(TYPES.map((name, type) => [`${name}_TYPE`, type]));
    for (const holder of [this, this.prototype]) Object.assign(holder, constants);
  }

  /** @param {number} type @param {any} value */
  constructor(type, value) {
    this.resultType = type;
    this.#value = value;
  }

  /** @param {string} member @param {number[]} types */
  #as(member, ...types) {
    if (types.includes(this.resultType)) return this.#value;
    throw new TypeError(`this result has no ${member}; ask evaluate for XPathResult.${TYPES[types.at(-1) ?? 0]}_TYPE`);
  }

  get numberValue() {
    return this.#as('numberValue', 1);
  }

  get stringValue() {
    return this.#as('stringValue', 2);
  }

  get booleanValue() {
    return this.#as('booleanValue', 3);
  }

  iterateNext() {
    return this.#as('iterateNext', 4, 5)[this.#next++] ?? null;
  }

  get snapshotLength() {
    return this.#as('snapshotLength', 6, 7).length;
  }

  /** @param {number} index */
  snapshotItem(index) {
    return this.#as('snapshotItem', 6, 7)[index] ?? null;
  }

  get singleNodeValue() {
    return this.#as('singleNodeValue', 8, 9)[0] ?? null;
  }

  toJSON() {
    throw new TypeError('an XPathResult is not JSON data; use its stringValue, or the textContent of its nodes');
  }
}

/** @param {import('./dom.js').Owner} owner @param {Nodes} nodes @param {number} node */
function attributeNode(owner, nodes, node) {
  const [name, value] = nodes.attribute(node);
  const fields = { nodeType: 2, name, nodeName: name, value, nodeValue: value, textContent: value };
  const ownerElement = { value: owner.node(Math.floor(node), true) };
  return Object.freeze(Object.defineProperties(fields, { ownerElement, [OWNER]: { value: owner }, [INDEX]: { value: node } }));
}

export class XPathEvaluator {
  /**
   * @param {string} expression
   * @param {any} context
   * @param {any} [resolver]
   * @param {number | null} [type]
   */
  evaluate(expression, context, resolver, type) {
    const owner = context?.[OWNER];
    if (!owner) throw new TypeError("evaluate's second argument is the node to start from, such as the document");
    const wanted = type ?? 0;
    if (!TYPES[wanted]) throw new TypeError(`${type} is not one of XPathResult's types`);
    const parsed = parse(asText(expression));
    checkCalls(parsed);
    const nodes = new Nodes(owner, resolver?.lookupNamespaceURI?.bind(resolver) ?? resolver ?? undefined);
    const evaluator = new Evaluator(nodes);
    const value = evaluator.evaluate(parsed, { node: context[INDEX], position: 1, size: 1 });
    const resultType = wanted || ['number', 'string', 'boolean', 'object'].indexOf(typeof value) + 1;
    const conversion = /** @type {const} */ (['number', 'string', 'boolean'])[resultType - 1];
    if (conversion) return new XPathResult(resultType, evaluator[conversion](value));
    const found = evaluator.nodeSet(value).slice(0, resultType >= 8 ? 1 : undefined);
    return new XPathResult(resultType, found.map(node => (node % 1 ? attributeNode(owner, nodes, node) : owner.node(node))));
  }
}
