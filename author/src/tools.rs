//! The guest scripts of this crate, as one program.

use serde_json::json;
use tabwarden_protocol::Program;

macro_rules! files {
    ($folder:literal: $($name:literal),*) => { [$(($name, include_str!(concat!("../js/", $folder, "/", $name, ".js")))),*] };
}

/// `entry` is one of `js/guest/`.
pub fn program(entry: &str) -> Program {
    let guest = files!("guest": "by-example", "emit", "in-page", "pages", "picture", "settle", "survey", "verify");
    let page = files!("page": "reading", "folded", "tree", "values", "selectors", "peers", "fields", "runs", "records", "members", "list", "pager", "pick", "picture");
    let saved = files!("saved": "counting", "rows", "controls", "jobs", "links", "turning");
    let reading = page[0].1;
    let library = json!({
        "code": format!("{}{}", saved[0].1, page.map(|(_, source)| source).concat()),
        "reading": reading,
        "saved": serde_json::Map::from_iter(saved.map(|(name, source)| (name.to_owned(), source.into()))),
        "style": include_str!("../js/pick.css"),
    });
    let shared = format!(
        "{}export function readPage(_root, list) {{\nreturn rowsOf(list);\n{reading}}}\n",
        saved
            .map(|(_, source)| source
                .replace("\nasync function", "\nexport async function")
                .replace("\nfunction", "\nexport function"))
            .concat()
    );
    let files = guest.map(|(name, source)| (format!("{name}.js"), source.to_owned())).into_iter();
    let folded = format!("export {}", page[1].1);
    let made = [("library.json", library.to_string()), ("saved.js", shared), ("folded.js", folded)];
    Program::of_files(entry, files.chain(made.map(|(name, source)| (name.to_owned(), source))).collect())
}
