//! Embeds every module under `js/`, so that adding a file needs no list to be edited.

use std::{env, fs, io, path::Path};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=js");
    let mut names = Vec::new();
    collect("", &mut names)?;
    names.sort();
    let row = |name| format!("({name:?}, include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/js/\", {name:?}))),\n");
    let table = format!("&[\n{}]\n", names.iter().map(row).collect::<String>());
    fs::write(Path::new(&env::var_os("OUT_DIR").expect("set by cargo")).join("embedded.rs"), table)
}

fn collect(folder: &str, names: &mut Vec<String>) -> io::Result<()> {
    for entry in fs::read_dir(Path::new("js").join(folder))? {
        let entry = entry?;
        let name = format!("{folder}{}", entry.file_name().display());
        if entry.file_type()?.is_dir() {
            collect(&format!("{name}/"), names)?;
        } else if name.ends_with(".js") {
            names.push(name);
        }
    }
    Ok(())
}
