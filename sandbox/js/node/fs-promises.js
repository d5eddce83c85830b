// Node's `fs/promises`.
export { promises as default } from './fs.js';
