// The report of `test` or `check`: a grid of tests, or kinds of fault, by sites; and the details of what went wrong.

/**
 * @typedef {{ status: string, label: string, reason: string | null, details: Detail[] }} Cell
 * @typedef {{ title: string, text: string, pages: number[], pictures: [string, string][], trace: string | null }} Detail
 * @typedef {object} Grid
 * @property {string} title
 * @property {string} started
 * @property {string | null} cutShort Why the run did not reach its end.
 * @property {[string, string][]} totals
 * @property {string} heading
 * @property {{ name: string, address: string | null }[]} sites
 * @property {{ name: string, place: string, cells: (Cell | null)[] }[]} rows
 * @property {string[]} pages What a detail's numbers stand for.
 */
{
  const FIRST_PAGES = 5;
  /** @type {Grid} */
  const { title, started, cutShort, totals, heading, sites, rows, pages } = pageData();
  /** @param {string} path */
  const beside = path => `./${path.split('/').map(encodeURIComponent).join('/')}`;

  /** @param {number[]} numbers */
  function pagesView(numbers) {
    /** @param {number} number */
    const item = number => h('li.wrap', /^https?:/.test(pages[number]) ? h('a', { href: pages[number], rel: 'noreferrer' }, pages[number]) : pages[number]);
    const list = h('ul.plain', numbers.slice(0, FIRST_PAGES).map(item));
    const showAll = () => (numbers.slice(FIRST_PAGES).forEach(number => list.append(item(number))), more.remove());
    const more = h('button.link', { onclick: showAll }, `Show all ${count(numbers.length)}`);
    return h('div', dim(`On ${several(numbers.length, 'page')}:`), list, numbers.length > FIRST_PAGES && more);
  }

  /** @param {Detail} detail */
  const detailView = ({ title, text, pages, pictures, trace }) => [
    h('div.row', h('b.wrap.grow', title), trace && h('a', { href: beside(trace) }, 'Open the trace')),
    text && h('pre.notice', text),
    pages.length > 0 && pagesView(pages),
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
      const view = card([badge(cell.status), ' ', name], dim(sites[site].name), cell.details.map(detailView));
      return Object.assign(view, { id: `case-${row}-${site}` });
    }),
  );

  const grid = h('div');
  /** @param {boolean} onlyTrouble */
  function draw(onlyTrouble) {
    const lines = rows.map(({ name, place, cells }, row) => [
      h('div.wrap.name', name, ' ', dim(place)),
      ...cells.map((cell, site) => {
        if (!cell) return '';
        const mark = badge(cell.status, cell.label);
        return [cell.details.length ? h('a', { href: `#case-${row}-${site}` }, mark) : mark, cell.reason && h('div.dim.wrap', cell.reason)];
      }),
    ]);
    /** @param {Cell | null} cell */
    const isTrouble = cell => cell && cell.status !== 'passed' && (cell.details.length > 0 || cutShort || cell.label === 'not checked');
    const heads = sites.map(({ name, address }) => [h('b', name), address && h('div.dim.wrap', address)]);
    const shown = lines.filter((_, row) => !onlyTrouble || rows[row].cells.some(isTrouble));
    const none = cutShort ? 'The run was stopped, and nothing had gone wrong until then.' : rows.length ? 'Nothing went wrong.' : 'Nothing was run.';
    fill(grid, table([heading, ...heads], shown, none));
  }
  const filter = h('input', { type: 'checkbox', onchange: () => draw(filter.checked) });
  draw(false);
  document.title = `${title} · tabwarden`;
  main.replaceChildren(
    h('div.row', h('h1', title), dim(new Date(started).toLocaleString([], { dateStyle: 'medium', timeStyle: 'long' }))),
    ...nodesOf([cutShort && h('div.notice', { role: 'alert' }, `${cutShort}. What was not reached is not known to be well.`)]),
    figures(totals),
    card('Results', h('label.check.dim', filter, 'Only what went wrong'), grid),
    ...cases,
  );
}
