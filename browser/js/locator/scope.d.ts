// What the host puts in scope for the files of this folder.

interface Call {
  timeoutMs: number;
  signal: AbortSignal;
  nodes: Node[];
}

declare const ops: Record<string, (args: any, call: Call) => unknown>;
declare function fault(code: string, message: string): Error;
