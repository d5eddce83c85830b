//! Services, with every version that each has had.

use std::sync::Arc;

use rusqlite::{Row, params};
use serde_json::Value;
use tabwarden_protocol::{Program, json::to_json};

use super::{Named, Store, json_column, now_ms};
use crate::{Error, Result};

const LONGEST_NAME: usize = 100;

pub struct NewService {
    pub name: String,
    /// The key that may change it.
    pub owner: String,
    /// What made this version: `api`, `new`, `heal`, `fix`, or `file` and a file's name.
    pub origin: String,
    /// As its author wrote it, unknown fields included.
    pub definition: Value,
    pub program: Arc<Program>,
}

#[derive(Clone)]
pub struct SavedService {
    pub name: String,
    pub version: u64,
    pub owner: String,
    pub origin: String,
    pub saved_at: u64,
    pub definition: Value,
    pub program: Arc<Program>,
}

impl NewService {
    /// A name is part of a URL's path.
    pub fn check_name(name: &str) -> Result<()> {
        let is_plain = !name.contains(|c: char| c.is_control() || c == '/') && name.trim_matches(['.', ' ']) == name;
        if is_plain && (1..=LONGEST_NAME).contains(&name.chars().count()) {
            return Ok(());
        }
        Err(Error::Refused(format!(
            "a service's name has 1 to {LONGEST_NAME} characters, no slash, and no space or dot at either end"
        )))
    }
}

impl SavedService {
    /// `None` for a removal.
    fn read(row: &Row<'_>) -> rusqlite::Result<Option<Self>> {
        let Some(program) = json_column(row, 8)? else { return Ok(None) };
        Ok(Some(Self {
            name: row.get("name")?,
            version: row.get("version")?,
            owner: row.get("owner")?,
            origin: row.get("origin")?,
            saved_at: row.get("saved_ms")?,
            definition: json_column(row, 7)?,
            program,
        }))
    }

    /// The next version, with another program. `definition` follows it, as far as it holds the same text.
    pub fn with_program(&self, program: Arc<Program>, origin: &str) -> NewService {
        let mut definition = self.definition.clone();
        program.write_scripts_into(&mut definition);
        NewService { name: self.name.clone(), owner: self.owner.clone(), origin: origin.into(), definition, program }
    }
}

impl Store {
    pub fn services(&self) -> Result<Vec<SavedService>> {
        Ok(self.db.all("services", [], SavedService::read)?.into_iter().flatten().collect())
    }

    fn one_service(&self, statement: &str, params: impl rusqlite::Params) -> Result<Option<SavedService>> {
        Ok(self.db.first(statement, params, SavedService::read)?.flatten())
    }

    pub fn service_named(&self, name: &str) -> Result<Option<SavedService>> {
        self.one_service("service", [name])
    }

    /// By its name, or else by its `displayName`.
    pub fn service(&self, name: &str) -> Result<Option<SavedService>> {
        self.service_named(name)?.map_or_else(|| self.one_service("service_by_label", [name]), |found| Ok(Some(found)))
    }

    pub fn service_with_id(&self, id: &str) -> Result<Option<SavedService>> {
        self.one_service("service_by_id", [id])
    }

    pub fn service_version(&self, name: &str, version: u32) -> Result<Option<SavedService>> {
        self.one_service("service_version", params![name, version])
    }

    /// What the service's file last held, whatever has been made of it since.
    pub fn service_from_file(&self, name: &str) -> Result<Option<SavedService>> {
        self.one_service("latest_from_file", [name])
    }

    /// The newest first.
    pub fn service_versions(&self, name: &str, most: u32) -> Result<Vec<SavedService>> {
        Ok(self.db.all("service_versions", params![name, most], SavedService::read)?.into_iter().flatten().collect())
    }

    pub fn count_services(&self, owner: &str) -> Result<u64> {
        Ok(self.db.one("count_services", [owner], |row| row.get(0))?)
    }

    /// Gives the new version's number.
    pub fn save_service(&self, NewService { name, owner, origin, definition, program }: &NewService) -> Result<u64> {
        NewService::check_name(name)?;
        let (id, label) = (definition["id"].as_str(), definition["displayName"].as_str());
        let row =
            params![name, owner, origin, now_ms(), id, label, definition.to_string(), to_json(program).to_string()];
        Ok(self.db.one("insert_service", row, |row| row.get(0))?)
    }

    /// Its versions stay.
    pub fn remove_service(&self, service: &SavedService, origin: &str) -> Result<()> {
        let none = None::<&str>;
        let row = params![service.name, service.owner, origin, now_ms(), none, none, none, none];
        Ok(self.db.one("insert_service", row, |_| Ok(()))?)
    }
}
