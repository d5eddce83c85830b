// Waits until the person closes the last tab. Pressing Enter in the terminal cancels it instead.
await sys.tabs.navigate({ url: input.url });
console.log('Sign in, then press Enter here to save the profile. Ctrl-C saves nothing.');
while ((await sys.tabs.list()).length > 0) await sleep(250);
