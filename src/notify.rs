//! `--notify`: telling an address that a command's run has ended.

use anyhow::Result;
use clap::Args;
use serde_json::Value;
use tabwarden_config::Settings;
use tabwarden_egress::Egress;
use tabwarden_jobs::Store;
use tabwarden_server::{Notifier, notice_address, notice_body};
use url::Url;

use crate::{
    process::{self, Exit, Interrupt},
    terminal::say,
};

#[derive(Args, Default)]
#[command(about = None, long_about = None)]
pub struct NotifyArguments {
    /// Send a webhook to this address when the run has ended. It is allowed
    #[arg(long, value_name = "URL", value_parser = notice_address)]
    pub notify: Vec<Url>,
}

impl NotifyArguments {
    /// A wrong secret or a denied address is better learnt before a run than after it.
    pub fn checked(self, settings: &Settings) -> Result<Vec<Url>> {
        for url in &self.notify {
            Notifier::new(Egress::system(), settings)?.check(url, true)?;
        }
        Ok(self.notify)
    }
}

/// Sends the notices that were promised for `subject`, and gives `exit` as their fate leaves it.
pub fn tell_ending(
    store: &Store,
    settings: &Settings,
    subject: &str,
    text: &str,
    data: Value,
    exit: Exit,
) -> Result<Exit> {
    if !store.fill_notices(subject, &notice_body("run.ended", text, data))? {
        return Ok(exit);
    }
    let (notifier, interrupt) = (Notifier::new(Egress::system(), settings)?, Interrupt::catch());
    let delivering = interrupt.token.run_until_cancelled(notifier.deliver(subject, say));
    let Some(failures) = process::runtime()?.block_on(delivering).transpose()? else { return Ok(Exit::Interrupted) };
    failures.iter().for_each(|failure| say(&format!("error: {failure}")));
    Ok(if failures.is_empty() { exit } else { Exit::Partial })
}
