//! `--log`: spans on stderr as they close. Without it there is no subscriber, and spans cost nothing.

use std::{
    io::{self, Write},
    sync::{Arc, OnceLock},
};

use tabwarden_jobs::Masker;
use tracing_subscriber::{
    filter::{LevelFilter, Targets},
    fmt::format::FmtSpan,
    prelude::*,
};

static MASKER: OnceLock<Arc<Masker>> = OnceLock::new();

pub fn start(level: LevelFilter) {
    if level != LevelFilter::OFF {
        let lines = tracing_subscriber::fmt::layer().with_span_events(FmtSpan::CLOSE).with_target(false);
        let ours = Targets::new().with_target("tabwarden", level);
        tracing_subscriber::registry().with(lines.with_writer(|| MaskedStderr)).with(ours).init();
    }
}

pub fn mask_with(masker: Arc<Masker>) {
    MASKER.get_or_init(|| masker);
}

/// The subscriber writes each line in one piece, so no secret is split between writes.
struct MaskedStderr;

impl Write for MaskedStderr {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let mut text = String::from_utf8_lossy(line).into_owned();
        if let Some(masker) = MASKER.get() {
            text = masker.text(text);
        }
        crate::terminal::say(text.trim_end());
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
