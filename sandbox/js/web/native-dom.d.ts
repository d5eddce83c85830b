// Implemented in src/web/dom. Its strings must be well formed.

/** A node is its number in document order; the document is 0. */
export interface Tree {
  type(node: number): number;
  name(node: number): string;
  namespace(node: number): [namespace: string, localName: string];
  /** The number after the node's last descendant. */
  end(node: number): number;
  parent(node: number): number | undefined;
  sibling(node: number, forward: boolean, elementsOnly: boolean): number | undefined;
  children(node: number, elementsOnly: boolean): number[];
  /** The fragment that a `<template>` holds. */
  content(node: number): number | undefined;
  attribute(node: number, name: string): string | undefined;
  attributes(node: number): [name: string, value: string][];
  text(node: number): string | undefined;
  /** These three are undefined where they depend on a style that only a browser knows. */
  innerText(node: number): string | undefined;
  style(node: number, name: string, pseudoElement: string | undefined): string | undefined;
  isRendered(node: number): boolean | undefined;
  applyStyles(sheets: [text: string, ...media: string[]][], width: number, height: number, hasTarget: boolean): void;
  markup(node: number, outer: boolean): string;
  markdown(node: number, base: string, charset: string, onlyMain: boolean): string;
  /** Whole web addresses, each once and without an anchor. */
  links(node: number, base: string, charset: string, onlyMain: boolean): string[];
  byId(id: string): number | undefined;
  byTag(node: number, name: string, local: boolean): number[];
  select(node: number, selector: string): number[];
  first(node: number, selector: string): number | undefined;
  closest(node: number, selector: string, climb: boolean): number | undefined;
}

declare const native: {
  parse(source: string, isXml: boolean, isPage: boolean): Tree;
  imports(sheet: string): [address: string, conditions: string][];
};
export default native;
