//! Finished recordings on their way out. One thread takes them a few times a second, masks them, and stores them in
//! one transaction. What does not fit meanwhile is dropped.

use std::{path::PathBuf, sync::Arc, time::Duration};

use parking_lot::{Condvar, Mutex};

use crate::{
    Result, Traces,
    metrics::Metrics,
    otlp::SpanExport,
    recorder::Job,
    recording::{Recording, Span},
};

const GATHERING: Duration = Duration::from_millis(200);
const LONGEST_FLUSH: Duration = Duration::from_secs(5);
const MOST_BYTES: usize = 64 << 20;

pub enum Item {
    Attempt { job: Arc<Job>, salt: u64, recording: Recording, is_exported: bool },
    Job { job: Arc<Job>, span: Span },
    Line(String),
}

#[derive(Default)]
struct Waiting {
    items: Vec<Item>,
    bytes: usize,
    dropped: u64,
    is_closed: bool,
}

#[derive(Default)]
pub struct Backlog {
    waiting: Mutex<Waiting>,
    changed: Condvar,
    /// The attempts that have begun, and are neither stored nor dropped.
    unstored: Mutex<usize>,
    stored: Condvar,
}

impl Backlog {
    pub fn expect_attempt(&self) {
        *self.unstored.lock() += 1;
    }

    fn count_off(&self, items: &[Item]) {
        let mut unstored = self.unstored.lock();
        *unstored = unstored.saturating_sub(items.iter().filter(|item| matches!(item, Item::Attempt { .. })).count());
        self.stored.notify_all();
    }

    pub fn wait_until_stored(&self) {
        self.stored.wait_while_for(&mut self.unstored.lock(), |unstored| *unstored > 0, LONGEST_FLUSH);
    }

    pub fn add(&self, item: Item) {
        let bytes = match &item {
            Item::Attempt { recording, .. } => recording.weight(),
            Item::Job { span, .. } => span.weight(),
            Item::Line(line) => line.len(),
        };
        let mut waiting = self.waiting.lock();
        if waiting.bytes + bytes > MOST_BYTES {
            waiting.dropped += 1;
            return self.count_off(&[item]);
        }
        if waiting.items.is_empty() {
            self.changed.notify_one();
        }
        waiting.bytes += size_of::<Item>() + bytes;
        waiting.items.push(item);
    }

    pub fn close(&self) {
        self.waiting.lock().is_closed = true;
        self.changed.notify_one();
    }

    fn take(&self) -> Waiting {
        let mut waiting = self.waiting.lock();
        self.changed.wait_while(&mut waiting, |waiting| waiting.items.is_empty() && !waiting.is_closed);
        self.changed.wait_while_for(&mut waiting, |waiting| !waiting.is_closed, GATHERING);
        std::mem::take(&mut waiting)
    }
}

pub struct TraceWriter {
    pub data_dir: PathBuf,
    /// The bytes of traces to keep. With 0, none is stored.
    pub budget: u64,
    pub export: Option<SpanExport>,
    pub metrics: Option<Arc<Metrics>>,
    pub say: fn(&str),
}

impl TraceWriter {
    /// Works until the backlog is closed, and gives back the export to be flushed.
    pub fn work(self, backlog: &Backlog) -> Option<SpanExport> {
        let (mut traces, mut has_complained) = (None, false);
        loop {
            let Waiting { mut items, mut dropped, is_closed, .. } = backlog.take();
            items.iter_mut().for_each(|item| self.redact(item));
            if let Err(error) = self.store(&mut traces, &items) {
                dropped += items.iter().filter(|item| matches!(item, Item::Attempt { .. })).count() as u64;
                if !std::mem::replace(&mut has_complained, true) {
                    (self.say)(&format!("note: some traces are not kept, which harms no job: {error}"));
                }
            }
            backlog.count_off(&items);
            self.metrics.iter().for_each(|metrics| metrics.lost(dropped));
            for item in items {
                match (item, &self.export) {
                    (Item::Line(line), _) => (self.say)(&line),
                    (Item::Job { job, span }, Some(export)) => export.send(&job, 0, [span]),
                    (Item::Attempt { job, salt, recording, is_exported: false }, Some(export)) => {
                        export.send(&job, salt, recording.spans.kept);
                    }
                    _ => {}
                }
            }
            if is_closed {
                return self.export;
            }
        }
    }

    fn redact(&self, item: &mut Item) {
        match item {
            Item::Attempt { job, recording, .. } => recording.redact(job.masker()),
            Item::Job { job, span } if self.export.is_some() => span.redact(job.masker()),
            _ => {}
        }
    }

    fn store(&self, kept_open: &mut Option<Traces>, items: &[Item]) -> Result<()> {
        if self.budget == 0 || items.iter().all(|item| matches!(item, Item::Line(_))) {
            return Ok(());
        }
        let mut traces = kept_open.take().map_or_else(|| Traces::open(&self.data_dir), Ok)?;
        let written = traces.write(self.budget, |batch| {
            items.iter().try_for_each(|item| match item {
                Item::Attempt { job, recording, .. } => batch.add(&job.id, recording),
                // An attempt can complete and still fail its job, as by a missing field.
                Item::Job { job, span } if span.has_failed() => batch.mark_failed(&job.id),
                _ => Ok(()),
            })
        });
        match written {
            Ok(()) => *kept_open = Some(traces),
            Err(ref error) => traces.discard_if_damaged(error),
        }
        written
    }
}
