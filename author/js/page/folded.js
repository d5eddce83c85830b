/** People type plain quotes and dashes, in any case, and do not see every space. @param {string} text */
const folded = text =>
  text
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[\s\u200b\u00ad]/g, '')
    .replace(/[‘’]/g, "'")
    .replace(/[“”]/g, '"')
    .replace(/[‐–—−]/g, '-');
