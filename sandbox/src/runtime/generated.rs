//! The modules whose source comes from Rust's tables. The `.d.ts` file beside each name gives its shape.

use std::collections::HashSet;

use serde_json::{Map, Value, json};
use tabwarden_inpage::{ARIA, CAPTURE, DOLLAR, NO_LAYOUT, QUERY, SETTLE};
use tabwarden_protocol::{
    Program, is_packaged,
    syscall::{ABI, Audience, Spec, Syscall},
};

use super::Engine;
use crate::script::{EVERY_NAME, Kind, Target};

/// Each global that loads its module when it is first touched.
const LAZY_GLOBALS: &[(&str, &[&str])] = &[
    ("core/sys.js", &["sys"]),
    ("core/fs.js", &["fs"]),
    ("core/enqueue.js", &["enqueue"]),
    ("crawl/links.js", &["enqueueLinks"]),
    ("crawl/markdown.js", &["toMarkdown"]),
    ("core/retry.js", &["retry"]),
    ("core/console.js", &["console"]),
    ("core/timers.js", &["sleep", "setTimeout", "setInterval", "clearTimeout", "clearInterval"]),
    ("node/timers.js", &["setImmediate", "clearImmediate"]),
    ("node/buffer.js", &["Buffer"]),
    ("node/process.js", &["process"]),
    ("web/crypto.js", &["crypto"]),
    ("web/events.js", &["AbortController", "AbortSignal", "CustomEvent", "Event", "EventTarget"]),
    ("web/blob.js", &["Blob", "File", "FormData"]),
    ("web/fetch.js", &["fetch", "Headers", "Request", "Response"]),
    ("web/url.js", &["URL", "URLSearchParams"]),
    ("web/text.js", &["TextEncoder", "TextDecoder"]),
    ("web/clone.js", &["structuredClone"]),
    ("web/dom.js", &["DOMParser", "Node"]),
    ("web/xpath.js", &["XPathResult", "XPathEvaluator"]),
    ("intl/index.js", &["Intl"]),
    ("page/index.js", &["page", "context"]),
    ("expect/index.js", &["expect"]),
    ("dollar/index.js", DOLLAR_FUNCTIONS),
];

#[rustfmt::skip]
const DOLLAR_FUNCTIONS: &[&str] = &[
    "$", "$check", "$click", "$clickInList", "$count", "$exists", "$extract", "$extractList", "$extractListMulti",
    "$extractWithHover", "$hover", "$list", "$openTab", "$scrollBy", "$scrollIntoView", "$scrollToBottom", "$type",
    "$wait", "$waitForStable",
];

const TEST_NAMES: [&str; 5] = ["defineConfig", "devices", "mergeExpects", "mergeTests", "test"];

/// The modules that a program is likely to need, by the words in it. It loads any other when it first touches that.
pub fn likely_modules(program: &Program, is_html: bool) -> Vec<&'static str> {
    let (sources, mut paths): (Vec<&str>, _) = match program {
        Program::Script { files, .. } => {
            (files.iter().filter(|(name, _)| !is_packaged(name)).map(|(_, source)| &**source).collect(), Vec::new())
        }
        Program::Service { definition, .. } => (vec![definition.get()], vec!["core/service.js", "steps/index.js"]),
    };
    let is_name = |c: char| c.is_alphanumeric() || c == '_' || c == '$';
    let words: HashSet<_> = sources.iter().flat_map(|source| source.split(|c| !is_name(c))).collect();
    let is_declared = |name: &str| sources.iter().all(|source| source.contains(&format!("const {name} =")));
    let is_used = |name: &&str| words.contains(name) && !is_declared(name);
    for (path, _) in LAZY_GLOBALS.iter().filter(|(_, names)| names.iter().any(is_used)) {
        paths.extend_from_slice(match *path {
            // It makes the job's own objects.
            "page/index.js" => &["page/context.js", "web/url.js", "core/timers.js"],
            _ => std::slice::from_ref(path),
        });
    }
    paths.extend(sources.iter().any(|source| source.contains("'tabwarden/test-runner'")).then_some("test/main.js"));
    if sources.iter().any(|source| source.contains("'tabwarden/crawl'")) {
        paths.extend(["crawl/site.js", "page/context.js", "web/url.js", "core/timers.js"]);
    }
    paths.extend(is_html.then_some("html/index.js"));
    paths
}

/// An in-page library as a module, in which the html engine's `document` and the like stand for the page's.
fn library(parts: &[&str]) -> String {
    let names = "CSS, Element, HTMLElement, HTMLInputElement, HTMLOptionElement, HTMLSelectElement, HTMLSlotElement, \
                 HTMLTextAreaElement, MutationObserver, Node, SVGAElement, SVGElement, ShadowRoot, Text, XMLSerializer, \
                 XPathResult, document, fault, getComputedStyle, isValidXPath, markupOf, nextChange, rootsOf";
    format!("import {{ {names} }} from './scope.js';\nexport const ops = {{}};\n{}", parts.concat())
}

/// What a script can import from `tabwarden`.
pub fn api_names() -> impl Iterator<Item = &'static str> {
    LAZY_GLOBALS.iter().flat_map(|(_, names)| *names).copied().chain(["input", "secrets"]).chain(TEST_NAMES)
}

pub fn source(path: &str, engine: &Engine) -> Option<String> {
    let constants = |values: &[(&str, Value)]| {
        values.iter().map(|(name, value)| format!("export const {name} = {value};\n")).collect()
    };
    let calls = || Syscall::specs().filter(|spec| spec.audience == Audience::Script);
    Some(match path {
        "core/facts.js" => constants(&[
            ("limits", json!(engine.limits)),
            ("lazyGlobals", json!(LAZY_GLOBALS)),
            ("platform", json!(if cfg!(target_os = "macos") { "darwin" } else { "linux" })),
            ("arch", json!(if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" })),
            ("entry", json!(engine.script.entry)),
            ("isService", json!(matches!(*engine.program, Program::Service { .. }))),
        ]),
        "html/capture.js" => library(&[CAPTURE]),
        "html/dollar.js" => library(&[NO_LAYOUT, DOLLAR]),
        "html/locator.js" => library(&[NO_LAYOUT, ARIA, QUERY]) + "export { findAll, freshly };",
        "html/settle.js" => format!("{SETTLE}export {{ settle }};"),
        "core/call-names.js" => constants(&[("callNames", calls().map(|spec| spec.name).collect())]),
        "core/call-docs.js" => {
            let docs: Map<_, _> = calls().map(|spec| (format!("sys.{}", spec.name), describe(spec).into())).collect();
            constants(&[("abi", ABI.into()), ("callDocs", docs.into())])
        }
        "core/api.js" => {
            // Exporting only what is imported leaves the other façades unloaded.
            let wanted = engine.script.wanted.get(&Target { kind: Kind::Own, name: path.to_owned() });
            let names =
                api_names().filter(|name| wanted.is_none_or(|it| it.contains(*name) || it.contains(EVERY_NAME)));
            let export = |name| match TEST_NAMES.contains(&name) {
                true => format!("export {{ {name} }} from '../test/api.js';\n"),
                false => format!("export const {name} = globalThis.{name};\n"),
            };
            names.map(export).collect()
        }
        _ => return None,
    })
}

fn describe(spec: &Spec) -> String {
    let mut text = spec.doc.to_owned();
    for param in spec.params {
        let optional = if param.required { "" } else { "?" };
        text += format!("\n  {}{optional}: {}  {}", param.script_name(), param.kind, param.doc).trim_end();
    }
    text
}
