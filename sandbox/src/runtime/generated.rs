//! The modules whose source comes from Rust's tables. The `.d.ts` file beside each name gives its shape.

use serde_json::{Map, Value, json};
use tabwarden_protocol::{
    Program,
    syscall::{ABI, Audience, Spec, Syscall},
};

use super::Engine;
use crate::script::EVERY_NAME;

/// Each global that loads its module when it is first touched.
const LAZY_GLOBALS: &[(&str, &[&str])] = &[
    ("core/sys.js", &["sys"]),
    ("core/fs.js", &["fs"]),
    ("core/enqueue.js", &["enqueue"]),
    ("core/retry.js", &["retry"]),
    ("core/console.js", &["console"]),
    ("core/timers.js", &["sleep", "setTimeout", "setInterval", "clearTimeout", "clearInterval"]),
    ("web/url.js", &["URL", "URLSearchParams"]),
    ("web/text.js", &["TextEncoder", "TextDecoder"]),
    ("web/clone.js", &["structuredClone"]),
    ("web/dom.js", &["DOMParser"]),
    ("web/dom-members.js", &["Node"]),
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
            ("isService", json!(matches!(*engine.program, Program::Service { .. }))),
        ]),
        "core/call-names.js" => constants(&[("callNames", calls().map(|spec| spec.name).collect())]),
        "core/call-docs.js" => {
            let docs: Map<_, _> = calls().map(|spec| (format!("sys.{}", spec.name), describe(spec).into())).collect();
            constants(&[("abi", ABI.into()), ("callDocs", docs.into())])
        }
        "core/api.js" => {
            let wanted = &engine.script.api_names;
            let names = api_names().filter(|name| wanted.contains(*name) || wanted.contains(EVERY_NAME));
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
