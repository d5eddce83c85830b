//! What has changed between two sets of rows. Both go to a temporary database, so memory does not grow with them.

mod baseline;
mod change;
mod columns;
mod side;
#[cfg(test)]
mod tests;

use rusqlite::Connection;

pub use self::change::{Change, ChangeKind, Tally};
use self::{change::Fields, columns::Columns};
use crate::{Error, Result, Run, Store, store::Named};

const OLD: u8 = 0;
const NEW: u8 = 1;

#[derive(Clone, Default)]
pub struct DiffOptions {
    /// The columns that tell one row from another. With none, a job's input does.
    pub key: Vec<String>,
    /// With none, every field of the results is.
    pub watch: Vec<String>,
    /// A job that gave rows and now gives none is believed.
    pub allows_empty: bool,
}

pub struct Comparison {
    db: Connection,
    options: DiffOptions,
    columns: Columns,
    /// How many jobs are suddenly empty, and the first of them.
    emptied: Option<(u64, u64)>,
    /// So a page that was not reached may still be there.
    hides_pages: bool,
    /// So a page that is reached for the first time may be old.
    reveals_pages: bool,
    /// A row that is missing from its own page may have moved to one that failed.
    doubts_removals: bool,
}

/// A row that is not the same on both sides.
struct Difference<'a> {
    key: &'a str,
    /// `None` if no watched value differs.
    kind: Option<ChangeKind>,
    before: Option<&'a str>,
    /// Its input is no longer given.
    is_withdrawn: bool,
    /// With the fingerprint of its job.
    after: Option<(&'a str, &'a [u8])>,
}

impl Comparison {
    fn new(options: DiffOptions) -> Result<Self> {
        // With no name, it is a temporary file that SQLite removes.
        let db = Connection::open("")?;
        db.execute_batch(include_str!("../../sql/diff-scratch.sql"))?;
        let (columns, emptied, hides_pages, reveals_pages, doubts_removals) = Default::default();
        Ok(Self { db, options, columns, emptied, hides_pages, reveals_pages, doubts_removals })
    }

    pub fn of_runs(store: &Store, old: &Run, new: &Run, options: DiffOptions) -> Result<Self> {
        let mut comparison = Self::new(options)?;
        comparison.add_run(OLD, store, old, false)?;
        comparison.add_run(NEW, store, new, false)?;
        comparison.columns.check(&comparison.options)?;
        comparison.reveals_pages = is_cut_short(old);
        comparison.weigh(new)
    }

    fn holds(&self, statement: &str) -> Result<bool> {
        Ok(self.db.first(statement, [], |_| Ok(()))?.is_some())
    }

    /// Decides what the failures of both sides leave unknown.
    fn weigh(mut self, new: &Run) -> Result<Self> {
        if !self.options.allows_empty {
            let mut statement = self.db.statement("diff_doubt_empty")?;
            for index in statement.query_map([self.blanked().is_some()], |row| row.get::<_, u64>(0))? {
                let (index, (count, first)) = (index?, self.emptied.unwrap_or((0, u64::MAX)));
                self.emptied = Some((count + 1, first.min(index)));
            }
            self.emptied.map(|_| self.db.change("diff_drop_doubted", [])).transpose()?;
        }
        self.hides_pages = is_cut_short(new) || self.holds("diff_hides_pages")?;
        self.reveals_pages |= self.holds("diff_reveals_pages")?;
        Ok(self)
    }

    /// How many jobs gave rows before and none now, and the index of the first.
    pub fn emptied(&self) -> Option<(u64, u64)> {
        self.emptied
    }

    /// The column whose values have all gone, if that is why every job is doubted.
    pub fn blanked(&self) -> Option<&str> {
        self.columns.blanked(&self.options).filter(|_| !self.options.allows_empty)
    }

    /// In the order of the later rows, and then those that are missing.
    pub fn each_change(&self, mut each: impl FnMut(&Change<'_>) -> Result<()>) -> Result<()> {
        self.each_difference(|difference| difference.change()?.map_or(Ok(()), |change| each(&change)))
    }

    fn each_difference(&self, mut each: impl FnMut(&Difference<'_>) -> Result<()>) -> Result<()> {
        let mut statement = self.db.statement("diff_new_rows")?;
        let mut rows = statement.query([])?;
        while let Some(row) = rows.next()? {
            let (key, before, after, job): (String, Option<String>, String, Vec<u8>) =
                (row.get(0)?, row.get(1)?, row.get(2)?, row.get(3)?);
            let kind = match (&before, row.get(4)?) {
                (Some(before), _) => self.differs(before, &after)?.then_some(ChangeKind::Changed),
                (None, Some(false)) => Some(ChangeKind::Unknown),
                (None, None) if self.reveals_pages && row.get::<_, bool>(5)? => Some(ChangeKind::Unknown),
                (None, _) => Some(ChangeKind::Added),
            };
            let (before, after) = (before.as_deref(), Some((&*after, &*job)));
            each(&Difference { key: &key, kind, before, is_withdrawn: false, after })?;
        }
        let mut statement = self.db.statement("diff_missing_rows")?;
        let mut rows = statement.query([])?;
        while let Some(row) = rows.next()? {
            let (key, before, has_completed, is_found, is_of_crawl): (
                String,
                String,
                Option<bool>,
                Option<bool>,
                Option<bool>,
            ) = row.try_into()?;
            let is_gone = has_completed.or(is_found).unwrap_or(true)
                && !self.doubts_removals
                && !(self.hides_pages && is_of_crawl != Some(false));
            let kind = Some(if is_gone { ChangeKind::Removed } else { ChangeKind::Unknown });
            let is_withdrawn = has_completed.is_none() && is_found == Some(false);
            each(&Difference { key: &key, kind, before: Some(&before), is_withdrawn, after: None })?;
        }
        Ok(())
    }

    fn differs(&self, before: &str, after: &str) -> Result<bool> {
        let (before, after) = (Fields::parse(before)?, Fields::parse(after)?);
        Ok(match &self.options.watch[..] {
            [] => before.names_of_result().chain(after.names_of_result()).any(|name| !before.agrees(&after, name)),
            watched => watched.iter().any(|name| !before.agrees(&after, name)),
        })
    }
}

impl Difference<'_> {
    fn change(&self) -> Result<Option<Change<'_>>> {
        let Some(kind) = self.kind else { return Ok(None) };
        let [before, after] = [self.before, self.after.map(|(row, _)| row)].map(|row| row.map(Fields::parse));
        let key = serde_json::from_str(self.key).map_err(Error::Damaged)?;
        Ok(Some(Change::new(kind, key, before.transpose()?, after.transpose()?)))
    }
}

/// Whether some pages that its jobs led to were never opened.
fn is_cut_short(run: &Run) -> bool {
    run.counts.left_out > 0
}
