//! `keys`: a running server sees each change at once.

use std::time::{Duration, SystemTime};

use anyhow::{Result, ensure};
use clap::Subcommand;
use tabwarden_server::{Role, create_key};

use crate::{
    cli::Places,
    manage::open,
    process::Exit,
    terminal::{print, say},
};

#[derive(Subcommand)]
pub enum KeysCommand {
    /// Make a key, and print it this once
    #[command(alias = "add")]
    Create {
        name: String,
        /// user: its own jobs and sessions. admin: everything, and the dashboard. metrics: only /metrics
        #[arg(long, default_value = "user")]
        role: Role,
    },
    /// List the keys' names and roles
    List,
    /// Revoke a key. Its jobs stay, and pass to any later key of that name
    Revoke { name: String },
}

pub fn keys(command: KeysCommand, places: &Places) -> Result<Exit> {
    let store = open(places)?;
    match command {
        KeysCommand::Create { name, role } => {
            print(&create_key(&store, &name, role)?);
            say("Keep it: only its hash is stored.");
        }
        KeysCommand::List => {
            for key in store.keys()? {
                let made =
                    humantime::format_rfc3339_seconds(SystemTime::UNIX_EPOCH + Duration::from_millis(key.created_at));
                print(&format!("{:24} {:8} {made}", key.name, key.role));
            }
        }
        KeysCommand::Revoke { name } => {
            ensure!(store.remove_key(&name)?, "there is no key named {name}; `tabwarden keys list` lists them");
            say(&format!("Revoked {name}"));
        }
    }
    Ok(Exit::Success)
}
