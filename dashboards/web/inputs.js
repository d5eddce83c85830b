// Choosing what a script runs on: pasted addresses, or a file. The server reads both as it reads `--input`.

/** @param {string} hint @param {any[]} [earlier] The inputs that it starts with. */
function inputsPicker(hint, earlier = []) {
  const addresses = earlier.map(row => (typeof row === 'string' ? row : Object.keys(row).length === 1 && row.url));
  const isList = addresses.every(Boolean);
  const pasted = h('textarea', { rows: 4, placeholder: 'https://example.com/products', spellcheck: 'false' }, isList && addresses.join('\n'));
  const file = h('input', { type: 'file', accept: '.csv,.tsv,.xlsx,.xls,.ods,.json,.jsonl,.txt,.xml' });
  const remove = h('button', { type: 'button', hidden: true, onclick: () => ((file.value = ''), update()) }, 'Remove the file');
  function update() {
    pasted.disabled = !(remove.hidden = !file.files.length);
    [pasted, file].forEach(unmarkField);
  }
  file.addEventListener('change', update);
  const kept = !isList && ` If both stay empty, it keeps its ${several(earlier.length, 'input')}.`;
  return {
    view: h(
      'div.stack',
      field('Addresses', pasted, ['One on each line. ', hint, kept]),
      h('div.row.ends', field('Or a file', file, 'A spreadsheet or CSV file with a column named url.'), remove),
    ),
    /** An error for the field in use, if `rows` lack one of the columns. @param {any[] | undefined} rows @param {string[]} needed */
    lack(rows, needed) {
      const columns = [...new Set(rows?.flatMap(row => (typeof row === 'string' ? 'url' : Object.keys(row))))];
      const missing = needed.filter(name => !columns.includes(name));
      if (!missing.length) return undefined;
      const [[chosen], wanted] = [file.files, `${missing.length > 1 ? 'columns' : 'column'} named ${missing.join(', ')}`];
      const why = chosen
        ? `“${chosen.name}” has no ${wanted}. Its columns are: ${columns.slice(0, 30).join(', ')}.`
        : missing.join() === 'url'
          ? 'This service has no page of its own. Give it an address, or a file with a column named url.'
          : `This service needs a file with the ${wanted}.`;
      return Object.assign(new Error(why), { control: chosen ? file : pasted });
    },
    /** @returns {Promise<any[] | undefined>} */
    async rows() {
      const [chosen] = file.files;
      if (!chosen && !pasted.value.trim()) return isList ? undefined : earlier;
      const name = encodeURIComponent(chosen?.name ?? 'the pasted text');
      const rows = await ask(`dashboard/rows?name=${name}`, chosen ?? new Blob([pasted.value]));
      if (!rows.length) throw new Error(`${chosen?.name ?? 'The pasted text'} has no rows.`);
      return rows;
    },
  };
}
