// The report of `test` or `check`: a grid of tests, or kinds of fault, by sites; and the details of what went wrong.

/**
 * @typedef {{ status: string, label: string, details: Detail[] }} Cell
 * @typedef {{ title: string, text: string, pictures: [string, string][], trace: string | null }} Detail
 * @typedef {{ title: string, totals: [string, string][], heading: string, sites: string[], rows: { name: string, place: string, cells: (Cell | null)[] }[] }} Grid
 */
{
  /** @type {Grid} */
  const { title, totals, heading, sites, rows } = pageData();
  /** @param {string} path */
  const beside = path => `./${path.split('/').map(encodeURIComponent).join('/')}`;

  /** @param {Detail} detail */
  const detailView = ({ title, text, pictures, trace }) => [
    h('div.row', h('b.wrap.grow', title), trace && h('a', { href: beside(trace) }, 'Open the trace')),
    text && h('pre.notice', text),
    pictures.length > 0 &&
      h(
        'div.columns',
        pictures.map(([name, path]) =>
          h(
            'figure',
            { style: 'max-width:640px' },
            h('a', { href: beside(path) }, h('img', { src: beside(path), alt: name, loading: 'lazy' })),
            h('figcaption.dim', name),
          ),
        ),
      ),
  ];
  const cases = rows.flatMap(({ name, cells }, row) =>
    cells.flatMap((cell, site) => {
      if (!cell?.details.length) return [];
      const view = card([badge(cell.status), ' ', name], dim(sites[site]), cell.details.map(detailView));
      return Object.assign(view, { id: `case-${row}-${site}` });
    }),
  );

  const grid = h('div');
  /** @param {boolean} onlyTrouble */
  function draw(onlyTrouble) {
    const lines = rows.map(({ name, place, cells }, row) => [
      h('div.wrap', { style: 'min-width:240px' }, name, ' ', dim(place)),
      ...cells.map(
        (cell, site) =>
          cell &&
          (cell.details.length
            ? h('a', { href: `#case-${row}-${site}` }, badge(cell.status, cell.label))
            : badge(cell.status, cell.label)),
      ),
    ]);
    fill(
      grid,
      table(
        [heading, ...sites],
        lines.filter((_, row) => !onlyTrouble || rows[row].cells.some(cell => cell?.status !== 'passed' && cell?.details.length)),
        'Nothing went wrong.',
      ),
    );
  }
  const filter = h('input', { type: 'checkbox', onchange: () => draw(filter.checked) });
  draw(false);
  document.title = `${title} · tabwarden`;
  main.replaceChildren(
    h('h1', title),
    figures(totals),
    card('Results', h('label.row.dim', { style: 'display:flex' }, filter, 'Only what went wrong'), grid),
    ...cases,
  );
}
