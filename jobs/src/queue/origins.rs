//! The origins of a run's input rows. The run's headers and its setup script are meant for those, and not for others
//! to which a crawl leads.

use std::collections::HashSet;

use rusqlite::Connection;
use siphasher::sip128::SipHasher13;
use tabwarden_protocol::{Input, Service};
use url::Url;

use crate::{
    Result, Run, RunSpec, Store,
    input::page_of,
    store::{Named, json_column},
};

pub struct InputOrigins {
    service: Option<Service>,
    /// A million of them take 32 MB at most.
    hashes: HashSet<u128>,
    pub(super) first_page: Option<Url>,
}

fn hash(page: &Url) -> u128 {
    SipHasher13::new().hash(page.origin().ascii_serialization().as_bytes()).as_u128()
}

impl InputOrigins {
    pub fn of(store: &Store, run: &Run, spec: &RunSpec) -> Result<Self> {
        Self::read(&store.db, run.key, Service::of(&spec.program))
    }

    pub(super) fn read(db: &Connection, run: i64, service: Option<Service>) -> Result<Self> {
        let (mut hashes, mut first_page) = (HashSet::new(), None);
        let mut statement = db.statement("input_rows")?;
        let mut rows = statement.query([run])?;
        while let Some(row) = rows.next()? {
            if let Some(page) = page_of(service.as_ref(), &json_column(row, 0)?) {
                hashes.insert(hash(&page));
                first_page.get_or_insert(page);
            }
        }
        Ok(Self { service, hashes, first_page })
    }

    pub fn lack(&self, input: &Input) -> bool {
        page_of(self.service.as_ref(), input).is_some_and(|page| !self.hashes.contains(&hash(&page)))
    }
}
