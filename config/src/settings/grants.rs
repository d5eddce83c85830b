//! Which of a server's credentials and files one of its keys may use.

use std::{collections::BTreeSet, fmt};

use serde::{Deserialize, Serialize};

use super::{Header, Settings};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Grants {
    /// What a key or a run has that was stored with no grants.
    #[default]
    All,
    Only {
        secrets: BTreeSet<String>,
        /// By their names under `/context`.
        context: BTreeSet<String>,
        /// Its sign-ins: profiles, the setup script, Basic authentication and headers that hold a credential.
        profile: bool,
    },
}

impl Grants {
    pub const NONE: Self = Self::Only { secrets: BTreeSet::new(), context: BTreeSet::new(), profile: false };

    pub fn has_profile(&self) -> bool {
        matches!(self, Self::All | Self::Only { profile: true, .. })
    }

    /// What both have.
    pub fn and(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::All, only) | (only, Self::All) => only.clone(),
            (
                Self::Only { secrets, context, profile },
                Self::Only { secrets: their_secrets, context: their_context, .. },
            ) => Self::Only {
                secrets: secrets & their_secrets,
                context: context & their_context,
                profile: *profile && other.has_profile(),
            },
        }
    }
}

impl fmt::Display for Grants {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self::Only { secrets, context, profile } = self else { return f.write_str("all") };
        let secrets = secrets.iter().map(|name| format!("--secret {name}"));
        let context = context.iter().map(|name| format!("--context {name}"));
        let flags: Vec<_> = secrets.chain(context).chain(profile.then(|| "--profile".to_owned())).collect();
        f.write_str(&if flags.is_empty() { "none".to_owned() } else { flags.join(" ") })
    }
}

impl Settings {
    /// These settings, less what `grants` leaves out.
    pub fn granted(mut self, grants: &Grants) -> Self {
        let Grants::Only { secrets, context, profile } = grants else { return self };
        self.secret.retain(|name| secrets.contains(name));
        self.context.retain(|path| path.file_name().is_some_and(|name| context.contains(&*name.to_string_lossy())));
        if !profile {
            let is_plain = |header: &Header| !header.sounds_secret();
            (self.profile, self.setup, self.auth) = Default::default();
            self.header.retain(is_plain);
            for site in self.site.values_mut() {
                (site.profile, site.auth) = Default::default();
                site.header.retain(is_plain);
            }
        }
        self
    }
}
