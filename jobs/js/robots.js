const { status, text } = await sys.fetch({ url: input.url });
// RFC 9309 asks crawlers to read at least 500 KiB.
return { status, text: text.slice(0, 512_000) };
