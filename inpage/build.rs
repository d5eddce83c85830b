//! Joins the files of each folder under `js/`, in name order, so that adding a file needs no list edited.

use std::{env, fs, io, path::PathBuf};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=js");
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?);
    for folder in fs::read_dir("js")? {
        let (folder, mut source) = (folder?, String::new());
        let mut paths = fs::read_dir(folder.path())?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        paths.sort();
        for path in paths.iter().filter(|path| path.extension().is_some_and(|extension| extension == "js")) {
            source += &compact(&fs::read_to_string(path)?);
        }
        fs::write(out.join(folder.file_name()).with_extension("js"), source)?;
    }
    Ok(())
}

/// Leaves out JSDoc, whole-line comments and indentation, since each document is sent its own copy.
fn compact(source: &str) -> String {
    let mut parts = source.split("/**");
    let first = parts.next().unwrap_or_default();
    let code: String = [first].into_iter().chain(parts.filter_map(|part| Some(part.split_once("*/")?.1))).collect();
    let lines = code.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with("//"));
    lines.flat_map(|line| [line, "\n"]).collect()
}
