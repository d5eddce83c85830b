// Implemented in src/web/text.rs. Its strings must be well formed.

declare const native: {
  encode(text: string): Uint8Array;
  encodingName(label: string): string | undefined;
  /** When `fatal`, the function gives no text for malformed bytes. */
  decoder(label: string, fatal: boolean, keepBom: boolean): (bytes: Uint8Array, last: boolean) => string | undefined;
};
export default native;
