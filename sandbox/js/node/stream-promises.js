// Node's `stream/promises`.
export { promises as default } from './stream.js';
