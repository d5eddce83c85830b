//! The source text that is sent to pages. Arguments go in as JSON, which is data in JavaScript too.

use serde_json::value::RawValue;
use tabwarden_inpage::*;
use tabwarden_protocol::{PageEngine, syscall::Library};

const NO_GEOMETRY: &str = include_str!("../js/sys/no-geometry.js");
pub(crate) const ATTENTION: &str = include_str!("../js/sys/attention.js");
pub(crate) const NO_PRELOAD: &str = include_str!("../js/worker/no-preload.js");

/// A file under `js/sys/`, and the function in it that is called.
#[derive(Clone, Copy)]
pub(crate) struct Builtin(&'static str, &'static str);

pub(crate) const WAIT_FOR: Builtin = Builtin(include_str!("../js/sys/wait-for.js"), "waitFor");
pub(crate) const FETCH: Builtin = Builtin(include_str!("../js/sys/fetch.js"), "beginFetch");
pub(crate) const READ_BODY: Builtin = Builtin(include_str!("../js/sys/read-body.js"), "readBody");
pub(crate) const UPLOAD: Builtin = Builtin(include_str!("../js/sys/upload.js"), "upload");
pub(crate) const DOCUMENT_STATUS: Builtin = Builtin(include_str!("../js/sys/document-status.js"), "documentStatus");
pub(crate) const FIRST_LOOK: Builtin = Builtin(include_str!("../js/sys/first-look.js"), "firstLook");
pub(crate) const LINK_BASE: Builtin = Builtin(include_str!("../js/sys/link-base.js"), "linkBase");
pub(crate) const INSPECT: Builtin = Builtin(include_str!("../js/sys/inspect.js"), "inspect");
pub(crate) const EVIDENCE: Builtin = Builtin(include_str!("../js/sys/evidence.js"), "evidence");
pub(crate) const DATABASES: Builtin = Builtin(include_str!("../js/sys/databases.js"), "exchangeDatabases");
pub(crate) const LOCAL_STORAGE: Builtin = Builtin(include_str!("../js/sys/local-storage.js"), "exchangeLocalStorage");

impl Builtin {
    /// An expression for the function.
    pub fn function(self) -> String {
        format!("(() => {{ {}\nreturn {}; }})()", self.0, self.1)
    }
}

/// An expression for an async function whose body a script wrote.
pub(crate) fn async_body(code: &str) -> String {
    format!("async function () {{\n{code}\n}}")
}

/// `function`, for an engine that would make up the geometry that it reads.
pub(crate) fn without_geometry(function: &str) -> String {
    format!("(() => {{ {NO_GEOMETRY}\nreturn withoutGeometry; }})()(\n{function}\n)")
}

/// Declares a function of nodes that settles `function(args, nodes, call)`. With `held`, `this` is the call. With
/// `settler`, the page's kept `settle` comes before the nodes. `function` stands outside, and sees none of our names.
pub(crate) fn evaluation(function: &str, args: &str, limit: u64, held: bool, settler: bool) -> String {
    let call = if held { "this" } else { "undefined" };
    let head = if settler { "(settle, ...nodes) {".to_owned() } else { format!("(...nodes) {{ {SETTLE}") };
    format!(
        "((run, args) => function {head} return settle(() => run(args, nodes, {call}), {limit}); }})\
         ((\n{function}\n), {args})"
    )
}

/// Declares a function that gives `settle`, for the supervisor to keep.
pub(crate) fn settler() -> String {
    format!("function () {{ {SETTLE}\nreturn settle; }}")
}

/// Declares a function that gives a new `HeldCall`.
pub(crate) fn held_call(timeout_ms: u128) -> String {
    format!("function () {{ return {{ __proto__: null, cancelled: false, timeoutMs: {timeout_ms} }}; }}")
}

/// Declares a function that adds a library to the private world.
pub(crate) fn installation(library: Library, engine: PageEngine, has_aria: bool) -> String {
    let boxes = if engine == PageEngine::Chromium { LAYOUT } else { NO_LAYOUT };
    let source = match library {
        Library::Dollar => [boxes, DOLLAR].concat(),
        Library::DollarMotion => [boxes, DOLLAR, DOLLAR_MOTION].concat(),
        Library::Capture => CAPTURE.to_owned(),
        Library::Locator => [boxes, if has_aria { ARIA } else { NO_ARIA }, QUERY, LIVE].concat(),
        Library::Actions => [boxes, ARIA, QUERY, LIVE, ACTIONS].concat(),
        Library::Suggest => [boxes, ARIA, QUERY, LIVE, SUGGEST].concat(),
    };
    let name = library.as_str();
    format!(
        "function () {{ 'use strict'; (() => {{ {SETTLE}\n{RUNTIME}\nreturn libraries(); }})()\
         .add('{name}', (ops, fault) => {{ {{\n{source}\n}} }}); }}"
    )
}

/// Declares a function that runs `request`, which is a `LibraryRequest` of `libraries.js`.
pub(crate) fn library_call(request: &RawValue) -> String {
    format!("function (...nodes) {{ return tabwardenLibraries.run({request}, nodes); }}")
}

pub(crate) fn library_abort(id: u64) -> String {
    format!("function () {{ tabwardenLibraries.abort({id}); }}")
}

/// Declares a function that gives up the nodes that a library call returned.
pub(crate) fn library_nodes(id: u64) -> String {
    format!("function () {{ return tabwardenLibraries.takeNodes({id}); }}")
}

/// Declares a function that cancels the call that `this` is.
pub(crate) const CANCEL_HELD: &str = "function () { this.cancelled = true; this.onCancel?.(); }";
