// Node's `path/posix`.
export { default } from './path.js';
