// Node's `tty`.
export default { isatty: () => false };
