//! The engine on its own, for what the command line cannot arrange: a panic in an actor, a guest process that breaks the
//! protocol, and a resolver of the test's.

use std::{
    collections::BTreeSet,
    net::IpAddr,
    os::unix::fs::PermissionsExt,
    path::PathBuf,
    sync::{
        Arc, LazyLock, Mutex,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use serde_json::{Value, json};
use tabwarden_actors::{Engine, EngineOptions};
use tabwarden_config::Policy;
use tabwarden_egress::{Egress, Resolver, Resolving};
use tabwarden_protocol::{
    Attempt, Executor, Outcome, Plan, Program, SessionOwner, SessionScope,
    json::to_json,
    wire::{GuestFrame, encode},
};
use tokio_util::sync::CancellationToken;
use tracing::{Instrument, Subscriber, info_span, span};
use tracing_subscriber::{Layer, layer::Context, prelude::*, registry::LookupSpan};

use crate::harness::{Case, PATIENCE, Reply, Site, assert_contains};

/// The path of each span under a `job` span, such as "job > attempt".
static PATHS: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

/// Records span paths, and panics in whichever actor opens the span that its root names as `panic in <span>`.
struct Observer;

struct Path(String);

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Observer {
    fn on_new_span(&self, attributes: &span::Attributes<'_>, id: &span::Id, context: Context<'_, S>) {
        let span = context.span(id).unwrap();
        let mut name = span.name().to_owned();
        attributes.record(&mut |field: &tracing::field::Field, value: &dyn std::fmt::Debug| {
            if field.name() == "otel.name" {
                name = format!("{value:?}");
            }
        });
        let above = span.parent().and_then(|parent| Some(format!("{} > ", parent.extensions().get::<Path>()?.0)));
        let path = above.unwrap_or_default() + &name;
        assert!(!path.starts_with(&format!("panic in {name} >")), "the test asked for this panic");
        PATHS.lock().unwrap().insert(path.clone());
        span.extensions_mut().insert(Path(path));
    }
}

struct TestEngine {
    case: Case,
    engine: Engine,
    session: SessionScope,
}

impl TestEngine {
    fn new(adjust: impl FnOnce(&Case, &mut EngineOptions)) -> Self {
        static OBSERVING: LazyLock<()> = LazyLock::new(|| tracing_subscriber::registry().with(Observer).init());
        LazyLock::force(&OBSERVING);
        let case = Case::new();
        let mut options = EngineOptions::new(env!("CARGO_BIN_EXE_tabwarden").into(), tokio::sync::mpsc::channel(1).0);
        options.temporary = case.path("tmp");
        adjust(&case, &mut options);
        Self { engine: Engine::start(options).unwrap(), case, session: SessionScope::Fresh }
    }

    async fn run(&self, root: &str, plan: &Plan, url: &str) -> Outcome {
        let input = json!({ "url": url }).as_object().unwrap().clone();
        let attempt = Attempt::new("job", Arc::new(plan.clone()), input, self.case.path("artifacts"));
        let attempt = Attempt { timeout: Some(PATIENCE), session: self.session.clone(), ..attempt };
        self.engine.execute(attempt, CancellationToken::new()).instrument(info_span!("job", otel.name = %root)).await
    }

    async fn finish(self) {
        self.engine.shutdown().await;
        assert_eq!(self.case.leftovers(), Vec::<PathBuf>::new());
    }
}

fn plan(source: &str, allow: &str) -> Plan {
    let policy = Arc::new(Policy { allow: vec![allow.parse().unwrap()], ..Policy::default() });
    Plan { policy, ..Plan::new(source, Program::script("test.js", source)) }
}

fn result_or_code(outcome: &Outcome) -> Value {
    match (&outcome.fault, &outcome.result) {
        (Some(fault), _) => json!(fault.code),
        (None, result) => json!(result),
    }
}

#[tokio::test]
async fn every_hop_of_a_call_has_its_span() {
    let (site, engine) = (Site::pages(&[("/", "<p>page")]), TestEngine::new(|_, _| {}));
    let outcome = engine
        .run("job", &plan("return (await sys.eval({ code: 'return 1' })).value", &site.origin), &site.origin)
        .await;
    assert_eq!(result_or_code(&outcome), 1);
    let paths = PATHS.lock().unwrap().clone();
    for path in [
        "guest > syscall eval > lease",
        "guest > syscall eval > target > cdp Runtime.callFunctionOn",
        "egress 127.0.0.1",
    ] {
        assert!(paths.contains(&format!("job > attempt > {path}")), "no {path} among {paths:#?}");
    }
    engine.finish().await;
}

#[tokio::test]
async fn a_panic_in_any_actor_costs_one_job_and_leaves_no_tab() {
    let (site, engine) = (Site::pages(&[("/", "<h1>page</h1>")]), TestEngine::new(|_, _| {}));
    let script = "try { return [await $extract('h1'), (await sys.tabs.list()).length]; } catch { return 'swallowed'; }";
    let (plan, run) = (plan(script, &site.origin), SessionOwner::default());
    let engine = TestEngine { session: SessionScope::Shared(run.reference()), ..engine };
    for (span, code) in [
        ("cdp Target.createBrowserContext", "BROWSER_LOST"),
        // Before any job has left a tab to be used again.
        ("cdp Target.createTarget", "SYS_FAILED"),
        ("guest", "GUEST_CRASHED"),
        ("syscall dom.call", "GUEST_CRASHED"),
        ("lease", "TAB_CRASHED"),
        ("target", "TAB_CRASHED"),
        ("cdp Page.navigate", "TAB_CRASHED"),
    ] {
        assert_eq!(result_or_code(&engine.run(&format!("panic in {span}"), &plan, &site.origin).await), code, "{span}");
        if code != "BROWSER_LOST" {
            assert_eq!(
                result_or_code(&engine.run("job", &plan, &site.origin).await),
                json!(["page", 1]),
                "after {span}"
            );
        }
    }
    engine.finish().await;
}

#[tokio::test]
async fn a_guest_that_breaks_the_protocol_is_killed_and_the_next_one_runs() {
    let engine = TestEngine::new(|case, options| {
        std::os::unix::fs::symlink(&options.guest_exe, case.path("real")).unwrap();
        options.guest_exe = case.path(&case.file("worker", include_str!("engine/false_guest.py")));
        std::fs::set_permissions(&options.guest_exe, std::fs::Permissions::from_mode(0o755)).unwrap();
    });
    let site = Site::new(|_| Reply::stall_after(""));
    let fetch = |id| {
        encode(&GuestFrame::Call {
            id,
            op: "fetch".into(),
            params: to_json(&json!({ "url": site.origin })),
            site: None,
        })
        .unwrap()
    };
    let breaches = [
        (b"\x05\0\0\0hello".to_vec(), "malformed"),
        (b"\xff\xff\xff\xff".to_vec(), "over the limit"),
        ([fetch(1), fetch(1)].concat(), "a call id came twice"),
        ((0..130).flat_map(fetch).collect(), "too many calls"),
    ];
    for (n, (frames, reason)) in breaches.into_iter().enumerate() {
        engine.case.file("frames", frames);
        let plan = plan(&format!("return {n}"), &site.origin);
        let fault = engine.run("job", &plan, "").await.fault.unwrap();
        assert_eq!(fault.code.0, "GUEST_CRASHED");
        assert_contains(fault, reason);
        let liar: u32 = engine.case.read("frames.pid").trim().parse().unwrap();
        crate::harness::until("the worker's end", || {
            crate::harness::processes().iter().all(|process| process.id != liar)
        });
        assert_eq!(result_or_code(&engine.run("job", &plan, "").await), n);
    }
    engine.finish().await;
}

#[tokio::test]
async fn a_cancelled_attempt_ends_at_once() {
    let (site, engine) = (Site::new(|_| Reply::stall_after("")), TestEngine::new(|_, _| {}));
    let plan = Arc::new(plan("await sys.tabs.open({ url: input.url, timeoutMs: 600000 })", &site.origin));
    let attempt = Attempt::new(
        "job",
        plan,
        json!({ "url": site.origin }).as_object().unwrap().clone(),
        engine.case.path("artifacts"),
    );
    let cancel = CancellationToken::new();
    let (outcome, ()) = tokio::join!(engine.engine.execute(attempt, cancel.clone()), async {
        while site.hits().is_empty() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        cancel.cancel();
    });
    assert_eq!(outcome.fault.unwrap().cause, tabwarden_protocol::Cause::Cancelled);
    engine.finish().await;
}

/// Gives an allowed address once, and a denied one ever after.
struct Rebinding(AtomicUsize);

impl Resolver for Rebinding {
    fn resolve<'a>(&'a self, _: &'a str) -> Resolving<'a> {
        let last_byte = if self.0.fetch_add(1, Ordering::SeqCst) == 0 { 1 } else { 2 };
        Box::pin(async move { Ok(vec![IpAddr::from([127, 0, 0, last_byte])]) })
    }
}

#[tokio::test]
async fn the_browser_reaches_only_the_address_that_was_judged() {
    let site = Site::new(|_| Reply::html("<h1>first</h1>").header("connection", "close"));
    let port = site.origin.rsplit(':').next().unwrap();
    let denied = std::net::TcpListener::bind(format!("127.0.0.2:{port}")).unwrap();
    denied.set_nonblocking(true).unwrap();
    let engine = TestEngine::new(|_, options| options.egress = Egress::new(Arc::new(Rebinding(AtomicUsize::new(0)))));
    let script = "return [await $extract('h1'), await sys.tabs.reload().catch(error => error.code)]";
    let outcome = engine.run("job", &plan(script, "127.0.0.1/32"), &format!("http://shop.example:{port}/")).await;
    assert_eq!(result_or_code(&outcome), json!(["first", "NET_DENIED"]));
    assert_eq!(denied.accept().unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
    engine.finish().await;
}
