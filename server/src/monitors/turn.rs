//! One turn of a monitor, from its start to its notices.

use std::{sync::Arc, time::Duration};

use serde_json::{Value, json};
use tabwarden_config::{Period, Settings};
use tabwarden_jobs::{Caller, Comparison, Monitor, NewNotice, Purpose, Run, Store, Turn, TurnEnd, now_ms};
use tabwarden_telemetry::Traces;
use tokio_util::sync::CancellationToken;

use super::{Definition, schedule::NEVER};
use crate::{
    Hub, notice_body,
    refusal::{Refusal, Result},
};

const LONGEST_TURN: Duration = Duration::from_secs(24 * 3600);
const LONGEST_FAILURE: usize = 2000;

/// A turn under way.
pub(super) struct Taken {
    pub monitor: Monitor,
    pub turn: Turn,
    pub definition: Definition,
    /// Cancels its jobs.
    pub stop: CancellationToken,
}

#[derive(Default)]
pub(super) struct Judgement {
    pub failure: Option<String>,
    pub counts: Value,
    pub comparison: Option<Comparison>,
}

impl Judgement {
    pub fn failed(why: impl ToString) -> Self {
        Self { failure: Some(why.to_string()), ..Self::default() }
    }
}

impl Taken {
    pub fn caller(&self, hub: &Hub, store: &Store) -> Result<Caller> {
        let key = self.monitor.owner.clone();
        let revoked = || Refusal::new(403, format!("its key, {key}, has been revoked"));
        let grants = hub.grants_of(store, &key)?.ok_or_else(revoked)?;
        Ok(Caller { key, grants, purpose: Purpose::Turn { turn: self.turn.key, is_suite: self.definition.is_suite() } })
    }

    /// A state is told once, when it begins.
    fn notices(&self, end: TurnEnd, failure: Option<&str>, counts: &Value, run: Option<&Run>) -> Vec<NewNotice> {
        let TurnEnd { monitor, tally, changes, described } = end;
        let body = |kind: &str, text: String, mut data: Value| {
            (data["monitor"], data["runId"]) = (json!(monitor.name), json!(run.map(|run| &run.id)));
            notice_body(&format!("monitor.{kind}"), &format!("{} {text}", monitor.name), data)
        };
        let mut bodies = Vec::new();
        if monitor.failure.is_some() && failure.is_none() {
            bodies.push(body("recovered", "is up again".into(), json!({ "counts": counts })));
        }
        if tally.total() > 0 {
            let more = if tally.total() > described.len() as u64 { "; …" } else { "" };
            let counts = json!({ "added": tally.added, "removed": tally.removed, "changed": tally.changed });
            let data = json!({ "counts": counts, "omitted": tally.total() - changes.len() as u64, "changes": changes });
            bodies.push(body("changed", format!("has {tally}: {}{more}", described.join("; ")), data));
        }
        if let (None, Some(failure)) = (&monitor.failure, failure) {
            bodies.push(body("failed", format!("is down: {failure}"), json!({ "counts": counts, "error": failure })));
        }
        let receivers = Definition::read(&monitor.definition).and_then(|now| now.receivers()).unwrap_or_default();
        let is_trusted = monitor.folder.is_some();
        let to_each = |body: &'_ String| {
            Vec::from_iter(receivers.iter().map(|url| NewNotice { url: url.clone(), is_trusted, body: body.clone() }))
        };
        bodies.iter().flat_map(to_each).collect()
    }
}

impl Hub {
    /// What a monitor's options ask for. Kept answers would hide every change, so it has no cache unless it asks.
    pub(super) fn asked_by(&self, definition: &Definition) -> Result<Settings> {
        let asked = definition.options.checked(&self.options.settings)?;
        Ok(Settings { cache: asked.cache.or(Some(Period(Duration::ZERO))), ..asked })
    }

    /// Takes the monitor's turn if one is due, or was cut short. One that the server's end cuts short stays open.
    pub(super) async fn take_turn(self: &Arc<Self>, key: i64, stop: &CancellationToken) -> Result<()> {
        let next = |monitor: &Monitor| {
            let schedule = Definition::read(&monitor.definition).and_then(|definition| definition.schedule());
            schedule.map_or(NEVER, |schedule| schedule.after(monitor.due_ms, now_ms()))
        };
        let Some((monitor, turn)) = self.turns.stores.with(move |store| Ok(store.take_turn(key, next)?)).await? else {
            return Ok(());
        };
        let definition = Definition::read(&monitor.definition)?;
        let taken = Arc::new(Taken { monitor, turn, definition, stop: stop.child_token() });
        let judging = async {
            match taken.definition.is_suite() {
                _ if taken.turn.edition != taken.monitor.edition => Ok(Judgement::failed("the monitor was changed")),
                true => self.judge_suite(taken.clone()).await,
                false => self.judge_batch(taken.clone()).await,
            }
        };
        let overdue = async {
            tokio::time::sleep(LONGEST_TURN).await;
            taken.stop.cancel();
            std::future::pending().await
        };
        let judgement: Judgement = tokio::select! { judged = judging => judged?, never = overdue => never };

        let failure =
            judgement.failure.as_ref().map(|why| format!("{:.LONGEST_FAILURE$}", self.masker.text(why.clone())));
        let end = move |store: &mut Store| {
            let (Judgement { counts, comparison, .. }, failure) = (judgement, failure.as_deref());
            let run = store.runs_of_turn(&taken.turn)?.into_iter().next();
            let compared = comparison.as_ref().map(|comparison| (comparison, &taken.definition.watch[..]));
            store.end_turn(&taken.turn, failure, compared, |end| taken.notices(end, failure, &counts, run.as_ref()))?;
            Ok(store.old_turns(&taken.monitor, taken.definition.kept_turns())?)
        };
        for old in self.turns.stores.with(end).await? {
            self.remove_turn(old).await?;
        }
        Ok(())
    }

    /// With its runs.
    pub(super) async fn remove_turn(self: &Arc<Self>, turn: Turn) -> Result<()> {
        let wanted = turn.clone();
        for run in self.turns.stores.with(move |store| Ok(store.runs_of_turn(&wanted)?)).await? {
            if run.counts.unfinished() > 0 {
                // One whose input was never stored whole cannot be opened, and needs no cancelling.
                let _ = self.command(&run, async |handle| handle.cancel(None).await).await;
            }
            self.let_close(&run).await;
        }
        let removal = move |store: &mut Store| {
            for run in store.runs_of_turn(&turn)? {
                store.remove_run(store.own(&run)?)?;
                Traces::prune(store.folder(), &run.id).map_err(Refusal::unavailable)?;
            }
            Ok(store.remove_turn(&turn)?)
        };
        self.turns.stores.with(removal).await
    }
}
