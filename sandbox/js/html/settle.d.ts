// Generated from the in-page library by src/runtime/generated.rs.

export function settle(
  action: () => unknown,
  limit: number,
  ours?: boolean,
): Promise<{ value?: unknown; error?: { code: string; message: string } }>;
