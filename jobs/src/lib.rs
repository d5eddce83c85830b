//! Where jobs come from and where their results go: input files, the store, the queue, retries, the crawl frontier
//! and exports. It runs attempts through `protocol::Executor`, and knows no actors, CDP or QuickJS.
//!
//! Internal to tabwarden: this crate has no stable API.

mod apostrophe;
mod auto;
mod diff;
mod error;
#[cfg(test)]
mod fixture;
mod input;
mod landings;
mod output;
mod private;
mod profile;
pub mod queue;
mod robots_txt;
mod runner;
mod secrets;
mod sources;
mod spec;
mod store;
mod summary;

pub use diff::{Change, ChangeKind, Comparison, DiffOptions, Tally};
pub use error::{Error, Result};
pub use input::{InputFile, RowShape, Since, Sitemaps, with_scheme};
pub use output::{Explode, Format, Output, Stream, check_writable, is_filled, replace_file, rows_of};
pub use private::make_private_database;
pub use profile::{read_profile, write_profile};
pub use runner::{
    Admission, Batch, Downloader, FairScheduler, Healer, Identities, JobEnv, Observers, RepairRequest, RunHandle,
    RunOptions, RunOutcome, SchedulerSlot, SignInHandle, SignIns, cache_folder, check_required, check_settings,
};
pub use secrets::{Masker, Secrets, read_secrets};
pub use sources::{files_read_by, refuse_to_replace};
pub use spec::{Caller, Purpose, RunKind, RunSpec};
pub use store::{
    Counts, EngineUse, FailureGroup, FillRates, Job, Loaded, Monitor, MonitorGauges, Needle, NewMonitor, NewNotice,
    NewService, Notice, OwnedRun, Run, RunGroup, RunState, SavedService, Search, SearchPage, Selection, Source, Store,
    StoredChange, StoredKey, Turn, TurnEnd, Undelivered, Waiting, now_ms,
};
pub use summary::Summary;
