//! The queue in the store. Each exchange is one transaction, so the more jobs end at once, the fewer commits they take.
//!
//! A cursor passes over each queued job once, in input order. A job whose host has one running is left behind, and is
//! found again through that host's index when it is that host's turn. So a claim never scans, whatever the mix of hosts.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use rusqlite::{Connection, params};
use tabwarden_config::EngineChoice;
use tabwarden_protocol::{Code, Fault, JobRecord, JobStatus, PageEngine, Program, Service, json::to_json};

use super::{
    Change, Changed, Claim, Contact, Disposition, Exchange, InputOrigins, JobEnd, NewJob, OffSite, Queue, Report, Skip,
    Tally, after_write,
    frontier::Frontier,
    hosts::{Hosts, after},
};
use crate::{
    Error, OwnedRun, Result, Run, RunSpec, Store,
    auto::{Auto, Miss, MissCause, TrialEnd, obstacle},
    secrets::Sealed,
    store::{Named, json_column, now_ms},
};

/// How many jobs one exchange passes over or wakes, so that it keeps the store for milliseconds only.
const MOST_PASSED: usize = 10_000;
const MOST_WOKEN: usize = 500;

pub struct StoredQueue {
    shared: Arc<Mutex<(Store, Schedule)>>,
    /// The time of day is read once, so that setting the clock moves no deadline.
    opened: (Instant, u64),
}

impl StoredQueue {
    /// Takes over a run, and with it the jobs that its last owner left claimed.
    pub fn open(mut store: Store, owned: OwnedRun, spec: &RunSpec) -> Result<Self> {
        let opened = (Instant::now(), now_ms());
        let takeover = store.db.transaction()?;
        takeover.change("end_idleness", params![owned.run.key, opened.1])?;
        let mut schedule = Schedule::new(owned, spec, opened.1);
        schedule.take_over(&takeover, spec, opened.1)?;
        takeover.commit()?;
        schedule.owned.mark_working(true);
        Ok(Self { shared: Arc::new(Mutex::new((store, schedule))), opened })
    }

    /// Gives up the run, and gives back the store.
    pub fn close(self) -> Option<Store> {
        let (store, schedule) = Arc::into_inner(self.shared)?.into_inner().unwrap_or_else(PoisonError::into_inner);
        schedule.owned.mark_working(false);
        Some(store)
    }

    async fn off_thread<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Mutex<(Store, Schedule)>, u64) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (shared, now) = (self.shared.clone(), self.opened.1 + self.opened.0.elapsed().as_millis() as u64);
        let done = tokio::task::spawn_blocking(move || work(&shared, now)).await;
        done.map_err(|error| Error::Refused(format!("the queue failed: {error}")))?
    }

    #[cfg(test)]
    pub(super) fn exchange_at(&self, ms: u64, reports: Vec<Report>, room: usize) -> Exchange {
        exchange(&self.shared, reports, room, self.opened.1 + ms).unwrap()
    }

    #[cfg(test)]
    pub(super) fn remembered_hosts(&self) -> usize {
        self.shared.lock().unwrap().1.hosts.remembered()
    }
}

impl Queue for StoredQueue {
    async fn exchange(&mut self, reports: Vec<Report>, room: usize) -> Result<Exchange> {
        self.off_thread(move |shared, now| exchange(shared, reports, room, now)).await
    }

    async fn change(&mut self, changes: Vec<Change>) -> Result<Changed> {
        self.off_thread(move |shared, now| {
            let (store, schedule) = &mut *shared.lock().unwrap_or_else(PoisonError::into_inner);
            // A power cut must not lose the note of a write.
            let must_sync = changes.iter().any(|change| matches!(change, Change::SetWrite { request: Some(_), .. }));
            if must_sync {
                store.db.pragma_update(None, "synchronous", "full")?;
            }
            let changed = schedule.change(&mut store.db, changes, now);
            if must_sync {
                store.db.pragma_update(None, "synchronous", "normal")?;
            }
            changed
        })
        .await
    }
}

fn exchange(shared: &Mutex<(Store, Schedule)>, reports: Vec<Report>, room: usize, now: u64) -> Result<Exchange> {
    let (store, schedule) = &mut *shared.lock().unwrap_or_else(PoisonError::into_inner);
    let step = store.db.transaction()?;
    let counts_before = schedule.owned.run.counts;
    let mut records = std::mem::take(&mut schedule.lost_for_good);
    for report in reports {
        records.extend(schedule.settle(&step, report, now)?);
    }
    let has_more_records = schedule.report_proved(&step, &mut records, now)?;
    schedule.begin_proofs(&step, false, now)?;
    let (claims, more_at) = schedule.claim_some(&step, room, now)?;
    let proof_at = schedule.begin_proofs(&step, claims.len() < room, now)?;
    let more_at = if has_more_records { Some(now) } else { earliest(more_at, proof_at) };
    let counts = schedule.owned.run.counts;
    if counts != counts_before {
        counts.save(&step, schedule.run)?;
    }
    step.commit()?;
    let more_in = more_at.map(|at| Duration::from_millis(at.saturating_sub(now)));
    Ok(Exchange { records, claims, dropped: std::mem::take(&mut schedule.dropped), more_in, counts })
}

pub(super) struct Schedule {
    pub run: i64,
    pub owned: OwnedRun,
    hosts: Hosts,
    pub frontier: Frontier,
    pub auto: Option<Auto>,
    pub dropped: Vec<u64>,
    /// The first index that the cursor has not passed.
    pub cursor: u64,
    next_due: Option<u64>,
    /// Jobs that may have killed an earlier owner. Each runs with no other, ahead of the rest.
    pub suspects: VecDeque<(u64, String)>,
    running_suspect: Option<u64>,
    lost_for_good: Vec<JobRecord>,
    /// Set if it matters whether a job is on the origin of an input row.
    program: Option<Arc<Program>>,
    /// Read when the first enqueued job is claimed.
    pub input_origins: Option<InputOrigins>,
}

impl Schedule {
    fn new(owned: OwnedRun, spec: &RunSpec, now: u64) -> Self {
        // A cluster's workers may have headers of their own.
        let needs_origins = !spec.settings.header.is_empty() || spec.setup.is_some() || spec.settings.nats.is_some();
        Self {
            run: owned.run.key,
            hosts: Hosts::new(spec.settings.clone(), now),
            frontier: Frontier::new(owned.run.key, &spec.settings),
            auto: Auto::of(spec),
            dropped: Vec::new(),
            owned,
            cursor: 0,
            next_due: Some(0),
            suspects: VecDeque::new(),
            running_suspect: None,
            lost_for_good: Vec::new(),
            program: needs_origins.then(|| spec.program.clone()),
            input_origins: None,
        }
    }

    fn take_over(&mut self, db: &Connection, spec: &RunSpec, now: u64) -> Result<()> {
        self.forget_provisional(db, now)?;
        if let Some(why) = obstacle(spec).filter(|_| spec.settings.engine == Some(EngineChoice::Auto)) {
            for engine in [PageEngine::Html, PageEngine::Lightpanda] {
                db.change("note_engine", params![self.run, "", engine.to_string(), why])?;
            }
        }
        for (index, write) in db.all("left_claimed", [self.run], |row| <(u64, Option<String>)>::try_from(row))? {
            let claim = self.read_claim(db, index)?;
            let tally = if self.owned.owner_died { claim.tally.after_loss(spec.retries()) } else { Some(claim.tally) };
            let lost =
                |advice| Fault::new(Code::HOST_LOST, format!("tabwarden ended while this job was running{advice}"));
            let failed = |fault| Disposition::Ended(Box::new(JobEnd { fault: Some(fault), ..JobEnd::default() }));
            let disposition = match (write.filter(|_| spec.settings.retry_writes != Some(true)), tally) {
                (Some(write), _) => failed(after_write(lost(""), &write)),
                (None, Some(tally)) => Disposition::Again { after: Duration::ZERO, tally },
                (None, None) => failed(lost(
                    ", and the job has no retries left; run it again with `tabwarden resume --retry-failed`",
                )),
            };
            let record = self.settle(db, Report::new(claim, disposition), now)?;
            self.lost_for_good.extend(record);
        }
        if !self.lost_for_good.is_empty() {
            self.owned.run.counts.save(db, self.run)?;
        }
        if self.owned.owner_died {
            self.suspects =
                db.all("suspects", params![self.run, Tally::SUSPICIOUS_LOSSES], |row| row.try_into())?.into();
        }
        for (host, until) in db.all("holds", params![self.run, now], |row| <(String, u64)>::try_from(row))? {
            self.hosts.hold(&host, now, until);
        }
        Ok(())
    }

    /// Gives the job's record if this was its end.
    fn settle(
        &mut self,
        db: &Connection,
        Report { claim, disposition, hold, contact }: Report,
        now: u64,
    ) -> Result<Option<JobRecord>> {
        let (index, attempt, host) = (claim.index, claim.attempt, claim.job.host.as_str());
        let disposition = self.within_auto(&claim, disposition);
        let give_back = |due: u64, attempts: u32, Tally { retries, losses, sign_ins }| {
            db.change("give_back", params![self.run, index, attempt, due, attempts, retries, losses, sign_ins])
        };
        let (changed, due) = match &disposition {
            Disposition::Ended(_) => (db.change("dequeue", params![self.run, index, attempt])?, None),
            Disposition::Tried(_) => (db.change("set_provisional", params![self.run, index, attempt])?, None),
            Disposition::Again { after: wait, tally } => {
                (give_back(after(now, *wait), attempt, *tally)?, Some(after(now, *wait)))
            }
            Disposition::Unstarted { .. } => (give_back(now, attempt - 1, claim.tally)?, Some(now)),
        };
        if changed == 0 {
            return Ok(None);
        }
        self.next_due = earliest(self.next_due, due);
        if contact == Contact::Answered {
            self.hosts.answered(host);
        }
        self.ended(index, host, now);
        if contact == Contact::Failed && !host.is_empty() {
            self.hosts.failed(host, now, claim.tally.retries == 0, due);
        }
        if let Some(hold) = hold.filter(|_| !host.is_empty()) {
            db.change("hold", params![self.run, host, after(now, hold)])?;
            self.hosts.hold(host, now, after(now, hold));
        }
        if let Disposition::Unstarted { delay } = disposition {
            self.hosts.slow_down(host, now, delay);
        }
        match disposition {
            Disposition::Ended(ended) if let Some(why) = ended.skip => self.skip(db, index, why).map(|()| None),
            Disposition::Ended(ended) => self.finish(db, claim, *ended, now).map(Some),
            Disposition::Tried(end) => self.review_trial(db, claim, *end, now).map(|()| None),
            _ => Ok(None),
        }
    }

    /// A trial that used no page ends its job, unless that is tentative or being proved.
    fn within_auto(&mut self, claim: &Claim, disposition: Disposition) -> Disposition {
        let Some(auto) = &mut self.auto else { return disposition };
        auto.attempt_ended(claim);
        match disposition {
            Disposition::Ended(_) if self.frontier.tentative.contains(&claim.index) || auto.is_proving(claim.index) => {
                let miss = Miss { cause: MissCause::Site, why: "the script used no page".into() };
                Disposition::Tried(Box::new(TrialEnd { kind: 0, duration: Duration::ZERO, outcome: Err(miss) }))
            }
            Disposition::Again { tally, .. } if tally != claim.tally => {
                auto.forget_job(claim.index);
                disposition
            }
            _ => disposition,
        }
    }

    pub fn wake_at(&mut self, due: u64) {
        self.next_due = earliest(self.next_due, Some(due));
    }

    pub fn ended(&mut self, index: u64, host: &str, now: u64) {
        self.running_suspect.take_if(|suspect| *suspect == index);
        self.hosts.ended(host, now);
    }

    fn skip(&mut self, db: &Connection, index: u64, why: Skip) -> Result<()> {
        self.auto.iter_mut().for_each(|auto| auto.forget_job(index));
        db.change("delete_job", params![self.run, index])?;
        let counts = &mut self.owned.run.counts;
        (counts.total, counts.unlisted) = (counts.total - 1, counts.unlisted + 1);
        counts.skipped.add(why);
        self.dropped.push(index);
        Ok(())
    }

    pub fn finish(&mut self, db: &Connection, claim: Claim, ended: JobEnd, now: u64) -> Result<JobRecord> {
        self.auto.iter_mut().for_each(|auto| auto.forget_job(claim.index));
        let confirmations = self.frontier.extend(db, &mut self.owned.run.counts, claim.index, &ended.found)?;
        if confirmations.any_refused {
            self.drop_tentative(db, now)?;
        }
        if confirmations.any_confirmed {
            self.wake_at(now);
        }
        let Run { id, counts, .. } = &mut self.owned.run;
        let (status, status_name, count) = match ended.fault {
            None => (JobStatus::Completed, "completed", &mut counts.completed),
            Some(_) => (JobStatus::Failed, "failed", &mut counts.failed),
        };
        *count += 1;
        if let Some(engine) = ended.engine.filter(|_| ended.fault.is_none()) {
            counts.by_engine[engine as usize] += 1;
        }
        let (error_code, error) = ended.fault.map(|fault| (fault.code, fault.message)).unzip();
        let record = JobRecord {
            id: Run::job_id(id, claim.index),
            index: claim.index,
            input: serde_json::from_str(&claim.job.input.masked).map_err(Error::Damaged)?,
            status,
            result: ended.result,
            error,
            error_code,
            final_url: ended.final_url,
            engine: ended.engine,
            http_status: ended.http_status,
            has_enqueued: !ended.found.is_empty(),
            attempts: claim.attempt,
            duration_ms: ended.duration.map(|duration| duration.as_millis() as u64),
            trace_id: Some(claim.trace_id),
            artifacts: ended.artifacts,
        };
        let outcome = params![
            self.run,
            record.index,
            status_name,
            record.attempts,
            now_ms(),
            record.duration_ms,
            record.trace_id,
            ended.found.len(),
            record.error_code.as_ref().map(|code| &code.0),
            record.error,
            (!record.artifacts.is_empty()).then(|| to_json(&record.artifacts).to_string()),
            (!ended.denied.is_empty()).then(|| to_json(&ended.denied).to_string()),
            record.result.as_ref().map(|json| json.get()),
            ended.pages.as_ref().map(|json| json.get()),
            claim.started_at,
            record.final_url,
            record.engine.map(|engine| to_json(&engine).to_string()),
            ended.http_status,
            ended.could_be_light.then_some(true),
        ];
        db.change("insert_outcome", outcome)?;
        if let Some(code) = &record.error_code {
            db.change("insert_failure", params![self.run, record.index, code.0, claim.job.host])?;
        }
        Ok(record)
    }

    /// Also gives the time at which to ask again.
    fn claim_some(&mut self, db: &Connection, room: usize, now: u64) -> Result<(Vec<Claim>, Option<u64>)> {
        if room == 0 {
            return Ok((Vec::new(), Some(now)));
        }
        if self.running_suspect.is_some() {
            return Ok((Vec::new(), None));
        }
        if let Some((index, host)) = self.suspects.pop_front_if(|(_, host)| self.hosts.is_open(host, now)) {
            self.running_suspect = Some(index);
            return Ok((Vec::from_iter(self.claim(db, index, &host, now)?), None));
        }
        if let Some((_, host)) = self.suspects.front() {
            return Ok((Vec::new(), Some(self.hosts.rests_until(host))));
        }

        self.wake_due(db, now)?;
        let (mut claims, mut may_pass) = (Vec::new(), MOST_PASSED);
        while claims.len() < room {
            // Hosts with no job running come first: those that were passed over, and then those further on.
            let mut host = self.hosts.next_with_backlog(now, 0);
            if host.is_none() {
                if let Some((index, host)) = self.advance_cursor(db, now, &mut may_pass)? {
                    claims.extend(self.claim(db, index, &host, now)?);
                    continue;
                }
                if may_pass == 0 {
                    break;
                }
                host = self.hosts.next_with_backlog(now, u32::MAX);
            }
            let Some(host) = host else { return Ok((claims, earliest(self.next_due, self.hosts.next_wake()))) };
            // Only what the cursor has passed, or one retry would put all of a host's jobs ahead of the others'.
            match db.first("first_ready_of_host", params![self.run, &*host, self.cursor], |row| row.get(0))? {
                Some(index) => claims.extend(self.claim(db, index, &host, now)?),
                None => self.hosts.set_backlog(&host, now, false),
            }
        }
        Ok((claims, Some(now)))
    }

    /// Makes jobs ready whose back-off is over.
    fn wake_due(&mut self, db: &Connection, now: u64) -> Result<()> {
        if self.next_due.is_none_or(|due| due > now) {
            return Ok(());
        }
        let mut statement = db.statement("due")?;
        let mut woken = Vec::new();
        self.next_due = None;
        for waiting in statement.query_map([self.run], |row| <(u64, String, u64)>::try_from(row))? {
            let (index, host, due) = waiting?;
            if due > now || woken.len() == MOST_WOKEN {
                self.next_due = Some(due);
                break;
            }
            self.hosts.set_backlog(&host, now, true);
            woken.push(index);
        }
        woken.into_iter().try_for_each(|index| db.change("make_ready", params![self.run, index]).map(drop))?;
        Ok(())
    }

    /// The next job whose host is idle.
    fn advance_cursor(&mut self, db: &Connection, now: u64, may_pass: &mut usize) -> Result<Option<(u64, String)>> {
        if self.cursor >= self.owned.run.counts.next_index() {
            return Ok(None);
        }
        let mut statement = db.statement("scan_ready")?;
        for ready in statement.query_map(params![self.run, self.cursor], |row| <(u64, String)>::try_from(row))? {
            let (index, host) = ready?;
            self.cursor = index + 1;
            if self.hosts.is_idle(&host, now) {
                return Ok(Some((index, host)));
            }
            self.hosts.set_backlog(&host, now, true);
            *may_pass -= 1;
            if *may_pass == 0 {
                return Ok(None);
            }
        }
        self.cursor = self.owned.run.counts.next_index();
        Ok(None)
    }

    fn claim(&mut self, db: &Connection, index: u64, host: &str, now: u64) -> Result<Option<Claim>> {
        db.change("claim", params![self.run, index, format!("{:032x}", fastrand::u128(1..)), now_ms()])?;
        let claim = self.read_claim(db, index)?;
        let claim = self.with_engine(db, claim)?;
        if claim.is_none() {
            // It keeps its turn.
            self.hosts.hold(host, now, 0);
        }
        Ok(claim.map(|claim| Claim { delay: self.hosts.started(host, now), ..claim }))
    }

    fn read_claim(&mut self, db: &Connection, index: u64) -> Result<Claim> {
        let claim = db.one("claimed_job", params![self.run, index], |row| {
            let input = Sealed { cuts: json_column(row, 2)?, masked: row.get(3)? };
            Ok(Claim {
                index,
                attempt: row.get(4)?,
                job: NewJob { input, host: row.get(0)?, defect: row.get(1)?, trace_parent: row.get(9)? },
                tally: Tally { retries: row.get(5)?, losses: row.get(6)?, sign_ins: row.get(7)? },
                trace_id: row.get(8)?,
                created_at: row.get(10)?,
                started_at: row.get(11)?,
                delay: Duration::ZERO,
                trial: None,
                off_site: None,
                is_link: row.get::<_, u32>(12)? > 0,
                is_host_down: false,
            })
        })?;
        let off_site = if claim.is_link { self.off_site(db, &claim.job)? } else { None };
        Ok(Claim { off_site, is_host_down: self.hosts.is_down(&claim.job.host), ..claim })
    }

    fn off_site(&mut self, db: &Connection, job: &NewJob) -> Result<Option<OffSite>> {
        let Some(program) = &self.program else { return Ok(None) };
        let origins = match &mut self.input_origins {
            Some(origins) => origins,
            unread => unread.insert(InputOrigins::read(db, self.run, Service::of(program))?),
        };
        let input = serde_json::from_str(&job.input.masked).map_err(Error::Damaged)?;
        Ok(origins.lack(&input).then(|| OffSite { first_input_page: origins.first_page.clone() }))
    }
}

fn earliest(one: Option<u64>, other: Option<u64>) -> Option<u64> {
    one.into_iter().chain(other).min()
}
