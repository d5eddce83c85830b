//! Storing a run's input. All of it is stored before any job starts, so a fault in the file costs no work, a resumed
//! run needs no file, and enqueued jobs can be numbered after the last row.

use rusqlite::{Connection, params};
use tabwarden_protocol::{
    Input, Service,
    json::{Json, to_json},
};

use super::{Counts, Named, OwnedRun, Store, now_ms};
use crate::{
    Error, InputFile, Masker, Result, RunSpec, Sitemaps,
    input::{Intake, Place, Row, Sink, Stop, deliver_json},
    queue::{NewJob, seed_fingerprint},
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
    /// For `crawl`, the page that was given comes before them.
    Sitemaps(&'a Sitemaps<'a>),
    /// Jobs are added while it runs.
    Later,
}

/// What the user should know about how the input was read.
#[derive(Default)]
pub struct Loaded {
    pub notes: Vec<String>,
    /// What was wrong with each sitemap that could not be read.
    pub faults: Vec<String>,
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
            file_name: match source {
                Source::File(file) => file.name(),
                Source::Sitemaps(_) => "the sitemap".into(),
                Source::Lone | Source::Rows(_) | Source::Later => "`inputs`".into(),
            },
            sitemaps: if let Source::Sitemaps(sitemaps) = source { Some(sitemaps) } else { None },
            excluded: 0,
            is_any_left_out: false,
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
    sitemaps: Option<&'a Sitemaps<'a>>,
    excluded: u64,
    is_any_left_out: bool,
    /// With each job its depth, and its fingerprint if it may be a repeat.
    batch: Vec<(NewJob, u32, Option<[u8; 16]>)>,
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
            Source::Lone => self.add(self.spec.lone_input()?, None, 0),
            Source::Sitemaps(sitemaps) => {
                if let (Some(_), [start]) = (sitemaps.wanted, &sitemaps.given[..]) {
                    self.add(Input::from_iter([("url".into(), start.as_str().into())]), None, 0);
                }
                let faults = sitemaps.read(&self.spec.settings.limits(), self)?;
                self.loaded.faults = faults.into_iter().map(|fault| self.intake.masker.text(fault)).collect();
            }
        }
        self.left_out(self.excluded, "matching --exclude");
        if self.rows() == 0 && !self.is_any_left_out {
            if self.sitemaps.is_some() {
                let fault = self.loaded.faults.first().cloned();
                return Err(Error::Refused(fault.unwrap_or_else(|| "the sitemap lists no page".into())));
            }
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

    fn add(&mut self, input: Input, defect: Option<String>, depth: u32) {
        let job = self.intake.job(&input, defect);
        match (&job.defect, &mut self.bad_rows) {
            (Some(defect), (0, _)) => self.bad_rows = (1, defect.clone()),
            (Some(_), (count, _)) => *count += 1,
            (None, _) => {}
        }
        self.batch_bytes += job.input.masked.len() + size_of::<NewJob>();
        self.batch.push((job, depth, self.sitemaps.map(|_| seed_fingerprint(input))));
    }

    fn flush(&mut self, whole: bool) -> Result<()> {
        let batch = self.db.transaction()?;
        for (job, depth, fingerprint) in self.batch.drain(..) {
            if fingerprint.is_none()
                || batch.change("see", params![self.run, fingerprint, self.counts.next_index()])? > 0
            {
                insert_job(&batch, self.run, &mut self.counts, &job, depth)?;
            }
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
        let most = self.spec.settings.max_jobs.map_or(u64::MAX, |most| most.get().into());
        if self.rows() >= most {
            // Some may turn out to be repeats.
            self.flush(false).map_err(Stop::Failed)?;
        }
        if self.rows() >= most {
            self.note(format!("stopped before {place}, at --max-jobs {most}"));
            return Err(Stop::Enough);
        }
        let misfit = self.intake.complete(&mut fields).err();
        if self.rows() == 0 && self.intake.service.is_none() {
            self.point_out_addresses(&fields);
        }
        let needs_page = self.sitemaps.is_some() || !self.spec.settings.exclude.is_empty();
        let page = needs_page.then(|| self.intake.page(&fields)).flatten();
        if page.as_ref().is_some_and(|page| self.spec.settings.excludes(page.as_str())) {
            self.excluded += 1;
            return Ok(());
        }
        // The site, and not the user, has named such a page, so it is treated as a link is.
        let is_link = self
            .sitemaps
            .zip(page)
            .is_some_and(|(sitemaps, page)| sitemaps.wanted.is_some() || sitemaps.is_off_site(&page));
        let defect = defect.or(misfit).map(|defect| format!("{} {place}: {defect}", self.file_name));
        self.add(fields, defect, is_link.into());
        if self.batch_bytes >= BATCH_BYTES {
            self.flush(false).map_err(Stop::Failed)?;
        }
        Ok(())
    }

    fn left_out(&mut self, count: u64, why: &str) {
        if count > 0 {
            self.is_any_left_out = true;
            self.note(format!("left out {count} {why}"));
        }
    }

    fn note(&mut self, note: String) {
        self.loaded.notes.push(self.intake.masker.text(format!("{}: {note}", self.file_name)));
    }
}
