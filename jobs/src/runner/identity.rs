//! Who a job is to its site: its profile, proxy and credentials.

use std::{collections::HashMap, path::PathBuf, sync::Arc};

use tabwarden_config::{Settings, Site};
use tabwarden_protocol::{BasicAuth, Identity, Named, Outcome, StorageState};
use url::Url;

use super::proxies::ProxyRotation;
use crate::{Result, Secrets, input::host_of, read_profile};

pub struct Identities {
    pub secrets: Secrets,
    /// The names of those that scripts get.
    given: Vec<String>,
    /// Workers supply the credentials.
    is_submitter: bool,
    proxies: ProxyRotation,
    profiles: HashMap<PathBuf, Arc<StorageState>>,
}

impl Identities {
    pub fn new(settings: &Settings, secrets: Secrets) -> Result<Self> {
        let paths = settings.profile.iter().chain(settings.site.values().flat_map(|site| &site.profile));
        let (given, is_submitter) = (settings.secret.clone(), settings.nats.is_some());
        let profiles = paths
            .filter(|_| !is_submitter)
            .map(|path| Ok((path.clone(), Arc::new(read_profile(path)?))))
            .collect::<Result<_>>()?;
        Ok(Self { secrets, given, is_submitter, profiles, proxies: ProxyRotation::default() })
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
            named: if self.is_submitter {
                Named { secrets: self.given.clone(), profile, is_signed_out: false }
            } else {
                Named::default()
            },
            secrets: self
                .given
                .iter()
                .filter_map(|name| Some((name.clone(), self.secrets.get(name)?.clone())))
                .collect(),
            state: site.profile.as_ref().and_then(|path| self.profiles.get(path).cloned()),
            proxy: self.proxies.choose(&site.proxy, host_of(page), turn),
            has_other_proxies: site.proxy.len() > 1,
            is_renewable: false,
            is_off_site: false,
            auth: auth.collect(),
            headers: site.header.iter().map(|header| (header.name.clone(), header.value.clone())).collect(),
        }
    }

    /// Rests a proxy that has failed, and says so in the outcome if another can be tried.
    pub fn review_proxy(&self, site: &Site, page: Option<&Url>, attempt: (Option<&Url>, u32), outcome: &mut Outcome) {
        if let (Some(used), number) = attempt {
            outcome.has_next_proxy = self.proxies.review(&site.proxy, host_of(page), used, number, outcome);
        }
    }
}
