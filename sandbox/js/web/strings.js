/**
 * A value as the web's APIs read it: a string, with U+FFFD for half a surrogate pair.
 * @param {unknown} value
 */
export const asText = value => `${value}`.toWellFormed();
