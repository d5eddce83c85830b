//! A run's loop: it claims jobs as there is room, passes on their records, and obeys orders.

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
    Ending, Observers, Shared, Turn,
    job::Attempted,
    span::JobSpan,
    steering::{Order, WAITING_ORDERS, Wish},
};
use crate::{
    Error, Result,
    queue::{Change, Claim, NewJob, Queue, Report, Verdict},
};

/// How often the machine's capacity is looked at while it is all in use.
const CAPACITY_CHECK: Duration = Duration::from_millis(200);
/// How long a run that is stopping waits for its reader.
const LAST_RECORDS: Duration = Duration::from_secs(1);

pub(super) struct Driver {
    shared: Arc<Shared>,
    observers: Observers,
    turn: Turn,
    orders: mpsc::Receiver<Order>,
    awaits_orders: bool,
    running: JoinSet<Attempted>,
    cancels: HashMap<u64, CancellationToken>,
    /// The span of each job that has started and not ended, while anything listens to spans.
    spans: HashMap<u64, JobSpan>,
    reports: Vec<Report>,
    unsent: VecDeque<JobRecord>,
    /// Why the run is stopping, unless it was interrupted.
    ending: Option<Ending>,
}

impl Driver {
    pub fn new(
        shared: Shared,
        observers: Observers,
        turn: Turn,
        orders: mpsc::Receiver<Order>,
        awaits_orders: bool,
    ) -> Self {
        Self {
            shared: Arc::new(shared),
            observers,
            turn,
            orders,
            awaits_orders,
            running: JoinSet::new(),
            cancels: HashMap::new(),
            spans: HashMap::new(),
            reports: Vec::new(),
            unsent: VecDeque::new(),
            ending: None,
        }
    }

    pub async fn drive(&mut self, queue: &mut impl Queue) -> Result<Ending> {
        let stop = self.shared.stop.clone();
        let width = self.shared.batch.spec.settings.jobs.map_or(usize::MAX, |jobs| jobs.get() as usize);
        let mut claim_at = Some(Instant::now());
        let (mut is_finished, mut has_helm, mut orders) = (false, true, Vec::new());
        loop {
            while let Some(attempted) = self.running.try_join_next() {
                self.collect(attempted)?;
            }
            self.send_records();
            orders.extend(std::iter::from_fn(|| self.orders.try_recv().ok()).take(WAITING_ORDERS));
            if !orders.is_empty() {
                self.obey(std::mem::take(&mut orders), queue).await?;
                (is_finished, claim_at) = (false, Some(Instant::now()));
            }
            let is_stopping = stop.is_cancelled();
            let admits = !is_stopping && !is_finished && self.unsent.is_empty();
            let is_due = !self.reports.is_empty() || claim_at.is_some_and(|at| at <= Instant::now());
            let wanted = if admits && is_due { width.saturating_sub(self.running.len()) } else { 0 };
            let room = self.turn.take(self.running.len(), wanted, self.shared.executor.capacity());

            // With no room at all, the queue is still asked once, or nobody would learn that it is empty.
            let seems_empty =
                !is_finished && self.running.is_empty() && self.observers.counts.borrow().unfinished() == 0;
            if !self.reports.is_empty() || room > 0 || seems_empty {
                let exchange = queue.exchange(std::mem::take(&mut self.reports), room).await?;
                claim_at = exchange.more_in.map(|wait| Instant::now() + wait);
                is_finished = exchange.counts.unfinished() == 0;
                self.observers.counts.send_replace(exchange.counts);
                self.unsent.extend(exchange.records);
                exchange.claims.into_iter().for_each(|claim| self.start(claim));
                continue;
            }
            let is_held_open = self.awaits_orders && has_helm && !is_stopping;
            if is_finished && !is_held_open && (self.unsent.is_empty() || is_stopping && self.ending.is_some()) {
                return Ok(Ending::Finished);
            }
            if is_stopping && self.running.is_empty() {
                return Ok(self.ending.take().unwrap_or(Ending::Interrupted));
            }

            let wake = match wanted {
                0 => claim_at.filter(|_| admits && !is_due),
                _ => Some(Instant::now() + CAPACITY_CHECK),
            };
            let records = self.observers.records.clone();
            tokio::select! {
                Some(attempted) = self.running.join_next() => self.collect(attempted)?,
                count = self.orders.recv_many(&mut orders, WAITING_ORDERS), if has_helm => has_helm = count > 0,
                () = self.turn.called() => {}
                () = stop.cancelled(), if !is_stopping => {}
                () = records.closed(), if !is_stopping => self.stop_for(Ending::ReaderGone),
                Ok(_) = records.reserve(), if !self.unsent.is_empty() => {}
                () = sleep_until(wake.unwrap_or_else(Instant::now)), if wake.is_some() => {}
            }
        }
    }

    fn send_records(&mut self) {
        while let Some(record) = self.unsent.pop_front() {
            if let Err(refused) = self.observers.records.try_send(record) {
                self.unsent.push_front(refused.into_inner());
                break;
            }
        }
    }

    async fn obey(&mut self, orders: Vec<Order>, queue: &mut impl Queue) -> Result<()> {
        // This may take a while, and other runs must not wait for this one to take its turn.
        self.turn.take(self.running.len(), 0, self.shared.executor.capacity());
        let (mut changes, mut replies) = (Vec::new(), Vec::new());
        for Order { wish, reply } in orders {
            changes.push(match wish {
                Wish::Add { input, trace_parent } => match self.shared.batch.intake().added(input) {
                    Ok(job) => Change::Add(NewJob { trace_parent: trace_parent.or(job.trace_parent), ..job }),
                    Err(defect) => {
                        let _ = reply.send(Err(Error::Refused(defect)));
                        continue;
                    }
                },
                Wish::Cancel(index) => {
                    let is_meant = |other: &u64| index.is_none_or(|index| index == *other);
                    self.cancels.extract_if(|other, _| is_meant(other)).for_each(|(_, cancel)| cancel.cancel());
                    self.spans.extract_if(|other, _| is_meant(other)).for_each(|(_, span)| span.cancel());
                    Change::Cancel(index)
                }
                Wish::RetryFailed => Change::RetryFailed,
            });
            replies.push(reply);
        }
        let changed = queue.change(changes).await?;
        self.observers.counts.send_replace(changed.counts);
        replies.into_iter().zip(changed.answers).for_each(|(reply, answer)| drop(reply.send(Ok(answer))));
        Ok(())
    }

    fn start(&mut self, claim: Claim) {
        let Shared { plan, batch, stop, .. } = &*self.shared;
        let job = self.spans.get(&claim.index).cloned();
        let job = job.unwrap_or_else(|| JobSpan::begin(&plan.id, &claim, &batch.message_masker));
        if !job.span.is_disabled() {
            self.spans.insert(claim.index, job.clone());
        }
        let (trace_parent, cancel) = (job.trace_parent(&claim), stop.child_token());
        self.cancels.insert(claim.index, cancel.clone());
        self.running.spawn(self.shared.clone().attempt(claim, trace_parent, cancel).instrument(job.span));
    }

    fn collect(&mut self, attempted: Result<Attempted, JoinError>) -> Result<()> {
        let Attempted { report, halt } = attempted.map_err(|error| Error::Refused(format!("a job failed: {error}")))?;
        self.cancels.remove(&report.claim.index);
        if let Verdict::Ended(ended) = &report.verdict
            && let Some(span) = self.spans.remove(&report.claim.index)
        {
            span.end(ended);
        }
        if let Some(fault) = halt {
            self.stop_for(Ending::Halted(fault));
        }
        self.reports.push(report);
        Ok(())
    }

    fn stop_for(&mut self, ending: Ending) {
        if !self.shared.stop.is_cancelled() {
            self.ending = Some(ending);
            self.shared.stop.cancel();
        }
    }

    pub async fn wind_down(mut self) {
        self.shared.stop.cancel();
        while self.running.join_next().await.is_some() {}
        self.shared.executor.forget(&self.shared.plan.id);
        let send_the_rest = async {
            for record in self.unsent {
                let _ = self.observers.records.send(record).await;
            }
        };
        // They are stored, so a reader that takes no more loses nothing.
        let _ = timeout(LAST_RECORDS, send_the_rest).await;
    }
}
