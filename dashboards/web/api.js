// Asking the server. The key is kept for this tab alone: a cookie would also go to the machine's other ports.

/** Ends the reading and the polling of the view that is being left. */
let leaving = new AbortController();

function leaveView() {
  leaving.abort();
  leaving = new AbortController();
}

/** @typedef {{ method?: string, signal?: AbortSignal | null }} RequestOptions */

/** Only reads end with their view. @param {string} path @param {object} [body] @param {RequestOptions} [options] */
async function request(path, body, { method = body ? 'POST' : 'GET', signal = method === 'GET' ? leaving.signal : null } = {}) {
  const key = sessionStorage.getItem('key') ?? '';
  // No header can carry any other.
  if (!/^[ -~]*$/.test(key)) throw Object.assign(new Error('Unauthorized'), { status: 401 });
  const response = await fetch(path, {
    method,
    signal,
    headers: { authorization: `Bearer ${key}` },
    body: body instanceof Blob ? body : body && JSON.stringify(body),
  });
  if (response.ok) return response;
  const { error = `The server answered ${response.status}.` } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(error), { status: response.status });
}

/** @param {string} path @param {object} [body] @param {RequestOptions} [options] @returns {Promise<any>} */
const ask = async (path, body, options) => (await request(path, body, options)).json();

/** @param {Blob} blob @param {string} name */
function save(blob, name) {
  const link = h('a', { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** It lies outside every view. */
const downloads = document.body.appendChild(h('div.toasts', { role: 'status' }));
addEventListener('beforeunload', event => downloads.querySelector('.busy') && event.preventDefault());

/** Goes on after its view is left. @param {string} id @param {string} format @param {string} name @param {string} [query] */
async function exportRun(id, format, name, query = '') {
  const file = `${name.replace(/\.[cm]?[jt]s$/, '').replace(/[^\p{L}\p{N}._-]+/gu, '-').slice(0, 80)}.${format}`;
  const toast = downloads.appendChild(h('div.card.busy', `Preparing ${file}…`));
  try {
    save(await (await request(`dashboard/runs/${id}/results?format=${format}${query}`, undefined, { signal: null })).blob(), file);
  } catch (error) {
    const failure = h('div.card.bad', `${file}: ${reasonOf(error)}`, h('button', { onclick: () => failure.remove() }, 'Close'));
    downloads.append(failure);
  } finally {
    toast.remove();
  }
}

const trouble = h('div.notice', { role: 'alert', hidden: true });

/** @param {any} error */
const isUnanswered = error => !error.status && error instanceof TypeError;

/** @param {any} error @returns {string} */
function reasonOf(error) {
  if (isUnanswered(error)) return 'The server does not answer.';
  // Advice that names a flag is of no use on a page.
  const advice = /NET_DENIED|network policy/.test(error.message) ? '. Whoever runs this server can allow it' : '';
  const said = error.message.replace(/[;,] [^;]*\s--[a-z][^;]*/g, advice).replace(/^[A-Z_]+: /, '');
  return /^[a-z]+ [a-z]/.test(said) ? said[0].toUpperCase() + said.slice(1) : said;
}

/** @param {any} error */
function complain(error) {
  if (error.name === 'AbortError') return;
  if (error.status === 401 || error.status === 403)
    return signIn(sessionStorage.getItem('key') ? 'That is not an admin key of this server.' : '');
  if (isUnanswered(error) && main.classList.contains('stale')) return;
  const since = `since ${new Date().toLocaleTimeString()}`;
  trouble.textContent = isUnanswered(error)
    ? `The server does not answer ${since}, so this page is out of date. A command’s dashboard ends with its run.`
    : error.message;
  trouble.hidden = false;
  main.classList.toggle('stale', isUnanswered(error));
}

function clearTrouble() {
  trouble.hidden = true;
  main.classList.remove('stale');
}

/** Runs `update` now and after each pause, until it gives `false` or the view is left. @param {() => Promise<unknown>} update */
async function poll(update, pauseMs = 1000) {
  const { signal } = leaving;
  for (let hadFailed = false; !signal.aborted; await new Promise(resume => setTimeout(resume, pauseMs))) {
    try {
      const isDone = (await update()) === false;
      if (hadFailed) clearTrouble();
      if (isDone) return;
      hadFailed = false;
    } catch (error) {
      hadFailed = true;
      complain(error);
    }
  }
}

/** @param {string} remark */
function signIn(remark) {
  leaving.abort();
  clearTrouble();
  const field = h('input', { type: 'password', autocomplete: 'off', required: true });
  /** @param {Event} event */
  const onsubmit = event => {
    event.preventDefault();
    sessionStorage.setItem('key', field.value.trim());
    route();
  };
  const advice = h(
    'p.dim',
    'It is TABWARDEN_API_KEY, or what the server printed at its first start. To make another, run ',
    h('code', 'tabwarden keys create NAME --role admin'),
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
