// Reads a page of Rust's API documentation, or, if the row has a `query`, runs it through the page's search.
//
//   python3 -m http.server 8000 --bind 127.0.0.1 --directory "$(rustc --print sysroot)/share/doc/rust/html"
//   tabwarden run examples/rust-docs.js --url http://127.0.0.1:8000/std/vec/struct.Vec.html
//   tabwarden run examples/rust-docs.js --url http://127.0.0.1:8000/std/ --set query=retain
if (input.query) {
  await $click('#search-button a');
  await $type('.search-input', input.query);
  await $wait('.search-results.active a');
  return $extractList('.search-results.active > a', { path: '.path', href: { selector: '', attr: 'href' } });
}

const methods = await $extractList('#implementations-list .method > .code-header', { name: '.fn' }, { allowEmpty: true });
return {
  title: await $extract('title'),
  summary: await $extract('meta[name=description]', 'content'),
  methods: methods.map(method => method.name),
};
