//! The actors on a paused clock, with the test in the place of each script.

use std::{
    cell::{Cell, RefCell},
    collections::VecDeque,
    rc::Rc,
    sync::{Arc, atomic::AtomicUsize},
    time::Duration,
};

use actix::prelude::*;
use parking_lot::Mutex;
use serde_json::Value;
use tabwarden_config::Policy;
use tabwarden_egress::Egress;
use tabwarden_protocol::{
    Attempt, Code, Fault, Input, Outcome, Plan, Program, SessionScope,
    inspect::Snapshot,
    json::to_json,
    wire::{self, CallId, Finished, GuestFrame, SupervisorFrame},
};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, DuplexStream, duplex, split},
    sync::{mpsc, oneshot},
    time::sleep,
};
use tokio_util::{bytes::BytesMut, sync::CancellationToken};

use super::fake_browser::FakeBrowsers;
use crate::{
    guest::GuestProcess,
    pool::{Backends, Execute, Pool, Reading, TakeSnapshot},
    services::{CALL_BYTES, LARGE_BODIES, Services},
};

pub struct Harness {
    pool: Addr<Pool>,
    services: Arc<Services>,
    pipes: Rc<RefCell<VecDeque<DuplexStream>>>,
    attempts: Cell<u32>,
    pub browsers: Arc<FakeBrowsers>,
    pub capacity: Arc<AtomicUsize>,
    /// What the next readings of the system give. With none left, they fail.
    pub readings: Arc<Mutex<VecDeque<Option<Reading>>>>,
}

/// Runs `test`, and fails if it leaves any actor, page, context, lease or permit behind.
pub fn with_actors(test: impl AsyncFnOnce(&Harness)) {
    let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().start_paused(true).build().unwrap();
    let folder = tempfile::tempdir().unwrap();
    System::with_tokio_rt(runtime).block_on(async {
        let services = Services::new(
            Default::default(),
            Default::default(),
            mpsc::channel(1).0,
            Egress::system(),
            folder.path().into(),
        );
        let harness = Harness::new(Arc::new(services));
        let testing = tokio::time::timeout(Duration::from_secs(600), test(&harness));
        testing.await.expect("the test waited for something that never came");
        harness.expect_nothing_left().await;
    });
}

/// The paused clock moves only once every task has done all that it can.
pub async fn settle() {
    sleep(Duration::from_millis(1)).await;
}

impl Harness {
    fn new(services: Arc<Services>) -> Self {
        let (browsers, pipes) = (Arc::<FakeBrowsers>::default(), Rc::<RefCell<VecDeque<_>>>::default());
        let (capacity, readings) = (Arc::new(AtomicUsize::new(4)), Arc::<Mutex<VecDeque<_>>>::default());
        let (launcher, spawned, to_read) = (browsers.clone(), pipes.clone(), readings.clone());
        let backends = Backends {
            launch_browser: Box::new(move |_, _, _| Ok(launcher.launch())),
            spawn_guest: Box::new(move |attempt, _| {
                let (ours, theirs) = duplex(1 << 16);
                spawned.borrow_mut().push_back(theirs);
                let (stdout, stdin) = split(ours);
                Ok(GuestProcess::over(None, stdin, stdout, &attempt.plan))
            }),
            read_system: Box::new(move |_| to_read.lock().pop_front().flatten()),
        };
        let pool = Pool::new(services.clone(), backends, capacity.clone()).start();
        Self { pool, services, pipes, attempts: Cell::new(0), browsers, capacity, readings }
    }

    pub async fn start(&self, session: SessionScope) -> Script {
        self.start_with(|attempt| attempt.session = session).await
    }

    pub async fn start_with(&self, adjust: impl FnOnce(&mut Attempt)) -> Script {
        let id = self.attempts.replace(self.attempts.get() + 1).to_string();
        let policy = Arc::new(Policy { allow: vec!["127.0.0.1".parse().unwrap()], ..Policy::default() });
        let plan = Plan { policy, ..Plan::new(&id, Program::script("played-by-the-test.js", "")) };
        let mut attempt = Attempt::new(id, plan.into(), Input::new(), Default::default());
        adjust(&mut attempt);
        let (cancel, (reply, outcome)) = (CancellationToken::new(), oneshot::channel());
        let execute = Execute { attempt, cancel: cancel.clone(), span: tracing::Span::none(), reply };
        self.pool.send(execute).await.unwrap();
        let pipe = self.pipes.borrow_mut().pop_front().unwrap();
        Script { pipe, buffer: BytesMut::new(), last_call: 0, cancel, outcome }
    }

    pub async fn snapshot(&self) -> Snapshot {
        settle().await;
        self.pool.send(TakeSnapshot).await.unwrap()
    }

    pub fn page_log(&self) -> Vec<String> {
        std::mem::take(&mut self.browsers.log.lock())
    }

    async fn expect_nothing_left(&self) {
        let Snapshot { sessions, guests, browsers, .. } = self.snapshot().await;
        assert_eq!((sessions.len(), guests.len()), (0, 0), "sessions and guests");
        // A tab's Lease and Target each hold its page.
        assert_eq!(self.browsers.alive(), (0, 0), "contexts and pages");
        assert_eq!(browsers.iter().map(|browser| browser.contexts).sum::<u64>(), 0, "context permits");
        let Services { call_bytes, large_bodies, .. } = &*self.services;
        assert_eq!((call_bytes.available_permits(), large_bodies.available_permits()), (CALL_BYTES, LARGE_BODIES));
    }
}

/// The far end of a guest process's pipes.
pub struct Script {
    pipe: DuplexStream,
    buffer: BytesMut,
    last_call: CallId,
    pub cancel: CancellationToken,
    outcome: oneshot::Receiver<Outcome>,
}

impl Script {
    pub async fn write(&mut self, frame: &GuestFrame) {
        self.pipe.write_all(&wire::encode(frame).unwrap()).await.unwrap();
    }

    /// Makes a call, and lets the actors do all that they can for it.
    pub async fn send(&mut self, op: &str, params: Value) -> CallId {
        self.last_call += 1;
        self.write(&GuestFrame::Call { id: self.last_call, op: op.into(), params: to_json(&params), site: None }).await;
        settle().await;
        self.last_call
    }

    /// `None` if the process is killed first.
    pub async fn next_reply(&mut self) -> Option<Result<Value, Code>> {
        loop {
            match wire::decode(&mut self.buffer, usize::MAX).unwrap() {
                Some(SupervisorFrame::Reply { outcome, .. }) => {
                    return Some(outcome.map(|json| serde_json::from_str(json.get()).unwrap()).map_err(|it| it.code));
                }
                Some(_) => {}
                None if self.pipe.read_buf(&mut self.buffer).await.unwrap() == 0 => return None,
                None => {}
            }
        }
    }

    pub async fn call(&mut self, op: &str, params: Value) -> Result<Value, Code> {
        self.send(op, params).await;
        self.next_reply().await.unwrap()
    }

    /// Ends the script well, and expects the attempt to complete.
    pub async fn finish(mut self) {
        self.write(&GuestFrame::Finished(Finished::default())).await;
        assert_eq!(self.outcome.await.unwrap().fault, None);
    }

    /// Waits for the attempt to be ended from outside, with no reply that the script could catch.
    pub async fn fault(mut self) -> Fault {
        let fault = (&mut self.outcome).await.unwrap().fault.unwrap();
        assert_eq!(self.next_reply().await, None);
        fault
    }

    /// As if its process had died.
    pub async fn crash(self) -> Fault {
        drop(self.pipe);
        self.outcome.await.unwrap().fault.unwrap()
    }

    /// For an attempt that fails before its script starts.
    pub async fn refusal(self) -> Fault {
        self.outcome.await.unwrap().fault.unwrap()
    }
}
