//! One job's runtime and its event loop.

use std::{
    io, ptr,
    rc::Rc,
    time::{Duration, Instant},
};

use rquickjs::{
    CatchResultExt, Context, Ctx, Error, FromJs, Function, Object, Result, Runtime, Value, function::IntoArgs, qjs,
};
use tabwarden_protocol::{
    Code, Program, is_packaged,
    json::Json,
    wire::{Finished, Start, SupervisorFrame},
};

use super::{
    Budget, Engine, State,
    budget::{Metered, Spent},
    generated::likely_modules,
    modules::{self, Modules},
    state::{Failure, ScriptEnd},
};
use crate::{
    process::THREAD_STACK_BYTES,
    script::{Kind, Target},
};

/// The module whose exports the loop calls.
const HOOKS: &str = "core/main.js";

/// The rest of the thread's stack is for native code, which QuickJS does not watch.
const MAX_STACK_BYTES: usize = THREAD_STACK_BYTES / 2;

/// Most jobs end below this, and so never pay for a collection.
const FIRST_COLLECTION_BYTES: usize = 4 << 20;

/// How long a stopped script's runtime may take to say where it was.
const REPORT_TIME: Duration = Duration::from_millis(100);

/// How long a template may spend on evaluating packages.
const PRELOAD_TIME: Duration = Duration::from_secs(2);

pub struct Instance(Context);

pub(super) fn new_runtime(engine: &Engine) -> Result<(Runtime, Rc<Budget>)> {
    let budget = Rc::new(Budget::unlimited());
    let runtime = Runtime::new_with_alloc(Metered(budget.clone()))?;
    // Zero would mean no limit, as would anything over 16 MiB through rquickjs's own setter.
    let stack = engine.limits.stack_bytes().as_usize().clamp(64 * 1024, MAX_STACK_BYTES);
    let context = Context::base(&runtime)?;
    // SAFETY: the runtime is alive, and only this thread has it.
    unsafe { qjs::JS_SetMaxStackSize(context.get_runtime_ptr(), stack as _) };
    Ok((runtime, budget))
}

impl Instance {
    fn new(engine: &Rc<Engine>) -> Result<Self> {
        let (runtime, budget) = new_runtime(engine)?;
        runtime.set_loader(Modules, Modules);
        runtime.set_host_promise_rejection_tracker(Some(Box::new(|ctx, promise, reason, handled| {
            State::of(&ctx).track_rejection(promise, reason, handled);
        })));
        let context = Context::full(&runtime)?;
        context.with(|ctx| State::install(&ctx, engine.clone(), budget.clone()));
        let (raw_runtime, link) = (context.get_runtime_ptr(), engine.link.clone());
        runtime.set_interrupt_handler(Some(Box::new(move || {
            // SAFETY: the runtime is alive while it calls its handler, and these only read and write a number.
            unsafe {
                let threshold = qjs::JS_GetGCThreshold(raw_runtime).min(budget.latest_collection() as _);
                qjs::JS_SetGCThreshold(raw_runtime, threshold);
            }
            // Calls that were made must not wait for a busy script.
            link.borrow_mut().flush().is_err() || budget.spent().is_some()
        })));
        Ok(Self(context))
    }

    /// A runtime with all done that can be done before its job is known.
    pub fn prepare(engine: &Rc<Engine>) -> io::Result<Self> {
        let instance = Self::new(engine).map_err(io::Error::other)?;
        let prelude =
            instance.0.with(|ctx| modules::require(&ctx, HOOKS).map(drop).catch(&ctx).map_err(|e| e.to_string()));
        prelude.map_err(io::Error::other)?;
        Ok(instance)
    }

    /// Loads what the job is likely to need. A module that fails here fails again where the job can say so.
    pub fn preload(&self, is_html: bool) {
        self.0.with(|ctx| {
            let engine = State::of(&ctx).engine.clone();
            for path in likely_modules(&engine.program, is_html) {
                let _ = modules::require(&ctx, path).catch(&ctx);
            }
            for (name, unit) in engine.script.units() {
                let _ = match unit.kind {
                    Kind::Json => Ok(()),
                    Kind::CommonJs => modules::factory(&ctx, name).map(drop),
                    _ => modules::declare(&ctx, name).map(drop),
                }
                .catch(&ctx);
            }
            ctx.run_gc();
        });
    }

    /// Evaluates the script's packages once for all later guests, as far as the first that would not do the same in
    /// each. A runtime that is then thrown away finds out which that is.
    pub fn preload_packages(&self) {
        let engine = self.0.with(|ctx| State::of(&ctx).engine.clone());
        let packages = &engine.script.packages;
        let Program::Script { files, .. } = &*engine.program else { return };
        // A package must see what the user's code has done to the globals before it.
        if packages.is_empty() || files.iter().any(|(name, source)| !is_packaged(name) && source.contains("global")) {
            return;
        }
        let alike = Self::prepare(&engine).map_or(0, |probe| probe.load_packages(packages, true));
        self.load_packages(&packages[..alike], false);
    }

    /// How many have loaded with no need of a job.
    fn load_packages(&self, packages: &[Target], is_probe: bool) -> usize {
        self.0.with(|ctx| {
            let state = State::of(&ctx);
            let (budget, heap) = (&state.budget, state.engine.limits.heap_bytes().as_usize());
            budget.set(budget.used().saturating_add(heap), Some(Instant::now() + PRELOAD_TIME));
            let load = |Target { kind, name }: &Target| -> Result<()> {
                let function: Function = modules::require(&ctx, "core/preload.js")?.get("preload")?;
                function
                    .call((ctx.json_parse(serde_json::json!({ "kind": kind, "name": name }).to_string())?, is_probe))
            };
            let loads = |package: &&Target| load(package).catch(&ctx).is_ok() && !state.has_needed_job.get();
            let count = packages.iter().take_while(loads).count();
            budget.set(usize::MAX, None);
            ctx.run_gc();
            count
        })
    }

    /// Runs the job to its end. An error is the pipe's.
    pub fn run(&self, start: Start) -> io::Result<Finished> {
        let ScriptEnd { result, failure, pages } = self.0.with(|ctx| {
            let hooks = modules::require(&ctx, HOOKS).map_err(io::Error::other)?;
            EventLoop { state: State::of(&ctx), ctx, hooks, timeout: start.timeout_ms.map(Duration::from_millis) }
                .run(start)
        })?;
        Ok(Finished { result, error: failure.map(Into::into), pages })
    }
}

struct EventLoop<'js> {
    ctx: Ctx<'js>,
    state: Rc<State<'js>>,
    hooks: Object<'js>,
    timeout: Option<Duration>,
}

impl<'js> EventLoop<'js> {
    fn run(&self, start: Start) -> io::Result<ScriptEnd> {
        let budget = &self.state.budget;
        let deadline = self.timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        // What was loaded beforehand is not the script's doing.
        let (loaded, heap) = (budget.used(), self.state.engine.limits.heap_bytes().as_usize());
        budget.set(loaded.saturating_add(heap), deadline);
        let first_collection = loaded + FIRST_COLLECTION_BYTES.min(heap / 2);
        // SAFETY: the runtime is alive, and the call only writes a number.
        unsafe { qjs::JS_SetGCThreshold(qjs::JS_GetRuntime(self.ctx.as_raw().as_ptr()), first_collection as _) };
        self.state.is_before_job.set(false);
        let mut event = self.begin(start);
        // Timers and frames take turns, so that neither can starve the other.
        let mut timers_turn = true;
        loop {
            let thrown = event.and_then(|()| self.run_jobs()).err().map(|error| self.thrown(error));
            if let Some(thrown) = thrown.clone().filter(|_| budget.spent().is_none()) {
                self.fail(thrown);
            }
            let ending = self.state.ending.take();
            if let Some(spent) = budget.spent() {
                let site = ending.and_then(|ending| ending.failure?.site);
                return Ok(ScriptEnd { failure: Some(self.report(spent, thrown, site)), ..ScriptEnd::default() });
            }
            if let Some(ending) = ending {
                return Ok(ending);
            }
            event = self.next_event(timers_turn)?;
            timers_turn = !timers_turn;
        }
    }

    fn hook<R: FromJs<'js>>(&self, name: &str, arguments: impl IntoArgs<'js>) -> Result<R> {
        self.hooks.get::<_, Function>(name)?.call(arguments)
    }

    fn parse(&self, json: Json) -> Result<Value<'js>> {
        self.ctx.json_parse(String::from(Box::<str>::from(json)))
    }

    fn begin(&self, Start { input, secrets, env, open_url, engine, .. }: Start) -> Result<()> {
        let service = match &*self.state.engine.program {
            Program::Service { definition, .. } => Some(self.parse(definition.clone())?),
            Program::Script { .. } => None,
        };
        self.hook("begin", (self.parse(input)?, secrets, env, service, open_url, engine.to_string()))
    }

    /// Runs promise jobs until there are none, even after the script has been told that it is idle.
    fn run_jobs(&self) -> Result<()> {
        let mut told = false;
        // A job can swallow the interrupt, so rquickjs's own loop might never return.
        while self.state.budget.spent().is_none() && self.state.ending.borrow().is_none() {
            // SAFETY: the context is alive and in use by this thread alone; its runtime has no other.
            let ran = unsafe {
                qjs::JS_ExecutePendingJob(qjs::JS_GetRuntime(self.ctx.as_raw().as_ptr()), &mut ptr::null_mut())
            };
            told = match ran {
                0 if told => break,
                0 => self.hook("idle", ()).map(|()| true)?,
                1.. => false,
                _ => return Err(Error::Exception),
            };
        }
        Ok(())
    }

    /// Waits for a frame, a timer or the deadline, and hands it to the script. The inner error is the script's.
    fn next_event(&self, timers_first: bool) -> io::Result<Result<()>> {
        let take_due = || self.state.timers.borrow_mut().take_due(Instant::now());
        if let Some(timer) = timers_first.then(take_due).flatten() {
            self.state.engine.link.borrow_mut().flush()?;
            return Ok(self.hook("fire", (timer,)));
        }
        let until = self.state.timers.borrow().next_due().into_iter().chain(self.state.budget.deadline()).min();
        let held = self.state.backlog.borrow_mut().pop_front();
        let frame =
            if held.is_some() { held } else { self.state.engine.link.borrow_mut().receive(usize::MAX, until)? };
        Ok(match frame {
            // What comes after the deadline must not hide what the script was waiting for.
            _ if self.state.budget.spent().is_some() => Ok(()),
            None => take_due().map_or(Ok(()), |timer| self.hook("fire", (timer,))),
            Some(SupervisorFrame::Reply { id, outcome: Ok(json) }) => match self.parse(json) {
                Ok(value) => self.hook("resolve", (id, value)),
                Err(error) if self.state.budget.spent().is_some() => Err(error),
                Err(_) => {
                    self.ctx.catch();
                    let limit = self.state.engine.limits.stack_bytes();
                    self.hook("reject", (id, &*Code::TOO_LARGE.0, limit.exceeded("the nesting of the reply")))
                }
            },
            Some(SupervisorFrame::Reply { id, outcome: Err(fault) }) => {
                self.hook("reject", (id, &*fault.code.0, fault.message, fault.reason.map(|reason| reason.as_str())))
            }
            Some(SupervisorFrame::Event(json)) => self.parse(json).and_then(|event| self.hook("dispatch", (event,))),
            Some(_) => return Err(io::Error::other("the supervisor sent a command during an execution")),
        })
    }

    fn thrown(&self, error: Error) -> Value<'js> {
        match error {
            Error::Exception => self.ctx.catch(),
            other => rquickjs::String::from_str(self.ctx.clone(), &other.to_string())
                .map_or_else(|_| self.ctx.catch(), Into::into),
        }
    }

    fn fail(&self, thrown: Value<'js>) {
        if self.hook::<()>("fail", (thrown,)).catch(&self.ctx).is_err() {
            let message = "the script threw an error that cannot be read".to_owned();
            let failure = Some(Failure { code: Code::SCRIPT_ERROR, message, site: None });
            self.state.ending.replace(Some(ScriptEnd { failure, ..ScriptEnd::default() }));
        }
    }

    fn report(&self, spent: Spent, thrown: Option<Value<'js>>, site: Option<String>) -> Failure {
        self.state.budget.extend_until(Instant::now() + REPORT_TIME);
        let ask = |hook, argument| self.hook::<Option<String>>(hook, (argument,)).catch(&self.ctx).ok().flatten();
        let site = site.or_else(|| ask("siteOf", Some(thrown?)));
        match spent {
            Spent::Memory => {
                let message = self.state.engine.limits.heap_bytes().exceeded("the script's memory");
                Failure { code: Code::MEMORY_LIMIT, message, site }
            }
            Spent::Time => {
                let waiting = if site.is_some() { None } else { ask("activity", None) };
                let activity = waiting.unwrap_or_else(|| "running".to_owned());
                let timeout = self.timeout.unwrap_or_default().as_secs_f64();
                let message = format!("the job passed its --timeout of {timeout:.1} s; the script was {activity}");
                Failure { code: Code::JOB_TIMEOUT, message, site }
            }
        }
    }
}
