//! A run's loop: it claims jobs as there is room, passes on their records, and carries out commands.

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
    time::Duration,
};

use tabwarden_protocol::JobRecord;
use tokio::{
    sync::mpsc,
    task::{JoinError, JoinSet},
    time::{Instant, sleep_until, timeout},
};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::{
    Observers, RunContext, RunOutcome, SchedulerSlot,
    control::{CommandRequest, RunCommand, WAITING_COMMANDS},
    job::Attempted,
    span::JobSpan,
};
use crate::{
    Error, Result,
    queue::{Change, Claim, NewJob, Queue, Report},
};

/// How often the machine's capacity is looked at while it is all in use.
const CAPACITY_CHECK: Duration = Duration::from_millis(200);
/// How long a run that is stopping waits for its reader.
const LAST_RECORDS: Duration = Duration::from_secs(1);

/// What the queue last said of the jobs that have not started.
#[derive(Clone, Copy, PartialEq)]
enum QueueState {
    ReadyAt(Instant),
    /// None can start until a running job reports.
    Blocked,
    /// Every job has ended.
    Finished,
}

pub(super) struct Driver {
    run: Arc<RunContext>,
    observers: Observers,
    slot: SchedulerSlot,
    queue_state: QueueState,
    commands: mpsc::Receiver<CommandRequest>,
    writes: mpsc::Receiver<CommandRequest>,
    received: Vec<CommandRequest>,
    awaits_commands: bool,
    has_handles: bool,
    running: JoinSet<Attempted>,
    cancels: HashMap<u64, CancellationToken>,
    /// The span of each job that has started and not ended, while anything listens to spans.
    spans: HashMap<u64, JobSpan>,
    reports: Vec<Report>,
    unsent: VecDeque<JobRecord>,
    /// Why the run is stopping, unless it was interrupted.
    ending: Option<RunOutcome>,
}

impl Driver {
    pub fn new(
        run: RunContext,
        observers: Observers,
        slot: SchedulerSlot,
        (commands, writes): (mpsc::Receiver<CommandRequest>, mpsc::Receiver<CommandRequest>),
        awaits_commands: bool,
    ) -> Self {
        Self {
            run: Arc::new(run),
            observers,
            slot,
            queue_state: QueueState::ReadyAt(Instant::now()),
            commands,
            writes,
            received: Vec::new(),
            awaits_commands,
            has_handles: true,
            running: JoinSet::new(),
            cancels: HashMap::new(),
            spans: HashMap::new(),
            reports: Vec::new(),
            unsent: VecDeque::new(),
            ending: None,
        }
    }

    pub async fn drive(&mut self, queue: &mut impl Queue) -> Result<RunOutcome> {
        loop {
            while let Some(attempted) = self.running.try_join_next() {
                self.collect(attempted)?;
            }
            self.send_records();
            self.carry_out_commands(queue).await?;

            // Read once, so that a stop which comes later ends the wait below.
            let is_stopping = self.run.stop.is_cancelled();
            let admits = !is_stopping && self.unsent.is_empty();
            let wanted = if admits { self.jobs_wanted() } else { 0 };
            let room = self.slot.take(self.running.len(), wanted, self.run.executor.capacity());
            if room > 0 || !self.reports.is_empty() || self.seems_finished() {
                self.exchange(queue, room).await?;
            } else if let Some(ending) = self.ending(is_stopping) {
                return Ok(ending);
            } else {
                let wake_at = match self.queue_state {
                    _ if wanted > 0 => Some(Instant::now() + CAPACITY_CHECK),
                    QueueState::ReadyAt(at) if admits && self.free_places() > 0 => Some(at),
                    _ => None,
                };
                self.wait_for_news(wake_at, is_stopping).await?;
            }
        }
    }

    fn free_places(&self) -> usize {
        let most = self.run.batch.spec.settings.jobs.map_or(usize::MAX, |jobs| jobs.get() as usize);
        most.saturating_sub(self.running.len())
    }

    fn jobs_wanted(&self) -> usize {
        match self.queue_state {
            QueueState::Finished => 0,
            QueueState::ReadyAt(at) if at <= Instant::now() => self.free_places(),
            _ if !self.reports.is_empty() => self.free_places(),
            QueueState::ReadyAt(_) | QueueState::Blocked => 0,
        }
    }

    /// With no room at all, the queue is still asked once, or nobody would learn that it is empty.
    fn seems_finished(&self) -> bool {
        self.queue_state != QueueState::Finished
            && self.running.is_empty()
            && self.observers.counts.borrow().unfinished() == 0
    }

    /// Stores the reports, and starts up to `room` jobs.
    async fn exchange(&mut self, queue: &mut impl Queue, room: usize) -> Result<()> {
        let exchange = queue.exchange(std::mem::take(&mut self.reports), room).await?;
        self.queue_state = match exchange.more_in {
            _ if exchange.counts.unfinished() == 0 => QueueState::Finished,
            Some(wait) => QueueState::ReadyAt(Instant::now() + wait),
            None => QueueState::Blocked,
        };
        self.observers.counts.send_replace(exchange.counts);
        for record in exchange.records {
            self.spans.remove(&record.index).into_iter().for_each(|span| span.end(&record));
            self.unsent.push_back(record);
        }
        for index in exchange.dropped {
            self.cancels.remove(&index).into_iter().for_each(|cancel| cancel.cancel());
            self.spans.remove(&index).into_iter().for_each(JobSpan::cancel);
            let _ = tokio::fs::remove_dir_all(self.run.artifacts_dir.join(index.to_string())).await;
        }
        exchange.claims.into_iter().for_each(|claim| self.start(claim));
        Ok(())
    }

    fn ending(&mut self, is_stopping: bool) -> Option<RunOutcome> {
        let is_held_open = self.awaits_commands && self.has_handles && !is_stopping;
        let owes_records = !self.unsent.is_empty() && self.ending.is_none();
        if self.queue_state == QueueState::Finished && !is_held_open && !owes_records {
            return Some(RunOutcome::Finished);
        }
        (is_stopping && self.running.is_empty()).then(|| self.ending.take().unwrap_or(RunOutcome::Interrupted))
    }

    async fn wait_for_news(&mut self, wake_at: Option<Instant>, is_stopping: bool) -> Result<()> {
        let (records, stop) = (self.observers.records.clone(), self.run.stop.clone());
        tokio::select! {
            Some(attempted) = self.running.join_next() => self.collect(attempted)?,
            count = self.commands.recv_many(&mut self.received, WAITING_COMMANDS), if self.has_handles => {
                self.has_handles = count > 0;
            }
            Some(write) = self.writes.recv() => self.received.push(write),
            () = self.slot.called() => {}
            () = stop.cancelled(), if !is_stopping => {}
            () = records.closed(), if !is_stopping => self.stop_for(RunOutcome::ReaderGone),
            Ok(_) = records.reserve(), if !self.unsent.is_empty() => {}
            () = sleep_until(wake_at.unwrap_or_else(Instant::now)), if wake_at.is_some() => {}
        }
        Ok(())
    }

    fn send_records(&mut self) {
        while let Some(record) = self.unsent.pop_front() {
            if let Err(refused) = self.observers.records.try_send(record) {
                self.unsent.push_front(refused.into_inner());
                break;
            }
        }
    }

    async fn carry_out_commands(&mut self, queue: &mut impl Queue) -> Result<()> {
        for channel in [&mut self.commands, &mut self.writes] {
            self.received.extend(std::iter::from_fn(|| channel.try_recv().ok()).take(WAITING_COMMANDS));
        }
        if self.received.is_empty() {
            return Ok(());
        }
        // This may take a while, and other runs must not wait for this one to take its turn.
        self.slot.take(self.running.len(), 0, self.run.executor.capacity());
        let (mut changes, mut replies) = (Vec::new(), Vec::new());
        for CommandRequest { command, reply } in std::mem::take(&mut self.received) {
            match self.change_for(command) {
                Ok(change) => {
                    changes.push(change);
                    replies.push(reply);
                }
                Err(refusal) => drop(reply.send(Err(refusal))),
            }
        }
        let changed = queue.change(changes).await?;
        self.queue_state = QueueState::ReadyAt(Instant::now());
        self.observers.counts.send_replace(changed.counts);
        replies.into_iter().zip(changed.answers).for_each(|(reply, answer)| drop(reply.send(Ok(answer))));
        Ok(())
    }

    fn change_for(&mut self, command: RunCommand) -> Result<Change> {
        match command {
            RunCommand::Add { input, trace_parent } => {
                let job = self.run.batch.intake().added(input).map_err(Error::Refused)?;
                Ok(Change::Add(NewJob { trace_parent: trace_parent.or(job.trace_parent), ..job }))
            }
            RunCommand::Cancel(index) => {
                let is_meant = |other: &u64| index.is_none_or(|index| index == *other);
                self.cancels.extract_if(|other, _| is_meant(other)).for_each(|(_, cancel)| cancel.cancel());
                self.spans.extract_if(|other, _| is_meant(other)).for_each(|(_, span)| span.cancel());
                Ok(Change::Cancel(index))
            }
            RunCommand::RetryFailed => self.run.batch.spec.check_repeatable().map(|()| Change::RetryFailed),
            RunCommand::SetWrite { index, attempt, request } => Ok(Change::SetWrite { index, attempt, request }),
        }
    }

    fn start(&mut self, claim: Claim) {
        let RunContext { plan, batch, stop, .. } = &*self.run;
        let job = self.spans.get(&claim.index).cloned();
        let job = job.unwrap_or_else(|| JobSpan::begin(&plan.id, &claim, &batch.env.message_masker));
        if !job.span.is_disabled() {
            self.spans.insert(claim.index, job.clone());
        }
        let (trace_parent, cancel) = (job.trace_parent(&claim), stop.child_token());
        self.cancels.insert(claim.index, cancel.clone());
        self.running.spawn(self.run.clone().attempt(claim, trace_parent, cancel).instrument(job.span));
    }

    fn collect(&mut self, attempted: Result<Attempted, JoinError>) -> Result<()> {
        let Attempted { report, halt } = attempted.map_err(|error| Error::Refused(format!("a job failed: {error}")))?;
        self.cancels.remove(&report.claim.index);
        if let Some(fault) = halt {
            self.stop_for(RunOutcome::Halted(fault));
        }
        self.reports.push(report);
        Ok(())
    }

    fn stop_for(&mut self, ending: RunOutcome) {
        if !self.run.stop.is_cancelled() {
            self.ending = Some(ending);
            self.run.stop.cancel();
        }
    }

    pub async fn wind_down(mut self) {
        self.run.stop.cancel();
        drop((self.writes, self.received));
        while self.running.join_next().await.is_some() {}
        self.run.forget_plans();
        let send_the_rest = async {
            for record in self.unsent {
                let _ = self.observers.records.send(record).await;
            }
        };
        // They are stored, so a reader that takes no more loses nothing.
        let _ = timeout(LAST_RECORDS, send_the_rest).await;
    }
}
