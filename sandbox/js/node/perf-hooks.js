// Node's `perf_hooks`.
export default { performance };
