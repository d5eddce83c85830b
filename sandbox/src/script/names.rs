//! The names of a script's files, and the relative specifiers between them.

pub const CODE_EXTENSIONS: [&str; 8] = ["js", "ts", "mjs", "mts", "cjs", "cts", "jsx", "tsx"];

/// TypeScript has its users write the extension that a file will have once it is compiled.
pub const COMPILED_FROM: [(&str, &[&str]); 4] =
    [("js", &["ts", "tsx", "jsx"]), ("jsx", &["tsx"]), ("mjs", &["mts"]), ("cjs", &["cts"])];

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
        let (stem, own) = name.rsplit_once('.').unwrap_or_default();
        let sources = COMPILED_FROM.iter().filter(|(ending, _)| *ending == own).flat_map(|(_, sources)| *sources);
        return [&own].into_iter().chain(sources).map(|ending| format!("{stem}.{ending}")).collect();
    }
    let folder = name.is_empty() || name.rsplit('/').next() == Some("..");
    let files = CODE_EXTENSIONS.iter().chain(&["json"]).filter(|_| !folder).map(|ending| format!("{name}.{ending}"));
    let index = join(&format!("{name}/"), "index");
    files.chain(CODE_EXTENSIONS.map(|ending| format!("{}.{ending}", index.trim_start_matches('/')))).collect()
}

pub fn extension(name: &str) -> &str {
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
        assert_eq!(candidates("a.js"), ["a.js", "a.ts", "a.tsx", "a.jsx"]);
        assert_eq!(candidates("a.json"), ["a.json"]);
        assert_eq!(candidates("")[..2], ["index.js", "index.ts"]);
        assert_eq!(candidates("..")[0], "../index.js");
        let bare = candidates("lib.v2");
        assert!(["lib.v2.ts", "lib.v2.json", "lib.v2/index.js"].iter().all(|name| bare.iter().any(|it| it == name)));
    }
}
