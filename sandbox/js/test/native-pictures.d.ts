// Implemented in src/web/pictures.rs.

declare const native: {
  /** Of two PNG files. `different` counts pixels, and is there if their sizes agree; `difference` is a PNG file too. */
  compare(
    expected: Uint8Array,
    actual: Uint8Array,
    threshold: number,
  ): { sizes: [number, number][]; different?: number; difference?: Uint8Array };
  /** In hex. It is for the names of baselines. */
  sha1(text: string): string;
};
export default native;
