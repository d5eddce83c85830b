const { text } = await sys.fetch({ url: input.url });
const fields = Object.entries(JSON.parse(input.fields));
return new DOMParser().parseFromString(text, 'text/html').querySelectorAll(input.item).map(item => {
  const row = {};
  for (const [name, selector] of fields) row[name] = item.querySelector(selector).textContent;
  return row;
});
