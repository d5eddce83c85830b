// The built-in modules.

/** The script's globals, for those who prefer to import them. */
declare module 'tabwarden' {
  export const input: typeof globalThis.input;
  export const secrets: typeof globalThis.secrets;
  export const enqueue: typeof globalThis.enqueue;
  export const enqueueLinks: typeof globalThis.enqueueLinks;
  export const toMarkdown: typeof globalThis.toMarkdown;
  export const sleep: typeof globalThis.sleep;
  export const fs: typeof globalThis.fs;
  export const sys: typeof globalThis.sys;
  export const page: typeof globalThis.page;
  export const context: typeof globalThis.context;
  export const expect: typeof globalThis.expect;
  export const $: typeof globalThis.$;
  export const $check: typeof globalThis.$check;
  export const $click: typeof globalThis.$click;
  export const $clickInList: typeof globalThis.$clickInList;
  export const $count: typeof globalThis.$count;
  export const $exists: typeof globalThis.$exists;
  export const $extract: typeof globalThis.$extract;
  export const $extractList: typeof globalThis.$extractList;
  export const $extractListMulti: typeof globalThis.$extractListMulti;
  export const $extractWithHover: typeof globalThis.$extractWithHover;
  export const $hover: typeof globalThis.$hover;
  export const $list: typeof globalThis.$list;
  export const $openTab: typeof globalThis.$openTab;
  export const $scrollBy: typeof globalThis.$scrollBy;
  export const $scrollIntoView: typeof globalThis.$scrollIntoView;
  export const $scrollToBottom: typeof globalThis.$scrollToBottom;
  export const $type: typeof globalThis.$type;
  export const $wait: typeof globalThis.$wait;
  export const $waitForStable: typeof globalThis.$waitForStable;
  /** In a spec of `tabwarden test`. */
  export const test: tabwarden.Test<tabwarden.Fixtures>;
}

declare module 'pawwork:stdlib/csv' {
  export function escapeCsv(value: unknown): string;
  /** A header line, then a line a row. `columns` defaults to every key, in first-seen order. */
  export function rowsToCsv(rows: object[], columns?: string[]): string;
}

declare module 'pawwork:stdlib/html' {
  export function escapeHtml(value: unknown): string;
  /** `title` is text, `body` HTML and `styles` CSS. */
  export function htmlDocument(parts?: { title?: string; body?: string; styles?: string }): string;
  export function tableHtml(rows: object[], columns?: string[]): string;
}

declare module 'pawwork:stdlib/table' {
  type Key<Row> = keyof Row | ((row: Row) => unknown);
  export function select<Row, Column extends keyof Row>(rows: Row[], columns: Column[]): Pick<Row, Column>[];
  export function groupBy<Row>(rows: Row[], key: Key<Row>): Record<string, Row[]>;
  /** A sorted copy. Rows that lack the key come last. */
  export function sortBy<Row>(rows: Row[], key: Key<Row>, direction?: 'asc' | 'desc'): Row[];
}

declare module 'pawwork:stdlib/runtime' {
  export const fs: tabwarden.Files;
  export const sys: tabwarden.Sys;
  export function writeJson(path: string, value: unknown, spacing?: number): Promise<tabwarden.Written>;
  export function readJson(path: string): Promise<any>;
}

declare module 'browserbot:stdlib/csv' {
  export * from 'pawwork:stdlib/csv';
}

declare module 'browserbot:stdlib/html' {
  export * from 'pawwork:stdlib/html';
}

declare module 'browserbot:stdlib/table' {
  export * from 'pawwork:stdlib/table';
}

declare module 'browserbot:stdlib/runtime' {
  export * from 'pawwork:stdlib/runtime';
}
