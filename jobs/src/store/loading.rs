//! Storing a run's input. All of it is stored before any job starts, so a fault in the file costs no work, a resumed
//! run needs no file, and enqueued jobs can be numbered after the last row.

use rusqlite::{Connection, params};
use tabwarden_protocol::{
    Input, Service,
    json::{Json, to_json},
};

use super::{Counts, Named, OwnedRun, Store, now_ms};
use crate::{
    Error, InputFile, Masker, Result, RunSpec,
    input::{Intake, Place, Row, Sink, Stop, deliver_json},
    queue::NewJob,
    secrets::Sealed,
};

/// Rows are written in batches of about this size, between which other processes get their turn.
const BATCH_BYTES: usize = 1 << 20;

/// Where a run's first jobs come from.
pub enum Source<'a> {
    /// One job, with no row.
    Lone,
    File(&'a InputFile),
    /// Objects and URLs.
    Rows(Vec<Json>),
    /// Jobs are added while it runs.
    Later,
}

/// What the user should know about how the input was read.
#[derive(Default)]
pub struct Loaded {
    pub notes: Vec<String>,
}

pub(super) fn cuts_column(sealed: &Sealed) -> Option<String> {
    (!sealed.cuts.is_empty()).then(|| to_json(&sealed.cuts).to_string())
}

/// Queues `job` under the run's next index.
pub(crate) fn insert_job(db: &Connection, run: i64, counts: &mut Counts, job: &NewJob, depth: u32) -> Result<()> {
    let NewJob { input, host, defect, trace_parent } = job;
    db.change(
        "insert_job",
        params![
            run,
            counts.next_index(),
            host,
            depth,
            defect,
            cuts_column(input),
            input.masked,
            now_ms(),
            trace_parent
        ],
    )?;
    db.change("insert_queued", params![run, counts.next_index(), host, trace_parent])?;
    counts.total += 1;
    Ok(())
}

impl Store {
    /// Stores a job for each row. If that fails, the run is removed.
    pub fn load(
        &mut self,
        mut owned: OwnedRun,
        spec: &RunSpec,
        source: Source<'_>,
        masker: &Masker,
    ) -> Result<(OwnedRun, Loaded)> {
        let service = Service::of(&spec.program);
        let mut loader = Loader {
            db: &mut self.db,
            run: owned.run.key,
            spec,
            intake: Intake { spec, service: service.as_ref(), masker },
            file_name: if let Source::File(file) = source { file.name() } else { "`inputs`".into() },
            counts: Counts::default(),
            batch: Vec::new(),
            batch_bytes: 0,
            bad_rows: (0, String::new()),
            loaded: Loaded::default(),
        };
        match loader.load(source) {
            Ok(()) => {
                let loaded = loader.loaded;
                owned.run = self.refresh(&owned.run)?;
                Ok((owned, loaded))
            }
            Err(error) => {
                // The first error is the one to tell; `prune` takes whatever is left.
                let _ = self.prune(owned);
                Err(error)
            }
        }
    }
}

struct Loader<'a> {
    db: &'a mut Connection,
    run: i64,
    spec: &'a RunSpec,
    intake: Intake<'a>,
    file_name: String,
    counts: Counts,
    batch: Vec<NewJob>,
    batch_bytes: usize,
    /// How many there are, and what is wrong with the first.
    bad_rows: (u64, String),
    loaded: Loaded,
}

impl Loader<'_> {
    fn load(&mut self, source: Source<'_>) -> Result<()> {
        match source {
            Source::Later => return self.flush(true),
            Source::File(file) => {
                let file = InputFile { url_column: self.spec.shape.url_column(), ..file.clone() };
                file.read(self.spec.settings.limits().result_bytes(), self)?;
            }
            Source::Rows(rows) => {
                let taken =
                    (1..).zip(rows).try_for_each(|(number, row)| deliver_json(Place::Item(number), row.get(), self));
                if let Err(Stop::Failed(error)) = taken {
                    return Err(error);
                }
            }
            Source::Lone => self.batch.push(self.intake.job(&self.spec.lone_input()?, None)),
        }
        if self.rows() == 0 {
            return Err(Error::Refused(format!(
                "{} has no rows; a table needs a header and a line below it",
                self.file_name
            )));
        }
        if let (count @ 2.., first) = &self.bad_rows {
            self.loaded.notes.push(format!("{count} rows cannot run and will fail, the first being {first}"));
        }
        self.flush(true)
    }

    fn rows(&self) -> u64 {
        self.counts.total + self.batch.len() as u64
    }

    fn flush(&mut self, whole: bool) -> Result<()> {
        let batch = self.db.transaction()?;
        for job in self.batch.drain(..) {
            insert_job(&batch, self.run, &mut self.counts, &job, 0)?;
        }
        self.batch_bytes = 0;
        self.counts.save(&batch, self.run)?;
        batch.change("set_whole", params![self.run, whole])?;
        Ok(batch.commit()?)
    }

    fn point_out_addresses(&mut self, input: &Input) {
        let is_url = |text: &str| text.starts_with("http://") || text.starts_with("https://");
        let holder = input.iter().find(|(_, value)| value.as_str().is_some_and(is_url));
        if let Some((name, _)) =
            holder.filter(|(name, _)| !input.contains_key("url") && !self.spec.shape.set.contains_key(*name))
        {
            self.note(format!("no column is named `url`; to open the pages in `{name}`, add --url '{{{{{name}}}}}'"));
        }
    }
}

impl Sink for Loader<'_> {
    fn row(&mut self, Row { place, mut fields, defect }: Row) -> Result<(), Stop> {
        if let Some(most) = self.spec.settings.max_jobs.filter(|most| self.rows() >= most.get().into()) {
            self.note(format!("stopped before {place}, at --max-jobs {most}"));
            return Err(Stop::Enough);
        }
        let misfit = self.intake.complete(&mut fields).err();
        if self.rows() == 0 && self.intake.service.is_none() {
            self.point_out_addresses(&fields);
        }
        let defect = defect.or(misfit).map(|defect| format!("{} {place}: {defect}", self.file_name));
        let job = self.intake.job(&fields, defect);
        match (&job.defect, &mut self.bad_rows) {
            (Some(defect), (0, _)) => self.bad_rows = (1, defect.clone()),
            (Some(_), (count, _)) => *count += 1,
            (None, _) => {}
        }
        self.batch_bytes += job.input.masked.len() + size_of::<NewJob>();
        self.batch.push(job);
        if self.batch_bytes >= BATCH_BYTES {
            self.flush(false).map_err(Stop::Failed)?;
        }
        Ok(())
    }

    fn note(&mut self, note: String) {
        self.loaded.notes.push(self.intake.masker.text(format!("{}: {note}", self.file_name)));
    }
}
