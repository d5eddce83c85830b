return (await sys.fetch({ url: input.url })).text;
