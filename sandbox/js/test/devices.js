// `devices`: which browser each name stands for, and the sizes of the commonest.

/** @type {Record<string, [number, number]>} */
const ANDROID_SIZES = {
  'Galaxy S9+': [320, 658],
  'Galaxy S24': [360, 780],
  'Pixel 5': [393, 727],
  'Pixel 7': [412, 839],
};
/** @type {Record<string, [number, number]>} */
const APPLE_SIZES = {
  'iPhone 12': [390, 664],
  'iPhone 13': [390, 664],
  'iPhone 14': [390, 664],
  'iPhone 15': [393, 659],
  'iPhone SE': [320, 568],
};

/** @param {string} name */
function describe(name) {
  const defaultBrowserType = /Firefox/.test(name) ? 'firefox' : /^iP|Safari/.test(name) ? 'webkit' : 'chromium';
  if (name.startsWith('Desktop ')) return { defaultBrowserType, isMobile: false };
  const [width, height] = ANDROID_SIZES[name] ?? APPLE_SIZES[name] ?? [];
  if (!width) return { defaultBrowserType, unknownDevice: name };
  const system = name in APPLE_SIZES ? 'iPhone; CPU iPhone OS 17_0 like Mac OS X' : `Linux; Android 14; ${name}`;
  const userAgent = `Mozilla/5.0 (${system}) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Mobile Safari/537.36`;
  return { defaultBrowserType, isMobile: true, viewport: { width, height }, userAgent };
}

/** @type {Record<string, object>} */
export const devices = new Proxy({}, { get: (_, name) => (typeof name === 'string' ? describe(name) : undefined) });
