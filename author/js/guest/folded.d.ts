// The host adds this file, which is `js/page/folded.js`.
export function folded(text: string): string;
