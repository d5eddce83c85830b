// Writes an accessibility tree as Playwright's YAML.

/**
 * @typedef {{ role: string, name: string, states: Record<string, unknown>, properties: Record<string, string>,
 *   children: (AriaNode | string)[] }} AriaNode
 */

/**
 * Text that YAML would read as something else.
 * @param {string} text
 */
const needsQuotes = text =>
  /^$|^[\s\-&*\],?!>|@"'#%[]|\s$|[\n\r{}`]|:(\s|$)|\s#|(?!\t)\p{Cc}|^(y|n|yes|no|true|false|on|off|null)$/iu.test(
    text,
  ) || !Number.isNaN(Number(text));

/** @param {string} text */
const scalar = text => (needsQuotes(text) ? JSON.stringify(text) : text);

/** The longest key that YAML allows is 1024 characters. */
const LONGEST_NAME = 900;

/**
 * @param {(AriaNode | string)[]} nodes
 * @param {string} indent
 * @returns {string[]}
 */
const linesOf = (nodes, indent) =>
  nodes.flatMap(node => {
    if (typeof node === 'string') return `${indent}- text: ${scalar(node)}`;
    const { role, name, states, properties, children } = node;
    const marks = Object.entries(states).map(([state, value]) =>
      value === true ? ` [${state}]` : ` [${state}=${value}]`,
    );
    const key = role + (name && name.length <= LONGEST_NAME ? ` ${JSON.stringify(name)}` : '') + marks.join('');
    const head = `${indent}- ${needsQuotes(key) ? `'${key.replaceAll("'", "''")}'` : key}`;
    const inner = Object.entries(properties).map(([property, value]) => `${indent}  - /${property}: ${scalar(value)}`);
    if (!inner.length && !children.length) return head;
    if (!inner.length && children.length === 1 && typeof children[0] === 'string')
      return `${head}: ${scalar(children[0])}`;
    return [`${head}:`, ...inner, ...linesOf(children, `${indent}  `)];
  });

/** @param {(AriaNode | string)[]} nodes */
export const renderAriaTree = nodes => linesOf(nodes, '').join('\n');
