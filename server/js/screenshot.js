// Gives a picture within what models take, and a note if that is not all of the page.

const LONGEST_SIDE = 8000;
const MOST_BASE64_CHARS = 5_000_000;

const [left, top, width, height] = await page.evaluate(isWhole => {
  const sizes = [document.documentElement, document.body].flatMap(box => box ?? []);
  return isWhole
    ? [0, 0, Math.max(innerWidth, ...sizes.map(box => box.scrollWidth)), Math.max(innerHeight, ...sizes.map(box => box.scrollHeight))]
    : [scrollX, scrollY, innerWidth, innerHeight];
}, input.fullPage);
const clip = { x: left, y: top, width: Math.min(width, LONGEST_SIDE), height: Math.min(height, LONGEST_SIDE) };
for (;;) {
  const isWhole = clip.width === width && clip.height === height;
  const { base64 = '' } = await sys.screenshot({ format: 'jpeg', quality: 70, clip });
  const note = `This is the top left ${clip.width}x${clip.height} of ${width}x${height} pixels. Scroll, and leave out full_page, to see the rest.`;
  if (base64.length <= MOST_BASE64_CHARS) return [base64, isWhole ? null : note];
  clip.height = Math.ceil(clip.height / 2);
}
