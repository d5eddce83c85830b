// The files of this folder become parts of a saved script, which also has this: `js/page/reading.js` as one function.
declare function readPage(root: Element, list: any): Record<string, string>[];
