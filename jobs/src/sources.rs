//! The files that a run reads, none of which an output may replace.

use std::{
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use tabwarden_config::Settings;
use tabwarden_protocol::Program;

use crate::{Error, Result, RunSpec};

/// Its profiles, context files, setup script and the like.
pub fn files_read_by(settings: &Settings) -> Vec<PathBuf> {
    let Settings { context, profile, setup, nats_creds, nats_ca, site, .. } = settings;
    let of_sites = site.values().flat_map(|site| &site.profile);
    context.iter().chain([profile, setup, nats_creds, nats_ca].into_iter().flatten()).chain(of_sites).cloned().collect()
}

fn with_imports(entry: &Path, program: &Program) -> Vec<PathBuf> {
    let imports = match program {
        Program::Script { files, .. } => files.keys().map(|name| entry.with_file_name(name)).collect(),
        Program::Service { .. } => Vec::new(),
    };
    [imports, vec![entry.to_owned()]].concat()
}

impl RunSpec {
    pub fn files_read(&self) -> Vec<PathBuf> {
        let script = self.source_file.iter().flat_map(|entry| with_imports(entry, &self.program));
        let setup = self.settings.setup.iter().zip(&self.setup).flat_map(|(entry, setup)| with_imports(entry, setup));
        let others = self.files.values().chain([&self.settings_file]).cloned();
        script.chain(setup).chain(others).chain(files_read_by(&self.settings)).collect()
    }
}

/// Links and other spellings of a path count as the file itself, and `-` as the file behind stdin.
pub fn refuse_to_replace(output: &Path, sources: impl IntoIterator<Item = PathBuf>) -> Result<()> {
    let identity = |path: &Path| {
        let file = if path == Path::new("-") { Path::new("/dev/stdin") } else { path }.metadata().ok()?;
        file.is_file().then(|| (file.dev(), file.ino()))
    };
    let replaced = identity(output);
    if replaced.is_some() && sources.into_iter().any(|source| identity(&source) == replaced) {
        let output = output.display();
        return Err(Error::Refused(format!(
            "writing would replace {output}, which the run reads; choose another name"
        )));
    }
    Ok(())
}
