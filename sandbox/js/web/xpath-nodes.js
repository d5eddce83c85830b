// A parsed document as XPath sees it. A node is its number; an attribute is its element's, plus a fraction.

/** @typedef {import('./xpath-syntax.js').Step} Step */

const ATTRIBUTE_STEP = 2 ** -20;
const KINDS = { 'text()': 3, 'processing-instruction()': 7, 'comment()': 8 };
const [ELEMENT, ATTRIBUTE, DOCTYPE] = [1, 2, 10];

/** @param {number} start @param {number} end */
const range = (start, end) => Array.from({ length: Math.max(0, end - start) }, (_, at) => start + at);

/** @param {number | undefined} first @param {(node: number) => number | undefined} next */
function chain(first, next) {
  const nodes = [];
  for (let node = first; node !== undefined; node = next(node)) nodes.push(node);
  return nodes;
}

export class Nodes {
  #isHtml;
  #namespaceOf;

  /**
   * @param {import('./dom.js').Owner} owner
   * @param {(prefix: string) => string | null | undefined} [namespaceOf]
   */
  constructor(owner, namespaceOf) {
    this.tree = owner.tree;
    this.#isHtml = owner.contentType === 'text/html';
    this.#namespaceOf = namespaceOf;
  }

  /** @param {number} node */
  type(node) {
    return node % 1 ? ATTRIBUTE : this.tree.type(node);
  }

  /** Its name and value. @param {number} node */
  attribute(node) {
    return this.tree.attributes(Math.floor(node))[(node % 1) / ATTRIBUTE_STEP - 1];
  }

  /** @param {number} node */
  parent(node) {
    return node % 1 ? Math.floor(node) : this.tree.parent(node);
  }

  /** @param {number} node @returns {string} */
  text(node) {
    if (node % 1) return this.attribute(node)[1];
    return this.tree.text(node) ?? this.tree.children(node, true).map(child => this.text(child)).join('');
  }

  /** With its prefix. @param {number} node */
  name(node) {
    if (node % 1) return this.attribute(node)[0];
    const name = this.tree.name(node);
    return name[0] === '#' ? '' : this.#isHtml ? this.tree.namespace(node)[1] : name;
  }

  /** @param {number} node */
  namespace(node) {
    return this.type(node) === ELEMENT ? this.tree.namespace(node)[0] : '';
  }

  /** In the order of the axis. @param {string} axis @param {number} node @returns {number[]} */
  #on(axis, node) {
    const [{ tree }, isAttribute] = [this, node % 1 > 0];
    const ancestors = () => chain(this.parent(node), at => this.parent(at));
    const end = isAttribute ? Math.ceil(node) : tree.end(node);
    switch (axis) {
      case 'self':
        return [node];
      case 'parent':
        return chain(this.parent(node), () => undefined);
      case 'ancestor':
        return ancestors();
      case 'ancestor-or-self':
      case 'descendant-or-self':
        return [node, ...this.#on(axis.split('-')[0], node)];
      case 'following':
        return range(end, tree.end(ancestors().at(-1) ?? node));
      case 'preceding':
        return range(ancestors().at(-1) ?? node, Math.floor(node)).filter(at => tree.end(at) <= node).reverse();
    }
    if (isAttribute) return [];
    if (axis === 'child') return tree.children(node, false);
    if (axis === 'descendant') return range(node + 1, end);
    if (axis === 'attribute') return tree.attributes(node).map((_, at) => node + (at + 1) * ATTRIBUTE_STEP);
    const next = (/** @type {number} */ at) => tree.sibling(at, axis === 'following-sibling', false);
    return chain(next(node), next);
  }

  /** A name with no prefix matches in any namespace, and with no resolver a prefix is taken as it is written. @param {Step} step @param {number} node */
  passes({ axis, test, target }, node) {
    const type = this.type(node);
    if (test === 'node()') return type !== DOCTYPE;
    if (test.endsWith(')')) return type === KINDS[/** @type {'text()'} */ (test)] && (!target || this.tree.name(node) === target);
    if (type !== (axis === 'attribute' ? ATTRIBUTE : ELEMENT)) return false;
    if (test === '*') return true;
    const [name, [prefix, local]] = [this.name(node), test.split(':')];
    if (this.#isHtml) return name.toLowerCase() === test.toLowerCase();
    if (local === undefined) return name === test;
    const namespace = type === ELEMENT && this.#namespaceOf?.(prefix);
    const isInside = namespace ? this.namespace(node) === namespace : name.startsWith(`${prefix}:`);
    return isInside && (local === '*' || name.split(':').at(-1) === local);
  }

  /** The nodes that pass a step's test, in the order of its axis. @param {Step} step @param {number} node */
  select(step, node) {
    const { axis, test } = step;
    if (axis === 'descendant' && !(node % 1) && /^[^:(]+$/.test(test)) return this.tree.byTag(node, test, false);
    return this.#on(axis, node).filter(found => this.passes(step, found));
  }
}
