// Screenshots and PDFs.

import { TIMEOUT, badInput, check, checkExclusive, checkOptions } from './arguments.js';
import { delivered, mediaTypeOf } from './files.js';
import { boxInViewport, runOn, tryOn } from './target.js';

/** @typedef {import('./arguments.js').Options} Options */
/** @typedef {import('./page.js').Page} Page */
/** @typedef {import('./deadline.js').Deadline} Deadline */

/** @type {Record<string, import('./arguments.js').Kind>} */
const SCREENSHOT = {
  ...TIMEOUT,
  animations: ['allow', 'disabled'],
  caret: ['hide', 'initial'],
  mask: 'array',
  maskColor: 'string',
  omitBackground: [false],
  path: 'string',
  quality: 'integer',
  scale: ['css', 'device'],
  style: 'string',
  type: ['png', 'jpeg'],
};

/** @param {Options} options */
function formatOf({ type, path, quality, mask = [] }) {
  const format = type ?? (path === undefined ? 'png' : /^image\/(png|jpeg)$/.exec(mediaTypeOf(path))?.[1]);
  if (!format) throw badInput('options.path must end in .png or .jpg, unless options.type is given');
  if (quality !== undefined && (format !== 'jpeg' || quality < 0 || quality > 100)) {
    throw badInput('options.quality is unsupported for the png screenshots, or is out of range\nIt is for JPEG alone, from 0 to 100; add type: "jpeg"');
  }
  for (const locator of mask) check('each of options.mask', locator, 'locator');
  return format === 'jpeg' ? { format, quality: quality ?? 80 } : { format };
}

/**
 * @param {Page} page
 * @param {Options} options
 * @param {Deadline} deadline
 * @param {() => Promise<object>} areaOf
 */
async function screenshot(page, options, deadline, areaOf) {
  const { animations, caret = 'hide', mask = [], maskColor: color = '#f0f', path } = options;
  const format = formatOf(options);
  const args = { style: options.style, hideCaret: caret === 'hide', stopAnimations: animations === 'disabled' };
  await page._tab.open();
  const frames = options.style || args.stopAnimations || mask.length ? page.frames() : [page.mainFrame()];
  let isChanged = mask.length > 0;
  try {
    const prepared = await Promise.all(frames.map(frame => frame._runIfReady('prepareScreenshot', args, deadline)));
    isChanged ||= prepared.some(Boolean);
    const area = await areaOf();
    for (const locator of mask) await tryOn(locator._target, 'mask', { color }, deadline);
    return await delivered((await page._tab.call('screenshot', { ...format, ...area, cssPixels: options.scale === 'css' }, deadline)).base64, path);
  } finally {
    if (isChanged) await Promise.allSettled(frames.map(frame => frame._runIfReady('endScreenshot', {})));
  }
}

/**
 * The whole pixels of the page that cover a box of the viewport.
 * @param {Page} page
 * @param {import('./target.js').Box} box
 * @param {Deadline} deadline
 */
async function clipOf(page, box, deadline) {
  const scroll = await page.mainFrame()._run('scrollOffset', {}, deadline);
  const [left, top] = [box.x + scroll.x, box.y + scroll.y];
  const [x, y] = [left, top].map(edge => Math.max(0, Math.floor(edge + 0.001)));
  return {
    clip: { x, y, width: Math.ceil(left + box.width - 0.001) - x, height: Math.ceil(top + box.height - 0.001) - y },
  };
}

/** @param {Page} page @param {Options} [given] */
export function screenshotOfPage(page, given) {
  const options = checkOptions(given, { ...SCREENSHOT, clip: 'box', fullPage: 'boolean' });
  const [{ clip, fullPage }, deadline] = [options, page._deadline(options)];
  if (clip && !(clip.width > 0 && clip.height > 0))
    throw badInput('options.clip must have a width and a height above 0');
  return screenshot(page, options, deadline, async () => {
    const isScaled = options.scale === 'css' && (page.context()._options.deviceScaleFactor ?? 1) !== 1;
    if (!clip && isScaled && !fullPage) return clipOf(page, { x: 0, y: 0, ...(await page.mainFrame()._run('extent', {}, deadline)) }, deadline);
    if (!clip) return { fullPage };
    const box = trimmed(clip, await page.mainFrame()._run('extent', { fullPage }, deadline));
    return fullPage ? { clip: box } : clipOf(page, box, deadline);
  });
}

/** @param {import('./target.js').Box} clip @param {{ width: number, height: number }} extent */
function trimmed(clip, extent) {
  const [x, y] = [Math.max(clip.x, 0), Math.max(clip.y, 0)];
  const width = Math.min(clip.x + clip.width, extent.width) - x;
  const height = Math.min(clip.y + clip.height, extent.height) - y;
  if (width > 0 && height > 0) return { x, y, width, height };
  throw badInput(
    `Clipped area is either empty or outside the resulting image\noptions.clip is outside the picture of ${extent.width} by ${extent.height}; move it, or add fullPage`,
  );
}

/** @param {import('./target.js').Target} target @param {Options} [given] */
export function screenshotOfElement(target, given) {
  const [options, page] = [checkOptions(given, SCREENSHOT), target.frame.page()];
  const deadline = page._deadline(options);
  return screenshot(page, options, deadline, async () => {
    const box = await boxInViewport(
      page._tab,
      await runOn(target, 'reveal', { states: ['visible'] }, deadline),
      deadline,
    );
    return clipOf(page, /** @type {import('./target.js').Box} */ (box), deadline);
  });
}

/**
 * In inches.
 * @type {Record<string, number[]>}
 */
const PAPERS = {
  letter: [8.5, 11],
  legal: [8.5, 14],
  tabloid: [11, 17],
  ledger: [17, 11],
  a0: [33.1, 46.8],
  a1: [23.4, 33.1],
  a2: [16.54, 23.4],
  a3: [11.7, 16.54],
  a4: [8.27, 11.7],
  a5: [5.83, 8.27],
  a6: [4.13, 5.83],
};

/** @type {Record<string, number>} */
const PER_INCH = { px: 96, in: 1, cm: 2.54, mm: 25.4 };

/** @param {string} name @param {string | number | undefined} length */
function inches(name, length) {
  if (length === undefined) return undefined;
  const [, number, unit = 'px'] = /^(\d*\.?\d+)\s*(px|in|cm|mm)?$/.exec(String(length).trim().toLowerCase()) ?? [];
  if (!number) throw badInput(`options.${name} must be a number of pixels, or a length in px, in, cm or mm`);
  return Number(number) / PER_INCH[unit];
}

/** @param {Page} page @param {Options} [options] */
export async function pdfOf(page, options) {
  const {
    path,
    format,
    width,
    height,
    margin,
    tagged = false,
    outline,
    ...same
  } = checkOptions(options, {
    displayHeaderFooter: 'boolean',
    footerTemplate: 'string',
    format: 'string',
    headerTemplate: 'string',
    height: 'any',
    landscape: 'boolean',
    margin: 'object',
    outline: 'boolean',
    pageRanges: 'string',
    path: 'string',
    preferCSSPageSize: 'boolean',
    printBackground: 'boolean',
    scale: 'number',
    tagged: 'boolean',
    width: 'any',
  });
  checkExclusive({ format, width }, 'format', 'width');
  checkExclusive({ format, height }, 'format', 'height');
  const sides = checkOptions(margin, { top: 'any', right: 'any', bottom: 'any', left: 'any' });
  const [marginTop, marginRight, marginBottom, marginLeft] = ['top', 'right', 'bottom', 'left'].map(
    side => inches(`margin.${side}`, sides[side]) ?? 0,
  );
  const [paperWidth, paperHeight] = format
    ? PAPERS[check('options.format', format.toLowerCase(), Object.keys(PAPERS))]
    : [inches('width', width), inches('height', height)];
  const params = {
    ...same,
    paperWidth,
    paperHeight,
    marginTop,
    marginRight,
    marginBottom,
    marginLeft,
    generateTaggedPDF: tagged,
    generateDocumentOutline: outline,
  };
  return delivered((await page._tab.call('page.pdf', { params })).base64, path);
}
