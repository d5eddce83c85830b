// Joined to the front of each file of cases.

/** A URL of the test's site, or of `origin`, that serves this HTML. */
const pageWith = (html, origin = input.url) => new URL(`/html?${new URLSearchParams({ html })}`, origin).href;

/** An iframe that shows this HTML from `origin`. */
const frameWith = (html, origin, attributes = '') => `<iframe src="${pageWith(html, origin)}" ${attributes}></iframe>`;

const show = html => page.goto(pageWith(html));

/** The error of a call that must fail, whether it throws or rejects. */
async function failureOf(call, expected = call) {
  try {
    await (typeof call === 'function' ? call() : call);
  } catch (error) {
    return error;
  }
  throw new Error(`it did not fail: ${expected}`);
}

async function refuses(call, code, advice) {
  const error = await failureOf(call, advice);
  expect({ code: error.code, message: error.message }).toEqual({ code, message: expect.stringMatching(advice) });
  return error;
}

const SOON = { timeout: 1000 };

/** Keeps the id of what each trusted click reached in the page's `clicks`. */
const CLICK_LOG = '<script>var clicks = []; addEventListener("click", e => e.isTrusted && clicks.push(e.target.id))</script>';
