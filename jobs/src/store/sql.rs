//! The store's statements, by the names that the files in `sql/` give them.

use std::{collections::HashMap, sync::LazyLock};

use rusqlite::{CachedStatement, Connection, OptionalExtension, Params, Result, Row};

pub(super) static STATEMENTS: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
    let files = [
        include_str!("../../sql/statements.sql"),
        include_str!("../../sql/browse.sql"),
        include_str!("../../sql/catalog.sql"),
        include_str!("../../sql/provisional.sql"),
        include_str!("../../sql/diff.sql"),
        include_str!("../../sql/monitors.sql"),
        include_str!("../../sql/notices.sql"),
    ];
    files.iter().flat_map(|file| file.split("-- name: ")).filter_map(|part| part.split_once('\n')).collect()
});

pub(crate) trait Named {
    fn statement(&self, name: &str) -> Result<CachedStatement<'_>>;

    /// Gives the number of rows that changed.
    fn change(&self, name: &str, params: impl Params) -> Result<usize> {
        self.statement(name)?.execute(params)
    }

    fn one<T>(&self, name: &str, params: impl Params, read: impl FnOnce(&Row<'_>) -> Result<T>) -> Result<T> {
        self.statement(name)?.query_row(params, read)
    }

    fn first<T>(&self, name: &str, params: impl Params, read: impl FnOnce(&Row<'_>) -> Result<T>) -> Result<Option<T>> {
        self.one(name, params, read).optional()
    }

    fn all<T>(&self, name: &str, params: impl Params, read: impl FnMut(&Row<'_>) -> Result<T>) -> Result<Vec<T>> {
        self.statement(name)?.query_map(params, read)?.collect()
    }
}

impl Named for Connection {
    fn statement(&self, name: &str) -> Result<CachedStatement<'_>> {
        self.prepare_cached(STATEMENTS[name].trim())
    }
}
