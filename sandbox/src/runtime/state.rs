//! What the native functions of one execution share.

use std::{
    cell::{Cell, RefCell},
    collections::{HashMap, VecDeque},
    rc::Rc,
};

use rquickjs::{Ctx, Exception, Function, JsLifetime, Module, Value};
use tabwarden_protocol::{
    Code,
    json::Json,
    wire::{ScriptError, SupervisorFrame},
};

use super::{Budget, Engine, timers::Timers};

/// With every character escaped, this still fits the room that a frame has beside its result.
const MESSAGE_CHARS: usize = 8000;

/// The runtime owns it, and drops it first when it is freed.
pub struct State<'js> {
    pub budget: Rc<Budget>,
    pub(super) engine: Rc<Engine>,
    pub(super) timers: RefCell<Timers>,
    /// `None` once the limit has been reached and said so.
    pub(super) console_bytes_left: Cell<Option<usize>>,
    pub(super) ending: RefCell<Option<ScriptEnd>>,
    pub(super) modules: RefCell<HashMap<String, Module<'js>>>,
    pub(super) factories: RefCell<HashMap<String, Function<'js>>>,
    /// What came while the script was blocked on a call.
    pub(super) backlog: RefCell<VecDeque<SupervisorFrame>>,
    /// No job has begun, so nothing that belongs to one can be had.
    pub(super) is_before_job: Cell<bool>,
    /// Some code has asked for such a thing.
    pub(super) has_needed_job: Cell<bool>,
    /// Rejected promises that have no handler so far, each with its place in order and its reason.
    unhandled: RefCell<HashMap<Value<'js>, (u64, Value<'js>)>>,
    rejections: Cell<u64>,
}

struct StateHandle<'js>(Rc<State<'js>>);

// SAFETY: `Changed` is the same type but for the lifetime of the JavaScript values in it, as the trait asks.
unsafe impl<'js> JsLifetime<'js> for StateHandle<'js> {
    type Changed<'to> = StateHandle<'to>;
}

impl<'js> State<'js> {
    pub(super) fn install(ctx: &Ctx<'js>, engine: Rc<Engine>, budget: Rc<Budget>) {
        let state = Self {
            budget,
            console_bytes_left: Cell::new(Some(engine.limits.console_bytes().as_usize())),
            engine,
            timers: RefCell::default(),
            ending: RefCell::default(),
            modules: RefCell::default(),
            factories: RefCell::default(),
            backlog: RefCell::default(),
            is_before_job: Cell::new(true),
            has_needed_job: Cell::new(false),
            unhandled: RefCell::default(),
            rejections: Cell::new(0),
        };
        assert!(ctx.store_userdata(StateHandle(Rc::new(state))).is_ok(), "a new runtime's data is not borrowed");
    }

    pub fn of(ctx: &Ctx<'js>) -> Rc<Self> {
        ctx.userdata::<StateHandle>().expect("installed with the context").0.clone()
    }

    pub(super) fn track_rejection(&self, promise: Value<'js>, reason: Value<'js>, handled: bool) {
        if handled {
            self.unhandled.borrow_mut().remove(&promise);
        } else {
            self.rejections.update(|count| count + 1);
            self.unhandled.borrow_mut().insert(promise, (self.rejections.get(), reason));
        }
    }

    pub(super) fn forget_rejections(&self, reason: &Value<'js>) {
        self.unhandled.borrow_mut().retain(|_, (_, own)| own != reason);
    }

    /// Fails in a template, where a package may be loading: all guests would share what it got.
    pub fn need_job(ctx: &Ctx<'js>) -> rquickjs::Result<Rc<Self>> {
        let state = Self::of(ctx);
        if state.is_before_job.get() {
            state.has_needed_job.set(true);
            return Err(Exception::throw_message(ctx, "no job has begun"));
        }
        Ok(state)
    }

    pub(super) fn first_unhandled(&self) -> Option<Value<'js>> {
        self.unhandled.borrow().values().min_by_key(|(order, _)| *order).map(|(_, reason)| reason.clone())
    }
}

/// How the script says that it ended.
#[derive(Default)]
pub struct ScriptEnd {
    pub result: Option<Json>,
    pub failure: Option<Failure>,
    pub pages: Option<Json>,
}

pub struct Failure {
    pub code: Code,
    pub message: String,
    /// The user's `file:line`.
    pub site: Option<String>,
}

impl From<Failure> for ScriptError {
    fn from(Failure { code, message, site }: Failure) -> Self {
        let cut = if message.chars().nth(MESSAGE_CHARS).is_some() { "…" } else { "" };
        let location = site.map(|site| format!("{site:.300}"));
        let site = location.as_ref().filter(|site| !message.contains(*site)).map(|site| format!(" ({site})"));
        Self { code, message: format!("{message:.MESSAGE_CHARS$}{cut}{}", site.unwrap_or_default()), location }
    }
}
