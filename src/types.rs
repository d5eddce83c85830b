//! `types`: the declarations of the script API, as one file.

use std::io::{self, Write};

use anyhow::Result;

use crate::process::Exit;

const INDEX: &str = include_str!("../types/tabwarden.d.ts");

const PARTS: [&str; 6] = [
    include_str!("../types/job.d.ts"),
    include_str!("../types/page.d.ts"),
    include_str!("../types/dollar.d.ts"),
    include_str!("../types/sys.d.ts"),
    include_str!("../types/sys-results.d.ts"),
    include_str!("../types/modules.d.ts"),
];

pub fn print() -> Result<Exit> {
    let mut out = io::stdout().lock();
    writeln!(out, "// What a script can use in tabwarden {}. Made by `tabwarden types`.\n", env!("CARGO_PKG_VERSION"))?;
    for line in INDEX.lines().filter(|line| line.starts_with("/// <reference lib=")) {
        writeln!(out, "{line}")?;
    }
    for part in PARTS {
        write!(out, "\n{part}")?;
    }
    Ok(Exit::Success)
}
