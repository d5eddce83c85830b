//! The guest scripts of this crate, as one program.

use serde_json::json;
use tabwarden_protocol::Program;

macro_rules! files {
    ($folder:literal: $($name:literal),*) => { [$(($name, include_str!(concat!("../js/", $folder, "/", $name, ".js")))),*] };
}

// These run both in the page and in the guest.
const COUNTING: &str = include_str!("../js/saved/counting.js");
const FOLDED: &str = include_str!("../js/page/folded.js");
const READING: &str = include_str!("../js/page/reading.js");

/// `entry` is one of `js/guest/`.
pub fn program(entry: &str) -> Program {
    let guest = files!("guest": "by-example", "decide", "emit", "in-page", "kinds", "notes", "pages", "picture", "rivals", "settle", "survey", "verify");
    let page = files!("page": "tree", "values", "selectors", "peers", "fields", "names", "runs", "records", "headings", "lead", "members", "list", "pager", "pick", "picture");
    let saved = files!("saved": "counting", "rows", "controls", "jobs", "links", "turning");
    let library = json!({
        "code": format!("{COUNTING}{FOLDED}{READING}{}", page.map(|(_, source)| source).concat()),
        "reading": READING,
        "saved": serde_json::Map::from_iter(saved.map(|(name, source)| (name.to_owned(), source.into()))),
        "style": include_str!("../js/pick.css"),
    });
    let shared = format!(
        "{}export function readPage(_root, list) {{\nreturn rowsOf(list);\n{READING}}}\n",
        saved
            .map(|(_, source)| source
                .replace("\nasync function", "\nexport async function")
                .replace("\nfunction", "\nexport function"))
            .concat()
    );
    let files = guest.map(|(name, source)| (format!("{name}.js"), source.to_owned())).into_iter();
    let made = [("library.json", library.to_string()), ("saved.js", shared), ("folded.js", format!("export {FOLDED}"))];
    Program::of_files(entry, files.chain(made.map(|(name, source)| (name.to_owned(), source))).collect())
}
