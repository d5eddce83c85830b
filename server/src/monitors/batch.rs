//! The turn of a script or a service: one stored run, whose rows are compared with the last good ones.

use std::{path::Path, sync::Arc};

use serde_json::json;
use tabwarden_jobs::{Comparison, Error, InputFile, RowShape, Run, RunSpec, RunState, Store};
use tabwarden_protocol::{
    Program,
    json::{Json, to_json},
};
use tabwarden_sandbox::load_script;

use super::{
    Definition,
    definition::OrPath,
    turn::{Judgement, Taken},
};
use crate::{
    Hub,
    hub::Inputs,
    refusal::{Refusal, Result},
};

const SCRIPT_ENDINGS: [&str; 6] = [".js", ".mjs", ".cjs", ".ts", ".mts", ".cts"];

/// In the settings file, `script` may be a path.
fn script_file(definition: &Definition, folder: Option<&Path>) -> Option<std::path::PathBuf> {
    let is_path = |text: &&str| !text.contains(['\n', '(']) && SCRIPT_ENDINGS.iter().any(|end| text.ends_with(end));
    Some(folder?.join(definition.script.as_deref().filter(is_path)?))
}

impl Hub {
    /// Its inputs, unless a sitemap gives them.
    pub(super) fn rows_of(&self, definition: &Definition, folder: Option<&Path>) -> Result<Option<Vec<Json>>> {
        Ok(match (&definition.inputs, folder) {
            (Some(OrPath::Given(rows)), _) => Some(rows.iter().map(to_json).collect()),
            (Some(OrPath::Path(path)), Some(folder)) => {
                let file = InputFile { path: folder.join(path), ..InputFile::default() };
                let rows = file.rows(self.limits.result_bytes(), self.limits.queued_jobs().as_usize());
                Some(rows.map_err(Refusal::bad)?.iter().map(to_json).collect())
            }
            _ => None,
        })
    }

    fn script_of(&self, definition: &Definition, folder: Option<&Path>) -> Result<Program> {
        match script_file(definition, folder) {
            Some(_) if !definition.files.is_empty() => Err(Refusal::bad("a script's file needs no `files`")),
            Some(file) => Ok(load_script(&file, &self.options.guest_exe, &self.limits)?),
            None => self.program_of_files(definition.script.clone().unwrap_or_default(), definition.files.clone()),
        }
    }

    pub(super) fn check_batch(&self, store: &Store, definition: &Definition, folder: Option<&Path>) -> Result<()> {
        let rows = self.rows_of(definition, folder)?.unwrap_or_default();
        if let Some(at) = rows.iter().position(|row| !row.get().starts_with(['{', '"'])) {
            return Err(Refusal::bad(format!("item {} of `inputs` is neither an object nor an address", at + 1)));
        }
        match &definition.service {
            Some(name) => store.service(name)?.map(drop).ok_or_else(|| Refusal::bad(Refusal::unknown("service", name))),
            None => self.check_syntax(&self.script_of(definition, folder)?),
        }
    }

    /// The turn's run, which a turn that was cut short may have already. Also gives what its input lacks.
    fn run_of_turn(&self, store: &mut Store, taken: &Taken) -> Result<(Run, Vec<String>)> {
        for run in store.runs_of_turn(&taken.turn)? {
            // Whether all of its sitemaps were read is no longer known.
            match store.state(&run) {
                RunState::Incomplete => store.remove_run(store.own(&run)?)?,
                _ => return Ok((run, Vec::new())),
            }
        }
        let (Taken { monitor, definition, .. }, caller) = (taken, taken.caller(self, store)?);
        let (folder, settings) = (monitor.folder.as_deref(), self.asked_by(definition)?);
        let mut spec = match &definition.service {
            Some(name) => self.service_spec(store, name, caller, settings)?,
            None => RunSpec { caller: Some(caller), ..RunSpec::new(self.script_of(definition, folder)?, settings) },
        };
        if definition.url.is_some() {
            spec.shape = RowShape { url: definition.url.clone(), ..RowShape::default() };
        }
        let inputs = match &definition.sitemap {
            Some(url) => Inputs::Sitemap(url.clone(), None),
            None => Inputs::Rows(self.rows_of(definition, folder)?.unwrap_or_else(|| vec![to_json(&json!({}))])),
        };
        let (run, loaded) = self.store_batch(store, &spec, Some(&monitor.name), inputs)?;
        Ok((run, loaded.faults))
    }

    pub(super) async fn judge_batch(self: &Arc<Self>, taken: Arc<Taken>) -> Result<Judgement> {
        let (hub, own) = (self.clone(), taken.clone());
        let storing = move |store: &mut Store| Ok(hub.run_of_turn(store, &own));
        let stored = match taken.definition.sitemap {
            Some(_) => self.turns.stores.at_length(storing).await?,
            None => self.turns.stores.with(storing).await?,
        };
        self.check_open()?;
        let (mut run, faults) = match stored {
            Ok(stored) => stored,
            Err(refusal) => return Ok(Judgement::failed(refusal)),
        };
        let mut trouble = faults.into_iter().next();
        while run.counts.unfinished() > 0 {
            let is_closed = taken.stop.run_until_cancelled(self.drive_now(&run)).await.is_some();
            run = self.turns.stores.with(move |store| Ok(store.refresh(&run)?)).await?;
            if run.counts.unfinished() > 0 {
                self.check_open()?;
                // No job can run, as when there is no browser. To wait for one would leave the monitor `up`.
                let why = self.trouble().filter(|_| is_closed);
                if why.is_some() || !is_closed {
                    trouble = why.or(trouble);
                    let _ = self.command(&run, async |handle| handle.cancel(None).await).await;
                    break;
                }
            }
        }
        let (hub, is_small) = (self.clone(), run.counts.total <= 100);
        let judging = move |store: &mut Store| hub.judge_run(store, &taken, &store.refresh(&run)?, trouble);
        if is_small { self.turns.stores.with(judging).await } else { self.turns.stores.at_length(judging).await }
    }

    fn judge_run(&self, store: &Store, taken: &Taken, run: &Run, trouble: Option<String>) -> Result<Judgement> {
        let (Taken { monitor, definition, .. }, counts) = (taken, run.counts);
        let is_tolerated = match definition.max_failed.or(self.options.settings.max_failed) {
            Some(share) => store.host_failing_over(run, share)?.is_none(),
            None => counts.failed == 0,
        };
        let mut failure = trouble.clone();
        if !is_tolerated {
            let error = store.notable_job(run)?.and_then(|job| job.record.error).unwrap_or_default();
            let some = format!("{} of {} jobs failed, the first with ", counts.failed, counts.total);
            failure.get_or_insert(format!("{}{error}", if counts.total > 1 { &some } else { "" }));
        } else if counts.cancelled > 0 {
            failure.get_or_insert("the turn was cancelled, or took over a day".into());
        }
        let compare = |options| Comparison::with_baseline(store, monitor, run, options, definition.sitemap.is_some());
        let comparison = match definition.comparing().filter(|_| trouble.is_none()).map(compare).transpose() {
            Err(Error::Refused(why)) => {
                failure.get_or_insert(why);
                None
            }
            compared => compared?,
        };
        if let Some((jobs, first)) = comparison.as_ref().and_then(Comparison::emptied) {
            let which = if let Some(column) = comparison.as_ref().and_then(Comparison::blanked) {
                format!("the column `{column:.100}`")
            } else if counts.total > 1 {
                format!("{jobs} of {} jobs, such as row {first},", counts.total)
            } else {
                "it".into()
            };
            failure.get_or_insert(format!(
                "{which} gave values before and none now; if that can be right, set allowEmpty"
            ));
        }
        Ok(Judgement { failure, counts: json!(counts), comparison })
    }
}
