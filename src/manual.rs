//! `completions` and `man`: made from the command line's own definition.

use std::{
    fs,
    io::{self, Write},
    path::Path,
};

use anyhow::{Context, Result};
use clap::CommandFactory;
use clap_complete::Shell;

use crate::{cli::Cli, process::Exit};

pub fn completions(shell: Shell) -> Result<Exit> {
    // The generator panics if it cannot write, as to a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "tabwarden", &mut script);
    io::stdout().write_all(&script)?;
    Ok(Exit::Success)
}

pub fn man(folder: &Path) -> Result<Exit> {
    fs::create_dir_all(folder)
        .and_then(|()| clap_mangen::generate_to(Cli::command(), folder))
        .with_context(|| format!("cannot write to {}; name another folder", folder.display()))?;
    Ok(Exit::Success)
}
