// Generated from the syscall table by src/runtime/generated.rs.

/** The calls that are bound on `sys`, such as `tabs.open`. */
export const callNames: string[];
