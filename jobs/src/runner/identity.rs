//! Who a job is to its site: its profile, proxy and credentials.

use std::{collections::HashMap, path::PathBuf, sync::Arc};

use tabwarden_config::{Settings, Site};
use tabwarden_protocol::{BasicAuth, Identity, Named, StorageState};
use url::Url;

use crate::{Result, Secrets, read_profile};

pub struct Identities {
    pub secrets: Secrets,
    /// Set where workers supply the credentials: the names of the secrets.
    named: Option<Vec<String>>,
    profiles: HashMap<PathBuf, Arc<StorageState>>,
}

impl Identities {
    pub fn new(settings: &Settings, secrets: Secrets) -> Result<Self> {
        let paths = settings.profile.iter().chain(settings.site.values().flat_map(|site| &site.profile));
        let named = settings.nats.is_some().then(|| settings.secret.clone());
        let profiles = paths
            .filter(|_| named.is_none())
            .map(|path| Ok((path.clone(), Arc::new(read_profile(path)?))))
            .collect::<Result<_>>()?;
        Ok(Self { secrets, named, profiles })
    }

    /// Each `turn` takes the next of the site's proxies.
    pub fn on_site(&self, site: &Site, page: Option<&Url>, turn: u64) -> Identity {
        let own_origin = || Some(page?.origin().ascii_serialization());
        let auth = site.auth.iter().filter_map(|auth| {
            let origin = auth.origin.clone().or_else(own_origin)?;
            Some(BasicAuth { origin, user: auth.user.clone(), password: auth.password.clone() })
        });
        let profile = site.profile.as_ref().and_then(|path| Some(path.file_name()?.to_string_lossy().into_owned()));
        Identity {
            named: self.named.clone().map(|secrets| Named { secrets, profile }).unwrap_or_default(),
            secrets: self.secrets.clone(),
            state: site.profile.as_ref().and_then(|path| self.profiles.get(path).cloned()),
            proxy: turn.checked_rem(site.proxy.len() as u64).map(|at| site.proxy[at as usize].0.clone()),
            has_other_proxies: site.proxy.len() > 1,
            is_renewable: false,
            auth: auth.collect(),
            headers: site.header.iter().map(|header| (header.name.clone(), header.value.clone())).collect(),
        }
    }
}
