// Pages a second as an SVG bar chart, each group on a scale of its own.

/** @typedef {{ group: string, label: string, peer?: string, rate: number }} Bar */

const [WIDTH, LABELS, LONGEST, ROW] = [720, 220, 430, 24];

/** @param {Bar[]} bars */
export function chart(bars) {
  const shapes = [];
  let y = 8;
  for (const group of new Set(bars.map(bar => bar.group))) {
    const members = bars.filter(bar => bar.group === group).sort((a, b) => b.rate - a.rate);
    shapes.push(`<text x="16" y="${(y += ROW)}" font-weight="600">${group}: pages a second</text>`);
    for (const { label, peer, rate } of members) {
      const length = Math.round((rate / members[0].rate) * LONGEST);
      shapes.push(
        `<text x="${LABELS - 8}" y="${(y += ROW)}" text-anchor="end">${label}</text>`,
        `<rect x="${LABELS}" y="${y - 13}" width="${length}" height="17" rx="2" fill="${peer ? '#a9b1bc' : '#1f6feb'}"/>`,
        `<text x="${LABELS + length + 6}" y="${y}">${rate.toFixed(rate < 100 ? 1 : 0)}</text>`,
      );
    }
    y += ROW / 2;
  }
  const frame = `width="${WIDTH}" height="${y + 8}" font-family="sans-serif" font-size="13" fill="#1f2328"`;
  return `<svg xmlns="http://www.w3.org/2000/svg" ${frame}>\n<rect width="100%" height="100%" fill="#fff"/>\n${shapes.join('\n')}\n</svg>\n`;
}
