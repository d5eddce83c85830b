await sys.fetch({ url: input.url, saveTo: '/artifacts/body', timeoutMs: input.timeoutMs });
