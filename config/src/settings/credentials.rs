//! Keeping credentials out of stored settings, and taking them in again when a run resumes.

use std::collections::BTreeSet;

use super::{Auth, Header, Proxy, Settings};

/// The settings of one table that can hold credentials.
struct Access<'a> {
    /// `None` for the general settings.
    site: Option<&'a str>,
    proxy: &'a mut Vec<Proxy>,
    auth: &'a mut Vec<Auth>,
    header: &'a mut Vec<Header>,
}

impl Access<'_> {
    /// How a user would give `setting`, with no value in it.
    fn label(&self, setting: &str, detail: &str) -> String {
        match self.site {
            None => format!("--{setting}{detail}"),
            Some(site) => format!("{setting}{detail} in [site.\"{site}\"]"),
        }
    }

    fn auth_label(&self, auth: &Auth) -> String {
        self.label("auth", &auth.origin.as_ref().map(|origin| format!(" for {origin}")).unwrap_or_default())
    }

    fn header_label(&self, header: &Header) -> String {
        self.label("header", &format!(" {}", header.name.to_ascii_lowercase()))
    }
}

impl Header {
    pub fn sounds_secret(&self) -> bool {
        const TELLING: [&str; 12] =
            ["access", "auth", "cookie", "credential", "jwt", "key", "pass", "secret", "sess", "sign", "srf", "token"];
        TELLING.iter().any(|word| self.name.to_lowercase().contains(word))
    }
}

const CONNECT: &str = "--connect";
const NATS: &str = "--nats";

/// The parts of a `--connect` address that may be a credential.
fn tokens_in(address: &str) -> Vec<String> {
    let whole = if address.contains("://") { address.to_owned() } else { format!("http://{address}") };
    let Ok(url) = url::Url::parse(&whole) else { return Vec::new() };
    let path = url.path().split("/devtools/browser").next().unwrap_or_default().split('/');
    let query = url.query().unwrap_or_default().split('&').filter_map(|pair| pair.rsplit('=').next());
    let parts = [url.password().unwrap_or(url.username())].into_iter().chain(path).chain(query);
    parts.filter(|part| !part.is_empty()).map(str::to_owned).collect()
}

impl Settings {
    fn accesses(&mut self) -> impl Iterator<Item = Access<'_>> {
        let general = Access { site: None, proxy: &mut self.proxy, auth: &mut self.auth, header: &mut self.header };
        std::iter::once(general).chain(self.site.iter_mut().map(|(pattern, site)| Access {
            site: Some(&pattern.0),
            proxy: &mut site.proxy,
            auth: &mut site.auth,
            header: &mut site.header,
        }))
    }

    /// These settings without credentials or what belongs to this machine, and a label for each credential left out.
    pub fn storable(&self) -> (Self, BTreeSet<String>) {
        let mut stored = Self { browser: None, data_dir: None, ..self.clone() };
        let mut withheld = BTreeSet::new();
        withheld.extend(stored.connect.take_if(|address| !tokens_in(address).is_empty()).map(|_| CONNECT.to_owned()));
        withheld.extend(stored.nats.take_if(|url| url.contains('@')).map(|_| NATS.to_owned()));
        for access in stored.accesses() {
            if access.proxy.iter().any(Proxy::has_credentials) {
                withheld.insert(access.label("proxy", ""));
                access.proxy.clear();
            }
            withheld.extend(std::mem::take(access.auth).iter().map(|auth| access.auth_label(auth)));
            let credentials: Vec<_> = access.header.extract_if(.., |header| header.sounds_secret()).collect();
            withheld.extend(credentials.iter().map(|header| access.header_label(header)));
        }
        (stored, withheld)
    }

    /// The settings of a resumed run: `flags` over these stored ones, and the `withheld` credentials from `current`,
    /// which is what a new run would get. Fails with the labels of those that it lacks.
    pub fn resumed(
        self,
        withheld: &BTreeSet<String>,
        flags: Self,
        mut current: Self,
    ) -> Result<Self, BTreeSet<String>> {
        let mut missing = withheld.clone();
        if !flags.proxy.is_empty() {
            missing.retain(|label| !label.starts_with("proxy "));
        }
        let mut settings = flags.over(self);
        settings.browser = current.browser.take();
        settings.data_dir = current.data_dir.take();
        if current.connect.is_some() && missing.remove(CONNECT) {
            settings.connect = current.connect.take();
        }
        if current.nats.is_some() && missing.remove(NATS) {
            settings.nats = current.nats.take();
        }
        for own in settings.accesses() {
            let Some(given) = current.accesses().find(|given| given.site == own.site) else { continue };
            if !given.proxy.is_empty() && missing.remove(&own.label("proxy", "")) {
                own.proxy.clone_from(given.proxy);
            }
            for auth in given.auth.iter() {
                if missing.remove(&own.auth_label(auth)) && !own.auth.contains(auth) {
                    own.auth.push(auth.clone());
                }
            }
            for header in given.header.iter() {
                if missing.remove(&own.header_label(header)) && !own.header.contains(header) {
                    own.header.push(header.clone());
                }
            }
        }
        if missing.is_empty() { Ok(settings) } else { Err(missing) }
    }

    /// The passwords among these settings (a proxy's is percent-encoded), and the values of headers that sound like one.
    pub fn passwords(&self) -> Vec<String> {
        let mut passwords = self.connect.as_deref().map(tokens_in).unwrap_or_default();
        passwords.retain(|token| token.len() >= 12);
        for access in self.clone().accesses() {
            passwords.extend(access.proxy.iter().filter_map(|proxy| Some(proxy.0.password()?.to_owned())));
            passwords.extend(access.auth.iter().map(|auth| auth.password.clone()));
            passwords.extend(
                access.header.iter().filter(|header| header.sounds_secret()).map(|header| header.value.clone()),
            );
        }
        passwords
    }
}
