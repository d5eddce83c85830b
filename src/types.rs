//! `types`: the declarations of the script API, as one file.

use std::io::{self, Write};

use anyhow::Result;

use crate::process::Exit;

const INDEX: &str = include_str!("../types/tabwarden.d.ts");

macro_rules! parts {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../types/", $name, ".d.ts")))),*] };
}

pub const PARTS: &[(&str, &str)] = parts!("job", "page", "dollar", "sys", "sys-results", "test", "modules");

pub fn print() -> Result<Exit> {
    let mut out = io::stdout().lock();
    writeln!(out, "// What a script can use in tabwarden {}. Made by `tabwarden types`.\n", env!("CARGO_PKG_VERSION"))?;
    for line in INDEX.lines().filter(|line| line.starts_with("/// <reference lib=")) {
        writeln!(out, "{line}")?;
    }
    for (_, part) in PARTS {
        write!(out, "\n{part}")?;
    }
    Ok(Exit::Success)
}
