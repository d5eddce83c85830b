//! Results on stdout while a run lasts, in the order in which its jobs end.

use std::{io::Write, path::PathBuf, rc::Rc};

use tabwarden_protocol::JobRecord;

use super::{Columns, Explode, Jobs, KeySet, Output, Table, files, json::Values, new_page, stdout_failed};
use crate::{Result, RunKind, store::StoredJob};

pub struct Stream {
    output: Output,
    /// The run's folder.
    artifacts: PathBuf,
    pages: KeySet,
    keys: Rc<KeySet>,
    /// The rows that were left out for a key that had come before.
    pub repeats: u64,
}

impl Stream {
    pub fn new(mut output: Output, artifacts: PathBuf) -> Result<Self> {
        // Which field that is cannot be known before the last job has ended.
        if output.explode == Explode::Sole {
            output.explode = Explode::Nothing;
        }
        Ok(Self { output, artifacts, pages: KeySet::new()?, keys: KeySet::new()?.into(), repeats: 0 })
    }

    pub fn write(&mut self, mut record: JobRecord, to: &mut dyn Write) -> Result<()> {
        if let Some(folder) = &self.output.files_to {
            record = files::gather(&record, &self.artifacts, folder)?;
        }
        let is_crawl = self.output.kind == RunKind::Crawl;
        let job =
            if is_crawl { new_page(&record, &self.pages)? } else { Some(StoredJob { record, ..Default::default() }) };
        let jobs: Jobs = &|each| job.iter().try_for_each(&mut *each);
        let values = Values::new(to, false);
        if !self.output.is_flat() {
            return values.records(jobs, &stdout_failed);
        }
        let mut columns = Columns::of(jobs, &self.output.explode, |_| {})?;
        (columns.are_plain_rows, columns.is_partial) = (is_crawl, true);
        let mut table = Table::new(&columns, &self.output, jobs)?;
        table.earlier_keys = Some(self.keys.clone());
        values.rows(&table, &stdout_failed)?;
        self.repeats += table.omitted().repeats;
        Ok(())
    }
}
