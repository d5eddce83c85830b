//! Who is calling. A key is 256 random bits, so a plain SHA-256 is as good as a slow hash.

use std::str::FromStr;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use ring::{
    digest::{Digest, SHA256, digest},
    rand::{SystemRandom, generate},
};
use subtle::ConstantTimeEq;
use tabwarden_config::Grants;
use tabwarden_jobs::{Store, StoredKey};

use crate::{
    refusal::{Refusal, Result},
    stores::Stores,
};

/// The name of the key that is set by a variable, or made at the first start.
pub const MAIN: &str = "main";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Sees everything, and the dashboard.
    Admin,
    /// Sees its own jobs and sessions.
    User,
    Metrics,
}

impl Role {
    const NAMES: [(Self, &str); 3] = [(Self::Admin, "admin"), (Self::User, "user"), (Self::Metrics, "metrics")];
}

impl FromStr for Role {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        let known = Self::NAMES.into_iter().find(|(_, name)| *name == text);
        known.map(|(role, _)| role).ok_or_else(|| "a role is user, admin or metrics".to_owned())
    }
}

#[derive(Clone)]
pub struct Key {
    pub name: String,
    pub role: Role,
    pub grants: Grants,
}

impl Key {
    pub fn sees(&self, owner: Option<&str>) -> bool {
        self.role == Role::Admin || owner == Some(&self.name)
    }
}

pub fn sha256(bytes: impl AsRef<[u8]>) -> Digest {
    digest(&SHA256, bytes.as_ref())
}

pub fn random_text() -> String {
    let bytes: [u8; 32] = generate(&SystemRandom::new()).expect("the system has random numbers").expose();
    BASE64_URL_SAFE_NO_PAD.encode(bytes)
}

pub fn new_key() -> String {
    format!("tw_{}", random_text())
}

/// Gives the key, which cannot be had again.
pub fn create_key(store: &Store, name: &str, role: Role, grants: &Grants) -> Result<String> {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.@".contains(&byte));
    if !is_plain || !(1..=64).contains(&name.len()) {
        return Err(Refusal::bad("a key's name has 1 to 64 letters, digits and - _ . @"));
    }
    let (key, role) =
        (new_key(), Role::NAMES.into_iter().find(|(known, _)| *known == role).map_or("", |(_, name)| name));
    match store.add_key(name, role, sha256(&key).as_ref(), grants)? {
        true => Ok(key),
        false => Err(Refusal::bad(format!("there is a key named {name}; revoke it first, or choose another name"))),
    }
}

pub struct Keyring {
    main: Option<Digest>,
    stores: Stores,
}

impl Keyring {
    /// A `main` key that is given takes the place of the stored one.
    pub fn new(data_dir: std::path::PathBuf, main: Option<&str>) -> Self {
        Self { main: main.map(sha256), stores: Stores::new(data_dir) }
    }

    /// The store is asked each time, so a revocation holds at once.
    pub(crate) async fn identify(&self, offered: &str) -> Result<Option<Key>> {
        let hash = sha256(offered);
        let fits = |known: &[u8]| bool::from(known.ct_eq(hash.as_ref()));
        if self.main.is_some_and(|main| fits(main.as_ref())) {
            return Ok(Some(Key { name: MAIN.into(), role: Role::Admin, grants: Grants::All }));
        }
        let mut keys = self.stores.with(|store| Ok(store.keys()?)).await?;
        keys.retain(|key| fits(&key.sha256) && (self.main.is_none() || key.name != MAIN));
        Ok(keys
            .pop()
            .and_then(|StoredKey { name, role, grants, .. }| Some(Key { name, role: role.parse().ok()?, grants })))
    }
}
