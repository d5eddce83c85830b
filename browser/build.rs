//! Joins the files of each in-page library, in name order, so that adding a file needs no list edited.

use std::{env, fs, io, path::PathBuf};

/// Each output's name, and the folders under `js/` that make it.
const LIBRARIES: &[(&str, &[&str])] = &[
    ("dollar", &["dollar"]),
    ("dollar-motion", &["dollar", "dollar-motion"]),
    ("capture", &["capture"]),
    ("locator", &["locator"]),
];

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=js");
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?);
    for (name, folders) in LIBRARIES {
        let mut source = String::new();
        for folder in *folders {
            let entries = fs::read_dir(PathBuf::from("js").join(folder)).into_iter().flatten();
            let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
            paths.sort();
            for path in paths.iter().filter(|path| path.extension().is_some_and(|extension| extension == "js")) {
                source += &fs::read_to_string(path)?;
            }
        }
        fs::write(out.join(format!("{name}.js")), source)?;
    }
    Ok(())
}
