// The host adds this file: those of `js/saved/`, so that a list is explored by the code that will read it.
type Rows = Record<string, string>[];
export function readRows(tab: any, list: any): Promise<Rows>;
export function pagesAfter(tab: any, list: any, number?: number): Promise<{ url?: string }[]>;
export function controlOf(root: any, wanted: any): Promise<{ url?: string } | undefined>;
export function turnPage(list: any, shown: Rows, number: number): Promise<Rows | undefined>;
export function newRows(list: any, shown: Rows, rows: Rows): Rows;
export function joinPages(pages: Rows[], list: any): Rows;
export function readPage(root: Element, list: any): Rows;
