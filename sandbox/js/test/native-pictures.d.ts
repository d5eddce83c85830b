// Implemented in src/web/pictures.rs.

declare const native: {
  /** Of two PNG files. `different` counts pixels, and is there if their sizes agree; `difference` is a PNG file too. */
  compare(
    expected: Uint8Array,
    actual: Uint8Array,
    threshold: number,
  ): { sizes: [number, number][]; different?: number; difference?: Uint8Array };
};
export default native;
