// Gives the classes of `dom-base.js` the rest of their members.
import { strictMethods } from '../core/arguments.js';
import { CharacterData, Document, Element, Node, ParentNode, refuseChange } from './dom-base.js';
import { DocumentMembers } from './dom-document.js';
import { ElementMembers } from './dom-element.js';
import { CONSTANTS, CharacterDataMembers, NodeMembers, ParentMembers } from './dom-node.js';

const MUTATORS =
  'after append appendChild before cloneNode createDocumentFragment createElement createTextNode ' +
  'insertAdjacentElement insertAdjacentHTML insertAdjacentText insertBefore prepend remove removeAttribute ' +
  'removeChild replaceChild replaceChildren replaceWith setAttribute toggleAttribute write';

/**
 * @param {Function} base
 * @param {Function} members
 */
function add(base, members) {
  strictMethods(members);
  for (const name of Reflect.ownKeys(members.prototype)) {
    if (name === 'constructor') continue;
    const member = /** @type {PropertyDescriptor} */ (Object.getOwnPropertyDescriptor(members.prototype, name));
    // In non-strict code, an assignment with no setter would be silently ignored.
    if (member.get) member.set = refuseChange(`setting ${String(name)}`);
    Object.defineProperty(base.prototype, name, member);
  }
}

add(Node, NodeMembers);
add(CharacterData, CharacterDataMembers);
add(ParentNode, ParentMembers);
add(Document, DocumentMembers);
add(Element, ElementMembers);
Object.assign(Node, CONSTANTS);
Object.assign(Node.prototype, CONSTANTS);
for (const name of MUTATORS.split(' ')) Reflect.set(Node.prototype, name, refuseChange(name));
