/** What the host keeps a handle on while a function of this folder runs. */
interface HeldCall {
  timeoutMs: number;
  cancelled: boolean;
  onCancel?: () => void;
  body?: ReadableStreamDefaultReader<Uint8Array<ArrayBuffer>>;
}
