//! A set of texts that takes no more memory however many there are.

use rusqlite::Connection;
use siphasher::sip128::SipHasher13;

use crate::Result;

pub(crate) struct KeySet(Connection);

impl KeySet {
    pub fn new() -> Result<Self> {
        // With no name, it is a temporary file that SQLite removes.
        let db = Connection::open("")?;
        db.execute_batch(include_str!("../../sql/key-set.sql"))?;
        Ok(Self(db))
    }

    /// Says whether it is new.
    pub fn insert(&self, key: &str) -> Result<bool> {
        let hash = SipHasher13::new().hash(key.as_bytes()).as_bytes();
        Ok(self.0.prepare_cached(include_str!("../../sql/key-insert.sql"))?.execute([hash])? > 0)
    }
}
