// Implemented in src/web/intl.rs. Its strings must be well formed.

declare const native: {
  /** The JSON of an entry of data/cldr.zip. */
  data(name: string): string | undefined;
  canonicalize(tag: string): string | undefined;
  likely(tag: string, add: boolean): string;
  collator(
    tag: string,
    sensitivity: string,
    ignorePunctuation: boolean | undefined,
  ): [compare: (left: string, right: string) => number, ignoresPunctuation: boolean, caseFirst: string];
  changeCase(text: string, tag: string, upper: boolean): string;
  segment(text: string, granularity: string): number[];
  localZone(): string | undefined;
  zoneName(name: string): string | undefined;
  zoneOffset(name: string, epochSeconds: number): [seconds: number, isDaylight: boolean] | undefined;
};
export default native;
