/**
 * The next part of the body that `beginFetch` left on `call`.
 * @param {unknown} _args
 * @param {unknown} _nodes
 * @param {HeldCall} call
 */
async function readBody(_args, _nodes, call) {
  const PART_BYTES = 1 << 20;
  /** @type {BlobPart[]} */
  const chunks = [];
  let done = !call.body;
  for (let bytes = 0; call.body && !done && bytes < PART_BYTES; ) {
    const { value } = await call.body.read();
    done = !value;
    if (value) chunks[chunks.length] = value;
    bytes += value?.length ?? 0;
  }
  const reader = new FileReader();
  await new Promise((resolve, reject) => {
    reader.onload = resolve;
    reader.onerror = reject;
    reader.readAsDataURL(new Blob(chunks));
  });
  return { dataUrl: reader.result, done };
}
