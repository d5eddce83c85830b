// The built-in modules.

/** The script's globals, for those who prefer to import them. */
declare module 'tabwarden' {
  export {
    input, secrets, enqueue, sleep, fs, sys, page, context, expect, $, $check, $click, $clickInList, $count,
    $exists, $extract, $extractList, $extractListMulti, $extractWithHover, $hover, $list, $openTab, $scrollBy,
    $scrollIntoView, $scrollToBottom, $type, $wait, $waitForStable,
  };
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
