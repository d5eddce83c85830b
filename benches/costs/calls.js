if (input.call === 'rest') return sleep(300);
const call = input.call === 'eval' ? () => sys.eval({ code: 'return 1 + 1' }) : () => sys.capabilities();
await call();
const began = performance.now();
for (let left = Number(input.count); left > 0; left--) await call();
return performance.now() - began;
