//! When a setting gives authority, so that a settings file which was only found may not have it.

use super::{Settings, layers::Optional};

pub fn never<T>(_: &T) -> bool {
    false
}

pub fn if_set(value: &impl Optional) -> bool {
    value.is_set()
}

pub fn if_any<K, V>(tables: &std::collections::BTreeMap<K, V>) -> bool {
    !tables.is_empty()
}

pub fn if_on(switch: &Option<bool>) -> bool {
    *switch == Some(true)
}

impl Settings {
    /// The keys that name programs, files, variables or addresses, or that turn a protection off.
    pub(super) fn authority(&self) -> Vec<String> {
        let of_sites = self.site.iter().flat_map(|(pattern, site)| {
            let keys = [("profile", site.profile.is_some()), ("proxy", !site.proxy.is_empty())];
            keys.into_iter().filter(|(_, is_set)| *is_set).map(|(key, _)| format!("{key} in [site.\"{}\"]", pattern.0))
        });
        self.keys_that_need_trust().into_iter().map(String::from).chain(of_sites).collect()
    }
}
