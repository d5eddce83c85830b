const { status, text } = await sys.fetch({ url: input.url });
// RFC 9309 asks crawlers to read at least 500 KiB. Half a rule would be another rule.
const MOST_CHARS = 512_000;
const end = Math.max(text.lastIndexOf('\n', MOST_CHARS), text.lastIndexOf('\r', MOST_CHARS), 0);
return { status, text: text.length > MOST_CHARS ? text.slice(0, end) : text };
