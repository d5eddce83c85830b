//! stdout and stderr while a run lasts. Each has a thread, so that a reader who stalls holds up no deadline or signal.

use std::{
    io::{self, IsTerminal, Write},
    path::PathBuf,
    sync::Arc,
    thread,
    time::Duration,
};

use indicatif::{ProgressBar, ProgressStyle};
use tabwarden_jobs::{Counts, Masker, Observers, Output, Result, Stream};
use tabwarden_protocol::{AttemptEvent, ConsoleLevel, JobRecord};
use tokio::sync::{mpsc, oneshot, watch};
use tokio_util::sync::CancellationToken;

use crate::process;

/// Few, since each may hold a result of many megabytes.
const WAITING_RECORDS: usize = 16;
const WAITING_LINES: usize = 256;
const REDRAW: Duration = Duration::from_millis(100);
/// How long an interrupted run waits for its readers.
const LAST_WORDS: Duration = Duration::from_secs(1);

/// Writes a line to stderr. It may hold text from a page, which must not command the terminal.
pub fn say(text: &str) {
    write_line(io::stderr(), text);
}

/// The same, to stdout.
pub fn print(text: &str) {
    write_line(io::stdout(), text);
}

fn write_line(mut to: impl Write, text: &str) {
    let is_command = |c: char| c.is_control() && c != '\n' && c != '\t';
    let line = text.replace("\r\n", "\n").replace(is_command, "\u{fffd}") + "\n";
    // With the stream closed, there is nobody left to tell.
    let _ = to.write_all(line.as_bytes());
}

pub struct Terminal {
    is_over: CancellationToken,
    printed: oneshot::Receiver<Result<u64>>,
    told: oneshot::Receiver<()>,
}

impl Terminal {
    /// Also gives where the runner is to report. `printing` is the shape of stdout, and the folder of the run's files.
    pub fn start(
        counts: Counts,
        printing: Option<(Output, PathBuf)>,
        masker: Arc<Masker>,
        events: mpsc::Receiver<AttemptEvent>,
    ) -> io::Result<(Self, Observers)> {
        let bar = progress_bar(counts);
        let (records, records_to_print) = mpsc::channel(WAITING_RECORDS);
        let (notes, notes_to_tell) = mpsc::channel(WAITING_LINES);
        let (counts, counts_to_show) = watch::channel(counts);
        let is_over = CancellationToken::new();

        let shares_the_screen = io::stdout().is_terminal();
        let bar_in_the_way = if shares_the_screen { bar.clone() } else { ProgressBar::hidden() };
        let printed = on_thread("stdout", move || print_records(records_to_print, printing, &bar_in_the_way))?;
        let printer = Printer { bar, masker, events, notes: notes_to_tell, counts: counts_to_show };
        let (runtime, telling) = (process::runtime()?, printer.tell(is_over.clone()));
        let told = on_thread("stderr", move || runtime.block_on(telling))?;
        Ok((Self { is_over, printed, told }, Observers { records, counts, notes }))
    }

    /// For a command that has no records to print: only what scripts log is told, while `work` lasts.
    pub async fn telling<T>(
        masker: Arc<Masker>,
        events: mpsc::Receiver<AttemptEvent>,
        interrupt: &CancellationToken,
        work: impl Future<Output = T>,
    ) -> io::Result<T> {
        let (terminal, _) = Self::start(Counts::default(), None, masker, events)?;
        let done = work.await;
        terminal.finish(interrupt).await.map(|_| done).map_err(io::Error::other)
    }

    /// Waits for all to be written, but only briefly once `interrupt` has come. Gives the number of rows that
    /// repeated a key.
    pub async fn finish(self, interrupt: &CancellationToken) -> Result<u64> {
        self.is_over.cancel();
        let out_of_patience = async {
            interrupt.cancelled().await;
            tokio::time::sleep(LAST_WORDS).await;
        };
        tokio::select! {
            (printed, _) = async { tokio::join!(self.printed, self.told) } => printed.unwrap_or(Ok(0)),
            () = out_of_patience => Ok(0),
        }
    }
}

fn on_thread<T: Send + 'static>(
    name: &str,
    work: impl FnOnce() -> T + Send + 'static,
) -> io::Result<oneshot::Receiver<T>> {
    let (done, result) = oneshot::channel();
    thread::Builder::new().name(name.into()).spawn(move || drop(done.send(work())))?;
    Ok(result)
}

fn print_records(
    mut records: mpsc::Receiver<JobRecord>,
    printing: Option<(Output, PathBuf)>,
    bar: &ProgressBar,
) -> Result<u64> {
    let mut stream = printing.map(|(output, artifacts)| Stream::new(output, artifacts)).transpose()?;
    let mut waiting = Vec::new();
    while records.blocking_recv_many(&mut waiting, WAITING_RECORDS) > 0 {
        let records = std::mem::take(&mut waiting);
        if let Some(stream) = &mut stream {
            bar.suspend(|| records.into_iter().try_for_each(|record| stream.write(record, &mut io::stdout().lock())))?;
        }
    }
    Ok(stream.map_or(0, |stream| stream.repeats))
}

/// It draws only on a terminal.
fn progress_bar(counts: Counts) -> ProgressBar {
    let template = "{bar:30} {human_pos}/{human_len} jobs{msg}  {rate}  {elapsed} gone, {eta} left";
    let rate =
        |state: &indicatif::ProgressState, to: &mut dyn std::fmt::Write| _ = write!(to, "{:.1}/s", state.per_sec());
    let style = ProgressStyle::with_template(template).expect("the template is valid").with_key("rate", rate);
    if counts.unfinished() == 0 {
        return ProgressBar::hidden();
    }
    let bar = ProgressBar::new(counts.total).with_style(style).with_position(counts.finished());
    bar.reset_eta();
    bar
}

struct Printer {
    bar: ProgressBar,
    masker: Arc<Masker>,
    events: mpsc::Receiver<AttemptEvent>,
    notes: mpsc::Receiver<String>,
    counts: watch::Receiver<Counts>,
}

impl Printer {
    async fn tell(mut self, is_over: CancellationToken) {
        let mut redraw = tokio::time::interval_at(tokio::time::Instant::now() + REDRAW, REDRAW);
        redraw.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        loop {
            let line = tokio::select! {
                biased;
                _ = redraw.tick(), if !self.bar.is_hidden() => {
                    self.redraw();
                    continue;
                }
                Some(note) = self.notes.recv() => format!("note: {note}"),
                Some(event) = self.events.recv() => self.describe(event),
                () = is_over.cancelled() => break,
            };
            self.bar.suspend(|| say(&self.masker.text(line)));
        }
        self.bar.finish_and_clear();
    }

    fn redraw(&self) {
        let counts = *self.counts.borrow();
        self.bar.set_length(counts.total);
        self.bar.set_position(counts.finished());
        self.bar.set_message(if counts.failed > 0 { format!(", {} failed", counts.failed) } else { String::new() });
    }

    fn describe(&self, AttemptEvent::Console { job_id, level, text }: AttemptEvent) -> String {
        let index = job_id.rsplit('-').next().unwrap_or_default();
        match level {
            ConsoleLevel::Warn => format!("[{index}] warning: {text}"),
            ConsoleLevel::Error => format!("[{index}] error: {text}"),
            _ => format!("[{index}] {text}"),
        }
    }
}
