use std::{fs, os::unix::fs::symlink};

use super::{scope::top_of, *};

fn tree(files: &[(&str, &str)]) -> (tempfile::TempDir, PathBuf) {
    let temporary = tempfile::tempdir().unwrap();
    let root = temporary.path().canonicalize().unwrap();
    for (names, content) in files {
        for file in names.split_whitespace().map(|name| root.join(name)) {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, content).unwrap();
        }
    }
    (temporary, root)
}

/// What a script at `folder/job.js` gets for each specifier.
fn finder(folder: &Path, project: &Path) -> impl Fn(&str) -> Result<String, String> + use<> {
    let scope = ImportScope { folder: folder.to_owned(), project: project.to_owned(), json_folders: Vec::new() };
    let (resolver, importer) = (Resolver::new(), folder.join("job.js"));
    move |specifier| {
        let path = resolver.resolve(&importer, &ImportRequest { specifier: specifier.into(), is_required: false })?;
        path.map_or(Ok("nothing".into()), |path| scope.admit(&path, &importer))
    }
}

#[test]
fn imports_reach_the_projects_code_and_the_scripts_json_only() {
    let files = "outside.js work/keys.json work/lib/index.ts work/.hidden/a.js work/.jobs/rows.json \
                 work/.jobs/.keys.json work/.jobs/notes.txt work/.jobs/near.ts";
    let (_kept, root) =
        tree(&[(files, "1"), ("work/node_modules/thief/package.json", r#"{"main": "../../keys.json"}"#)]);
    let folder = root.join("work/.jobs");
    for (link, target) in [("far.js", "../../outside.js"), ("keys.js", "../keys.json"), ("text.js", "notes.txt")] {
        symlink(target, folder.join(link)).unwrap();
    }
    let find = finder(&folder, &root.join("work"));
    for (name, found) in [("./near.js", "near.ts"), ("./rows", "rows.json"), ("../lib", "../lib/index.ts")] {
        assert_eq!(find(name).unwrap(), found);
    }
    for (name, reason) in [
        ("../../outside.js", "run tabwarden from a folder"),
        (root.join("outside.js").to_str().unwrap(), "is outside"),
        ("./far.js", "is outside"),
        ("../keys.json", "JSON must be in or below"),
        ("./keys.js", "JSON must be in or below"),
        ("thief", "JSON must be in or below"),
        ("./.keys.json", "hidden"),
        ("../.hidden/a.js", "hidden"),
        ("./absent", "no such"),
        ("absent", "install it"),
        ("./text.js", "neither a script nor JSON"),
    ] {
        assert!(find(name).unwrap_err().contains(reason), "{name}");
    }
}

#[test]
fn packages_resolve_by_their_manifests_and_a_browser_build_comes_first() {
    let (_kept, root) = tree(&[
        ("node_modules/both/package.json", r#"{"exports": {"node": "./node.js", "browser": "./web.js"}}"#),
        ("node_modules/server/package.json", r#"{"exports": {"node": {"require": "./node.js"}}}"#),
        ("node_modules/.pnpm/old@1/node_modules/old/package.json", r#"{"main": "node", "browser": "web.js"}"#),
        ("package.json", r##"{"imports": {"#own": "./src/own.ts"}}"##),
        ("tsconfig.json", r#"{ /* a comment */ "compilerOptions": { "paths": { "@/*": ["./src/*"] }, }, }"#),
        ("node_modules/both/web.js node_modules/both/node.js node_modules/server/node.js src/own.ts", "1"),
        ("node_modules/.pnpm/old@1/node_modules/old/web.js", "1"),
    ]);
    symlink(".pnpm/old@1/node_modules/old", root.join("node_modules/old")).unwrap();
    let find = finder(&root, &root);
    for (specifier, name) in [
        ("both", "node_modules/both/web.js"),
        ("server", "node_modules/server/node.js"),
        ("old", "node_modules/.pnpm/old@1/node_modules/old/web.js"),
        ("#own", "src/own.ts"),
        ("@/own", "src/own.ts"),
        ("./look.css", "nothing"),
    ] {
        assert_eq!(find(specifier).unwrap(), name);
    }
}

#[test]
fn a_broken_tsconfig_stops_only_the_imports_that_need_it() {
    let (_kept, root) = tree(&[("tsconfig.json", "{ paths"), ("a.js", "1")]);
    let find = finder(&root, &root);
    assert_eq!(find("./a").unwrap(), "a.js");
    let refusal = find("@/a").unwrap_err();
    assert!(refusal.contains("tsconfig.json\""), "{refusal}");
}

#[test]
fn the_project_is_the_repository_or_the_working_folder() {
    let (_kept, root) = tree(&[("home/.git/HEAD home/shop/.git/HEAD home/shop/e2e/a.js home/loose/b/a.js", "")]);
    let top = |folder: &str, working: &str| top_of(&root.join(folder), &root.join(working), Some(&root.join("home")));
    assert_eq!(top("home/shop/e2e", "home/shop/e2e"), root.join("home/shop"));
    assert_eq!(top("home/shop/e2e", "home"), root.join("home"));
    assert_eq!(top("home/loose/b", "home/loose"), root.join("home/loose"));
    assert_eq!(top("home/loose/b", "/"), root.join("home/loose/b"));
}

#[test]
fn a_file_is_read_as_editors_save_it_and_within_the_limit() {
    let path = Path::new("script.js");
    assert_eq!(decode(b"\xef\xbb\xbf'\xc3\xa9'", path).unwrap(), "'é'");
    assert_eq!(decode(b"\xff\xfe'\0\xe9\0'\0", path).unwrap(), "'é'");
    assert!(decode(b"'\xe9'", path).unwrap_err().contains("save it as UTF-8"));
    let (limits, (_kept, root)) = (Limits { source_bytes: 16, ..Limits::default() }, tree(&[]));
    let of_length = |length| Sources::new(&root.join(path), " ".repeat(length), &[], &limits).map(drop);
    assert!(of_length(16).is_ok());
    assert!(of_length(17).unwrap_err().message.contains("source_bytes"));
}
