// Node's `console`.
export { console as default } from '../core/console.js';
