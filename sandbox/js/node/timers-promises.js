// Node's `timers/promises`.
export { promises as default } from './timers.js';
