// Stands in for `aria/`, which is a third of the library and which many scripts never need.

/** The supervisor then sends the whole library, and makes the call again. @type {(...values: any[]) => any} */
const needsAria = () => {
  throw fault('NEEDS_ARIA', '');
};

const [ariaReadOnly, ariaTreeOf, candidatesFor, descriptionOf, isHiddenFromAria] = Array(5).fill(needsAria);
const [labelsOf, nameOf, roleOf, textOfReferences] = Array(4).fill(needsAria);
const ARIA_STATES = new Proxy(/** @type {any} */ ({}), { get: needsAria });
