//! Drives a guest process over pipes, on a thread and with no jail, with the test in the supervisor's place.

mod calls;
mod scripts;
mod web;

use std::{collections::BTreeMap, io, sync::Arc, thread};

use serde_json::{Value, json};
use tabwarden_config::Limits;
use tabwarden_protocol::{
    Code, ConsoleLevel, Fault, Program,
    json::to_json,
    wire::{CallId, Finished, GuestFrame, ScriptError, Start, SupervisorFrame, max_frame_bytes},
};

use crate::{guest, link::Link, process::THREAD_STACK_BYTES};

/// Only a test that has failed waits this long.
const PATIENCE_MS: u64 = 60_000;

struct Host {
    link: Link,
    frame_limit: usize,
    console: Vec<(ConsoleLevel, String)>,
}

impl Host {
    fn load(program: Program, limits: Limits) -> Self {
        let ((from_host, to_worker), (from_worker, to_host)) = (io::pipe().unwrap(), io::pipe().unwrap());
        let serve = || guest::serve(Link::new(from_host, to_host), |_| Ok(())).unwrap();
        thread::Builder::new().stack_size(THREAD_STACK_BYTES).spawn(serve).unwrap();
        let link = Link::new(from_worker, to_worker);
        let mut host = Self { link, frame_limit: max_frame_bytes(&limits), console: Vec::new() };
        host.send(SupervisorFrame::Load { program: Arc::new(program), limits: Arc::new(limits) });
        host
    }

    /// The first file is the entry.
    fn files(files: &[(&str, &str)]) -> Self {
        let sources = files.iter().map(|(name, source)| (name.to_string(), source.to_string())).collect();
        Self::load(Program::of_files(files[0].0, sources), Limits::default())
    }

    fn script(source: &str) -> Self {
        Self::limited(source, Limits::default())
    }

    fn limited(source: &str, limits: Limits) -> Self {
        Self::load(Program::script("job.js", source), limits)
    }

    fn send(&mut self, frame: SupervisorFrame) {
        self.link.send(&frame).unwrap();
    }

    /// The next frame that is not console output.
    fn receive(&mut self) -> GuestFrame {
        loop {
            match self.link.receive(self.frame_limit, None).unwrap().unwrap() {
                GuestFrame::Console { level, text } => self.console.push((level, text)),
                frame => return frame,
            }
        }
    }

    fn check(&mut self) -> Result<(), ScriptError> {
        self.send(SupervisorFrame::Check);
        match self.receive() {
            GuestFrame::Checked(checked) => checked,
            other => panic!("expected Checked, got {other:?}"),
        }
    }

    fn start(&mut self, input: Value, timeout_ms: u64) -> &mut Self {
        let secrets = BTreeMap::from([("TOKEN".to_owned(), "s3".to_owned())]);
        self.send(SupervisorFrame::Start(Start {
            input: to_json(&input),
            secrets,
            timeout_ms: Some(timeout_ms),
            ..Start::default()
        }));
        self
    }

    fn begin(&mut self) -> &mut Self {
        self.start(json!({}), PATIENCE_MS)
    }

    fn call(&mut self) -> (CallId, String, Value) {
        match self.receive() {
            GuestFrame::Call { id, op, params, .. } => (id, op, serde_json::from_str(params.get()).unwrap()),
            other => panic!("expected a call, got {other:?}"),
        }
    }

    fn reply(&mut self, id: CallId, outcome: Result<Value, Fault>) {
        self.send(SupervisorFrame::Reply { id, outcome: outcome.map(|value| to_json(&value)) });
    }

    /// Answers each call as `answer` says, or not at all, until the execution ends.
    fn serve(&mut self, mut answer: impl FnMut(&str, Value) -> Option<Result<Value, Fault>>) -> ScriptRun {
        loop {
            match self.receive() {
                GuestFrame::Call { id, op, params, .. } => {
                    if let Some(outcome) = answer(&op, serde_json::from_str(params.get()).unwrap()) {
                        self.reply(id, outcome);
                    }
                }
                GuestFrame::Finished(finished) => return ScriptRun(finished),
                other => panic!("expected a call or the end, got {other:?}"),
            }
        }
    }

    fn end(&mut self) -> ScriptRun {
        self.serve(|_, _| None)
    }
}

struct ScriptRun(Finished);

impl ScriptRun {
    #[track_caller]
    fn value(self) -> Value {
        assert_eq!(self.0.error, None);
        self.0.result.map_or(Value::Null, |json| serde_json::from_str(json.get()).unwrap())
    }

    #[track_caller]
    fn fails(self, code: Code, parts: &[&str]) {
        let error = self.0.error.unwrap_or_else(|| panic!("completed with {:?}", self.0.result));
        assert_error(&error, code, parts);
    }
}

#[track_caller]
fn assert_error(error: &ScriptError, code: Code, parts: &[&str]) {
    assert!(
        error.code == code && parts.iter().all(|part| error.message.contains(part)),
        "{error:?} lacks {code} {parts:?}"
    );
}

fn run(source: &str) -> ScriptRun {
    Host::script(source).begin().end()
}

/// Checks the value of each expression, evaluated after `setup`. One that throws has its error's text as its value.
#[track_caller]
fn expressions(setup: &str, table: &[(&str, Value)]) {
    let functions: String = table.iter().map(|(expression, _)| format!("() => ({expression}),\n")).collect();
    let attempt = "async read => { try { return await read(); } catch (error) { return String(error); } }";
    let values = run(&format!("{setup};\nreturn Promise.all([{functions}].map({attempt}));")).value();
    for (index, (expression, expected)) in table.iter().enumerate() {
        assert_eq!(&values[index], expected, "{expression}");
    }
}
