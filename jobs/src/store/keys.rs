//! The server's keys, of which only hashes are kept.

use rusqlite::params;

use super::{Named, Store, now_ms};
use crate::Result;

pub struct StoredKey {
    pub name: String,
    pub role: String,
    pub sha256: Vec<u8>,
    pub created_at: u64,
}

impl Store {
    pub fn keys(&self) -> Result<Vec<StoredKey>> {
        Ok(self.db.all("keys", [], |row| {
            let (name, role, sha256, created_at) = row.try_into()?;
            Ok(StoredKey { name, role, sha256, created_at })
        })?)
    }

    /// Says whether the name was free.
    pub fn add_key(&self, name: &str, role: &str, sha256: &[u8]) -> Result<bool> {
        Ok(self.db.change("insert_key", params![name, role, sha256, now_ms()])? > 0)
    }

    /// Says whether there was such a key.
    pub fn remove_key(&self, name: &str) -> Result<bool> {
        Ok(self.db.change("delete_key", [name])? > 0)
    }
}
