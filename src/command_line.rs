//! Commands that are printed for the user to run.

use std::path::Path;

use clap::{Args, CommandFactory, parser::ValueSource};
use tabwarden_config::Settings;

use crate::cli::{Cli, Places};

/// Their values may hold passwords.
const CONCEALED: [&str; 4] = ["auth", "header", "proxy", "nats"];

/// As one word for a shell.
pub fn quoted(text: &str) -> String {
    let is_plain = !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "-_./:=,@%+".contains(c));
    if is_plain { text.to_owned() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

/// `run`, with the settings that this command was given as flags.
pub fn run_command(script: &Path, url: &str, is_long: bool) -> String {
    let mut words = vec![format!("tabwarden run {} --url {}", quoted(&script.to_string_lossy()), quoted(url))];
    let (all, shared) =
        (Cli::command().get_matches(), Places::augment_args(Settings::augment_args(clap::Command::new(""))));
    let given = all.subcommand().map_or(&all, |(_, own)| own);
    let is_given = |id: &str| given.value_source(id) == Some(ValueSource::CommandLine);
    for argument in shared.get_arguments().filter(|argument| is_given(argument.get_id().as_str())) {
        let (id, flag) = (argument.get_id().as_str(), argument.get_long().unwrap_or_default());
        words.extend(given.get_raw(id).into_iter().flatten().map(|value| match value.to_string_lossy() {
            _ if CONCEALED.contains(&id) => format!("--{flag} …"),
            value if value == "true" => format!("--{flag}"),
            value if argument.is_require_equals_set() => format!("--{flag}={}", quoted(&value)),
            value => format!("--{flag} {}", quoted(&value)),
        }));
    }
    words.extend((is_long && !is_given("timeout")).then(|| "--timeout 1h".to_owned()));
    words.join(" ") + " -o rows.xlsx --numbers"
}
