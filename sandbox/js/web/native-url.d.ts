// Implemented in src/web/url.rs. Its strings must be well formed.

export type Parts = Record<string, string>;

declare const native: {
  parse(text: string, base: string | undefined): Parts | undefined;
  /** A link of a document in the encoding `charset`. */
  resolve(link: string, base: string, charset: string): string | undefined;
  change(href: string, part: string, value: string): Parts;
  parseQuery(query: string): [string, string][];
  encodeQuery(text: string): string;
};
export default native;
