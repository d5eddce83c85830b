//! `keys`: a running server sees each change at once.

use std::{
    path::PathBuf,
    time::{Duration, SystemTime},
};

use anyhow::{Result, ensure};
use clap::Subcommand;
use tabwarden_config::Grants;
use tabwarden_server::{MAIN, Role, create_key};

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
        /// Give its scripts this secret of the server's
        #[arg(long, value_name = "NAME", value_delimiter = ',')]
        secret: Vec<String>,
        /// Give its jobs the server's sign-ins: --profile, --setup, --auth and headers that hold a credential
        #[arg(long)]
        profile: bool,
        /// Let its scripts read the server's context file of this name
        #[arg(long, value_name = "NAME")]
        context: Vec<PathBuf>,
    },
    /// List the keys' names, roles and grants
    List,
    /// Revoke a key. Its jobs stay, and pass to any later key of that name
    Revoke { name: String },
}

pub fn keys(command: KeysCommand, places: &Places) -> Result<Exit> {
    let store = open(places)?;
    match command {
        KeysCommand::Create { name, role, secret, profile, context } => {
            ensure!(!secret.iter().any(|name| name.contains('=')), "--secret takes a secret's name, and no value");
            let context = context.iter().filter_map(|path| Some(path.file_name()?.to_string_lossy().into_owned()));
            let asked = Grants::Only { secrets: secret.into_iter().collect(), context: context.collect(), profile };
            ensure!(
                role == Role::User || asked == Grants::NONE,
                "--secret, --profile and --context are for a user key; an admin key has them all"
            );
            print(&create_key(&store, &name, role, if role == Role::Admin { &Grants::All } else { &asked })?);
            say("Keep it: only its hash is stored.");
        }
        KeysCommand::List => {
            for key in store.keys()? {
                let made =
                    humantime::format_rfc3339_seconds(SystemTime::UNIX_EPOCH + Duration::from_millis(key.created_at));
                print(&format!("{:24} {:8} {made}  {}", key.name, key.role, key.grants));
            }
        }
        KeysCommand::Revoke { name } => {
            ensure!(store.remove_key(&name)?, "there is no key named {name}; `tabwarden keys list` lists them");
            say(&format!("Revoked {name}"));
            if name == MAIN {
                say(
                    "A key in the server's TABWARDEN_API_KEY is not stored. It works until you change it, and restart.",
                );
            }
        }
    }
    Ok(Exit::Success)
}
