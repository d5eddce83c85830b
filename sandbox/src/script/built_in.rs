//! The specifiers that mean no file of the script's.

use super::{Kind, Target};

/// The bare specifier under which a script may import its globals.
pub const API_MODULE: &str = "tabwarden";

#[rustfmt::skip]
const NODE: [&str; 25] = [
    "assert", "assert/strict", "buffer", "console", "crypto", "events", "fs", "fs/promises", "module", "os", "path",
    "path/posix", "perf_hooks", "process", "querystring", "stream", "stream/promises", "string_decoder", "timers",
    "timers/promises", "tty", "url", "util", "util/types", "zlib",
];

/// These can be imported, and throw when they are used.
#[rustfmt::skip]
const LACKING: [&str; 23] = [
    "async_hooks", "child_process", "cluster", "constants", "dgram", "diagnostics_channel", "dns", "domain", "http",
    "http2", "https", "inspector", "net", "path", "punycode", "readline", "repl", "stream", "tls", "trace_events", "v8",
    "vm", "worker_threads",
];

/// Packages that we stand in for, whether they are installed or not.
const PACKAGES: [(&str, &str); 8] = [
    ("@playwright/test", "test/api.js"),
    ("playwright/test", "test/api.js"),
    ("playwright", "test/library.js"),
    ("playwright-core", "test/library.js"),
    ("playwright/jsx-runtime", "test/jsx.js"),
    ("dotenv", "node/dotenv.js"),
    ("dotenv/config", "node/dotenv-config.js"),
    ("dotenv/config.js", "node/dotenv-config.js"),
];

const LIBRARIES: [&str; 4] = ["stdlib/csv", "stdlib/html", "stdlib/runtime", "stdlib/table"];

/// The module of ours that `specifier` means, whatever is on the disk.
pub fn built_in(specifier: &str) -> Option<Target> {
    let bare = specifier.strip_prefix("node:").unwrap_or(specifier);
    let library = ["pawwork:", "browserbot:"].iter().find_map(|prefix| specifier.strip_prefix(prefix));
    let (kind, name) = match specifier {
        API_MODULE => (Kind::Own, "core/api.js".to_owned()),
        "tabwarden/test-runner" => (Kind::Own, "test/main.js".to_owned()),
        "tabwarden/crawl" => (Kind::Own, "crawl/site.js".to_owned()),
        _ if NODE.contains(&bare) => (Kind::Node, format!("node/{}.js", bare.replace(['/', '_'], "-"))),
        _ if bare != specifier => (Kind::Lacking, specifier.to_owned()),
        _ => match library.filter(|path| LIBRARIES.contains(path)) {
            Some(path) => (Kind::Own, format!("{path}.js")),
            None => (Kind::Node, PACKAGES.iter().find(|(name, _)| *name == specifier)?.1.to_owned()),
        },
    };
    Some(Target { kind, name })
}

/// The module of Node's that `specifier` means if no package has its name.
pub fn lacking(specifier: &str) -> Option<Target> {
    let is_known = LACKING.contains(&specifier.split('/').next()?);
    is_known.then(|| Target { kind: Kind::Lacking, name: format!("node:{specifier}") })
}
