// Generated for each worker by src/runtime/generated.rs.

/** The job's limits, by their settings' names. */
export const limits: Readonly<Record<string, number>>;
export const lazyGlobals: [path: string, names: string[]][];
export const platform: string;
export const arch: string;
/** The name of the script's first file. */
export const entry: string;
export const isService: boolean;
