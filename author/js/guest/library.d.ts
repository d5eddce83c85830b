// The host adds this file: the code of `js/page/`, and the picker's CSS.
declare const library: { code: string; style: string };
export default library;
