//! The server's keys, of which only hashes are kept.

use rusqlite::params;
use tabwarden_config::Grants;
use tabwarden_protocol::json::to_json;

use super::{Named, Store, json_column, now_ms};
use crate::Result;

pub struct StoredKey {
    pub name: String,
    pub role: String,
    pub sha256: Vec<u8>,
    pub created_at: u64,
    pub grants: Grants,
}

impl Store {
    pub fn keys(&self) -> Result<Vec<StoredKey>> {
        Ok(self.db.all("keys", [], |row| {
            let (name, role, sha256, created_at) = row.try_into()?;
            Ok(StoredKey { name, role, sha256, created_at, grants: json_column(row, 4)? })
        })?)
    }

    /// Says whether the name was free.
    pub fn add_key(&self, name: &str, role: &str, sha256: &[u8], grants: &Grants) -> Result<bool> {
        Ok(self.db.change("insert_key", params![name, role, sha256, now_ms(), to_json(grants).get()])? > 0)
    }

    /// Says whether there was such a key.
    pub fn remove_key(&self, name: &str) -> Result<bool> {
        Ok(self.db.change("delete_key", [name])? > 0)
    }
}
