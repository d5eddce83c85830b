//! Reading a run's rows into a comparison.

use std::{borrow::Cow, collections::BTreeMap};

use indexmap::{IndexMap, IndexSet};
use rusqlite::params;
use siphasher::sip128::SipHasher13;
use tabwarden_protocol::{JobStatus, json::to_json};

use super::{
    Comparison,
    change::{Fields, text_of},
};
use crate::{
    Error, Explode, Result, Run, RunKind, Selection, Store, is_filled,
    output::{Rows, lists_in},
    store::{Named, StoredJob},
};

/// The field whose items are the run's rows, as in its table.
fn exploded(store: &Store, run: &Run, explode: Explode) -> Result<Option<String>> {
    match explode {
        Explode::Nothing => Ok(None),
        Explode::Field(name) => Ok(Some(name)),
        Explode::Sole => {
            let mut lists = IndexSet::new();
            store.each_job(run, Selection::default(), |job| {
                let result = job.record.result.as_deref().filter(|json| lists.len() < 2 && json.get().contains('['));
                lists.extend(lists_in(result).into_iter().map(Cow::into_owned));
                Ok(())
            })?;
            Ok(lists.pop().filter(|_| lists.is_empty()))
        }
    }
}

/// How one run's jobs become rows.
struct Shape<'a> {
    side: u8,
    run: &'a Run,
    exploded: Option<String>,
    /// A crawl's rows are its pages, whichever addresses led to them.
    is_crawl: bool,
    are_inputs_found: bool,
}

impl Comparison {
    pub(super) fn add_run(&mut self, side: u8, store: &Store, run: &Run, are_inputs_found: bool) -> Result<()> {
        store.snapshot(|| {
            let spec = store.masked_spec(run)?;
            let is_crawl = spec.kind == RunKind::Crawl;
            let explode = if is_crawl { Explode::Nothing } else { spec.output.unwrap_or_default().explode };
            let shape = Shape { side, run, exploded: exploded(store, run, explode)?, is_crawl, are_inputs_found };
            store.each_job(run, Selection::default(), |job| self.add_job(&shape, job))
        })
    }

    fn add_job(&mut self, shape: &Shape<'_>, StoredJob { record, is_found, .. }: &StoredJob) -> Result<()> {
        let given = Vec::from_iter(record.input.iter().map(|(name, value)| (name, to_json(value))));
        let sorted = BTreeMap::from_iter(given.iter().map(|(name, json)| (name, text_of(Some(json)))));
        let job = SipHasher13::new().hash(to_json(&sorted).get().as_bytes()).as_bytes();
        let input = given.iter().filter(|_| !shape.is_crawl).map(|(name, json)| (Cow::from(name.as_str()), &**json));
        let is_completed = record.status == JobStatus::Completed;
        let rows = Rows::of(record.result.as_deref().filter(|_| is_completed), shape.exploded.as_deref());
        let place = || format!("job {}", Run::job_id(&shape.run.id, record.index));

        let (mut row, options) = (Fields(input.collect(), IndexMap::new()), &self.options);
        let (mut has_keyless, mut has_values) = (false, false);
        for fields in rows.iter() {
            row.1 = fields.iter().cloned().collect();
            self.columns.note(shape.side, &row, options);
            let is_said = |name: &str| row.watched(name).is_some_and(is_filled);
            let is_watched = |name: &&str| !row.0.contains_key(*name) && !options.key.iter().any(|key| key == name);
            let mut usual = row.names_of_result().filter(is_watched).peekable();
            let is_filled = match &options.watch[..] {
                [] => usual.peek().is_none() || usual.any(is_said),
                watched => watched.iter().any(|name| is_said(name)),
            };
            let key: IndexMap<&str, String> = match &options.key[..] {
                [] => sorted.iter().map(|(name, text)| (name.as_str(), text.clone())).collect(),
                names => names.iter().map(|name| (&**name, text_of(row.get(name)))).collect(),
            };
            let lacks_key = options.key.iter().any(|name| row.get(name).is_none())
                || !options.key.is_empty() && key.values().all(|text| text.trim().is_empty());
            if lacks_key {
                has_keyless |= is_filled;
                continue;
            }
            has_values |= is_filled;
            let key = to_json(&key);
            let is_new = self.db.change("diff_add_row", params![shape.side, key.get(), job, row.stored().get()])? > 0;
            if !is_new && !shape.is_crawl && options.key.is_empty() {
                return Err(Error::Refused(format!(
                    "two rows have the same input, in {}, and no key is given; name the columns that tell rows apart \
                     with --key, or a monitor's `key`",
                    place()
                )));
            }
            if !is_new && !shape.is_crawl {
                let first = self.db.first("diff_job_of_key", params![shape.side, key.get()], |it| it.get(0))?;
                let other = first.map(|index| format!("job {} and ", Run::job_id(&shape.run.id, index)));
                return Err(Error::Refused(format!(
                    "two rows have the key {:.300}, in {}{}; choose key columns that tell them apart",
                    key.get(),
                    other.unwrap_or_default(),
                    place()
                )));
            }
        }
        if has_keyless && has_values {
            let key = options.key.join(", ");
            return Err(Error::Refused(format!("a row of {} has no {key}; choose a key that every row has", place())));
        }
        let is_found = *is_found || shape.are_inputs_found;
        let values = params![shape.side, job, record.index, is_completed, has_values, record.has_enqueued, is_found];
        self.db.change("diff_add_job", values)?;
        Ok(())
    }
}
