//! What an import's specifier means. The supervisor, which has the disk, and the guest process, which has only the files that
//! it was given, must agree on it.

const CODE_EXTENSIONS: [&str; 8] = ["js", "ts", "mjs", "mts", "cjs", "cts", "jsx", "tsx"];

pub fn is_relative(specifier: &str) -> bool {
    matches!(specifier.split('/').next(), Some("." | ".."))
}

/// The name, from the entry's folder, that a relative `specifier` in the file `importer` stands for.
pub fn join(importer: &str, specifier: &str) -> String {
    let mut parts: Vec<&str> = importer.split('/').collect();
    parts.pop();
    for part in specifier.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

/// The files that `name` may mean, best first.
pub fn candidates(name: &str) -> Vec<String> {
    if is_json(name) || is_code(name) {
        // TypeScript has its users write the extension that the file will have once it is compiled.
        let typed = [(".js", ".ts"), (".mjs", ".mts")].map(|(js, ts)| Some(name.strip_suffix(js)?.to_owned() + ts));
        return [name.to_owned()].into_iter().chain(typed.into_iter().flatten()).collect();
    }
    let folder = name.is_empty() || name.rsplit('/').next() == Some("..");
    let files = CODE_EXTENSIONS.iter().chain(&["json"]).filter(|_| !folder).map(|ending| format!("{name}.{ending}"));
    let index = join(&format!("{name}/"), "index");
    files.chain(CODE_EXTENSIONS.map(|ending| format!("{}.{ending}", index.trim_start_matches('/')))).collect()
}

fn extension(name: &str) -> &str {
    name.rsplit_once('.').map_or("", |(_, extension)| extension)
}

pub fn is_code(name: &str) -> bool {
    CODE_EXTENSIONS.contains(&extension(name))
}

pub fn is_json(name: &str) -> bool {
    extension(name) == "json"
}

pub fn is_typescript(name: &str) -> bool {
    matches!(extension(name), "ts" | "mts" | "cts" | "tsx")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn specifiers_are_joined_to_their_importers_folder() {
        for (importer, specifier, name) in [
            ("main.js", "./a", "a"),
            ("lib/a.js", "../b.js", "b.js"),
            ("lib/a.js", "./x/.././y//z", "lib/y/z"),
            ("main.js", "../../up", "../../up"),
            ("../lib/a.js", "../b", "../b"),
            ("lib/a.js", "..", ""),
        ] {
            assert_eq!(join(importer, specifier), name);
        }
    }

    #[test]
    fn a_name_may_leave_out_its_extension_or_index() {
        assert_eq!(candidates("a.js"), ["a.js", "a.ts"]);
        assert_eq!(candidates("a.json"), ["a.json"]);
        assert_eq!(candidates("")[..2], ["index.js", "index.ts"]);
        assert_eq!(candidates("..")[0], "../index.js");
        let bare = candidates("lib.v2");
        assert!(["lib.v2.ts", "lib.v2.json", "lib.v2/index.js"].iter().all(|name| bare.iter().any(|it| it == name)));
    }
}
