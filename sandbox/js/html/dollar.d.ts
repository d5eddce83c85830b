// Generated from the in-page library by src/runtime/generated.rs.

export const ops: Record<string, (args: any, call: any) => any>;
