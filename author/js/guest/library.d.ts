// The host adds this file: the code of `js/page/` as one text, `reading.js` alone, the files of `js/saved/`, and the
// picker's CSS.
declare const library: { code: string; reading: string; saved: Record<string, string>; style: string };
export default library;
