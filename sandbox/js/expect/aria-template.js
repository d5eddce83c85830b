// The templates of `toMatchAriaSnapshot`: the part of YAML that snapshots are written in, and how they match a tree.

import { badInput } from '../page/arguments.js';

/** @typedef {import('../page/aria.js').AriaNode} AriaNode */
/** @typedef {{ text: string, pattern?: RegExp }} Wanted Text between slashes may be a pattern, or just that text. */
/**
 * @typedef {{ role: string, name?: Wanted, states: Record<string, string>, properties: Record<string, Wanted>,
 *   children: Template[] }} Template
 */

const QUOTED = String.raw`"(?:\\.|[^"\\])*"`;
const ENTRY = new RegExp(String.raw`^- +(?:'((?:[^']|'')*)'|((?:${QUOTED}|[^:]|:(?=\S))+?))(?::(?: +(.*))?)?$`);
const KEY = new RegExp(String.raw`^(/?[a-z]+)(?: +(${QUOTED}|/.*/))?((?: *\[\w+(?:=\w+)?\])*)$`);

/** @param {string} text @returns {string} */
const unquote = text =>
  text[0] === '"' ? JSON.parse(text) : text[0] === "'" ? text.slice(1, -1).replaceAll("''", "'") : text;

/** @param {string} text */
const squeeze = text => text.trim().replace(/\s+/g, ' ');

/** @param {string} text @returns {Wanted} */
function wantedOf(text) {
  try {
    return { text: squeeze(text), pattern: /^\/.+\/$/.test(text) ? new RegExp(text.slice(1, -1)) : undefined };
  } catch {
    return { text: squeeze(text) };
  }
}

/**
 * @param {string} role
 * @param {Wanted} [name]
 * @returns {Template}
 */
const templateOf = (role, name) => ({ role, name, states: {}, properties: {}, children: [] });

/** @param {string} source */
export function parseTemplate(source) {
  const root = templateOf('');
  /** `inner` is the indent of its children. @type {{ indent: number, inner?: number, template: Template }[]} */
  const open = [{ indent: -1, template: root }];
  const lines = source.split(/\r?\n/).filter(line => !/^\s*(#|$)/.test(line));
  for (let at = 0; at < lines.length; at++) {
    const indent = lines[at].search(/\S/);
    /** The lines of a YAML block that begins here, as one. */
    const block = () => {
      let text = '';
      while (lines[at + 1]?.search(/\S/) > indent) text += lines[++at];
      return text;
    };
    const isBlockKey = /^- +[|>][+-]?$/.test(lines[at].trim());
    const [, quotedKey, plainKey, inline] = isBlockKey ? ['', undefined, squeeze(block()), ''] : (ENTRY.exec(lines[at].trim()) ?? []);
    const [, role, name, states] = KEY.exec(quotedKey?.replaceAll("''", "'") ?? plainKey ?? '') ?? [];
    if (!role)
      throw badInput(
        `the snapshot line ${JSON.stringify(lines[at].trim())} is malformed; write it as - role "name" [state]: text`,
      );
    const value = /^[|>][+-]?$/.test(inline ?? '') ? block() : inline && unquote(inline);
    while (open[open.length - 1].indent >= indent) open.pop();
    const holder = open[open.length - 1];
    if ((holder.inner ??= indent) !== indent)
      throw badInput(`the snapshot line ${JSON.stringify(lines[at].trim())} is malformed; indent it as far as the one before it of its level`);
    const parent = holder.template;
    if (role[0] === '/') {
      parent.properties[role.slice(1)] = wantedOf(value ?? '');
      continue;
    }
    const template = templateOf(role, name ? (name[0] === '"' ? { text: squeeze(unquote(name)) } : wantedOf(name)) : undefined);
    for (const [, state, setting = 'true'] of states.matchAll(/\[(\w+)(?:=(\w+))?\]/g))
      template.states[state] = setting;
    if (value && role === 'text') template.name = wantedOf(value);
    else if (value) template.children.push(templateOf('text', wantedOf(value)));
    parent.children.push(template);
    open.push({ indent, template });
  }
  return root;
}

/** @param {string} text @param {Wanted} [wanted] */
const isWanted = (text, wanted) => !wanted?.text || wanted.text === text || !!wanted.pattern?.test(text);

/**
 * @param {AriaNode | string} node
 * @param {Template} template
 * @param {boolean} isDeep
 * @returns {boolean}
 */
function matches(node, template, isDeep) {
  if (typeof node === 'string') return template.role === 'text' && isWanted(node, template.name);
  return (
    node.role === template.role &&
    isWanted(node.name, template.name) &&
    Object.entries(template.states).every(([state, setting]) => String(node.states[state] ?? false) === setting) &&
    Object.entries(template.properties).every(
      ([name, wanted]) => name === 'children' || isWanted(node.properties[name] ?? '', wanted),
    ) &&
    matchesChildren(node.children, template, isDeep)
  );
}

/**
 * @param {(AriaNode | string)[]} nodes
 * @param {Template} template
 * @param {boolean} isDeep
 */
function matchesChildren(nodes, { children, properties }, isDeep) {
  const mode = properties.children?.text ?? (isDeep ? 'deep-equal' : 'contain');
  if (mode !== 'contain')
    return (
      nodes.length === children.length && nodes.every((node, at) => matches(node, children[at], mode === 'deep-equal'))
    );
  let found = 0;
  for (const node of nodes) if (found < children.length && matches(node, children[found], false)) found++;
  return found === children.length;
}

/**
 * Whether the template matches these nodes, or the children of any below them.
 * @param {(AriaNode | string)[]} nodes
 * @param {Template} template
 * @returns {boolean}
 */
export const matchesTemplate = (nodes, template) =>
  matchesChildren(nodes, template, false) ||
  nodes.some(node => typeof node !== 'string' && matchesTemplate(node.children, template));
