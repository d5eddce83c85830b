// Asking the server. The key is kept for this tab alone: a cookie would also go to the machine's other ports.

/** Ends the requests and the polling of the view that is being left. */
let leaving = new AbortController();

function leaveView() {
  leaving.abort();
  leaving = new AbortController();
}

/** @param {string} path @param {object} [body] */
async function request(path, body) {
  const headers = { authorization: `Bearer ${encodeURI(sessionStorage.getItem('key') ?? '')}` };
  const response = await fetch(path, {
    headers,
    signal: leaving.signal,
    ...(body && { method: 'POST', body: JSON.stringify(body) }),
  });
  if (response.ok) return response;
  throw Object.assign(new Error((await response.json()).error), { status: response.status });
}

/** @param {string} path @param {object} [body] @returns {Promise<any>} */
const ask = async (path, body) => (await request(path, body)).json();

/** @param {Blob} blob @param {string} name */
function save(blob, name) {
  const link = h('a', { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** @param {string} id @param {string} format */
const exportRun = async (id, format) =>
  save(await (await request(`dashboard/runs/${id}/results?format=${format}`)).blob(), `${id}.${format}`);

const trouble = h('div.notice', { role: 'alert', hidden: true });

/** @param {any} error */
function complain(error) {
  if (error.name === 'AbortError') return;
  if (error.status === 401 || error.status === 403)
    return signIn(sessionStorage.getItem('key') ? 'That is not an admin key of this server.' : '');
  trouble.textContent =
    error.status || !(error instanceof TypeError)
      ? error.message
      : 'The server does not answer. It may have ended with its run.';
  trouble.hidden = false;
}

/** Runs `update` now and after each pause, until it gives `false` or the view is left. @param {() => Promise<unknown>} update */
async function poll(update, pauseMs = 1000) {
  const { signal } = leaving;
  for (let hadFailed = false; !signal.aborted; await new Promise(resume => setTimeout(resume, pauseMs))) {
    try {
      if ((await update()) === false) return;
      if (hadFailed) trouble.hidden = true;
      hadFailed = false;
    } catch (error) {
      hadFailed = true;
      complain(error);
    }
  }
}

/** A button that waits for its work, and tells of its failure. @param {string} label @param {() => Promise<unknown>} work */
function action(label, work) {
  const onclick = async () => {
    button.disabled = trouble.hidden = true;
    await work().catch(complain);
    button.disabled = false;
  };
  const button = h('button', { onclick, type: 'button' }, label);
  return button;
}

/** @param {string} remark */
function signIn(remark) {
  leaving.abort();
  const field = h('input', { type: 'password', autocomplete: 'off', required: true });
  /** @param {Event} event */
  const onsubmit = event => {
    event.preventDefault();
    sessionStorage.setItem('key', field.value.trim());
    route();
  };
  const advice = h(
    'p.dim',
    'It is TABWARDEN_API_KEY, or what the server printed at its first start. `tabwarden keys create NAME --role admin` makes another.',
  );
  main.replaceChildren(
    h(
      'form.card.narrow',
      { onsubmit },
      h('h1', 'Sign in'),
      h('label', 'Key', field),
      h('p.bad', { role: 'alert' }, remark),
      advice,
      h('button.primary', 'Open the dashboard'),
    ),
  );
  field.focus();
}
