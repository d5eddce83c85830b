//! No argument of the script API is ignored in silence.

use serde_json::json;

use crate::harness::{Case, Site};

#[test]
fn an_argument_that_would_be_ignored_is_refused_by_name_before_anything_is_sent() {
    let (site, case) = (Site::echo(), Case::new().env("TABWARDEN_BROWSER", "/no/such/browser"));
    assert_eq!(case.result(include_str!("arguments/refused.js"), &["--url", &site.url("/")]), json!([]));
    assert_eq!(site.hits(), [""; 0]);
}

#[test]
fn functions_work_as_callbacks_and_take_the_options_that_they_honour() {
    let script = "import { escapeHtml } from 'pawwork:stdlib/html';
        export default async () => {
          if (!input.url.endsWith('/')) return input.url.at(-1);
          ['/a'].forEach(enqueue);
          new Set(['/b']).forEach(enqueue);
          await Promise.all([...['/c'].map(enqueue), ...Array.from(['/d'], enqueue), enqueue('/e', undefined)]);
          await fs.mkdir('/scratch/in', { recursive: true });
          await fs.writeFile('/scratch/in/a', 'é', { mimeType: 'text/plain' });
          await fs.appendFile('/scratch/in/a', 'b', 'UTF-8');
          await fs.rm('/scratch/none', { recursive: true, force: true });
          return [
            await Promise.all(['/scratch/in/a', '/scratch/in/a'].map(fs.readFile)),
            await fs.readFile('/scratch/in/a', { encoding: 'utf8' }),
            'a<b'.replace(/</g, escapeHtml),
            [{ a: 1 }].map(structuredClone),
            await sleep('1'),
            (await Promise.all([{ url: input.url }].map(sys.fetch)))[0].text,
          ];
        }";
    let site = Site::echo();
    let outcomes = Case::new().run(script, &["--url", &site.url("/")]).expect_code(0).outcomes();
    assert_eq!(outcomes, json!([[["éb", "éb"], "éb", "a&lt;b", [{ "a": 1 }], 1, "/"], "a", "b", "c", "d", "e"]));
}

#[test]
fn options_that_narrow_or_explain_have_their_effect() {
    let site = Site::pages(&[("/", "<iframe name=a src=/one></iframe><p style='height:5000px'>"), ("/one", "one")]);
    let script = "await page.title();
        const frames = ['**/one', '**/two'].map(url => page.frame({ name: 'a', url })?.name() ?? null);
        const { newY } = await $scrollBy('40');
        await page.close({ reason: 'enough' });
        return [frames, newY, await page.title().catch(error => error.message)]";
    assert_eq!(Case::new().result(script, &["--url", &site.url("/")]), json!([["a", null], 40, "page.title: enough"]));
}
