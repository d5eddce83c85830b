//! QuickJS. An `Engine` is a program, ready to compile. An `Instance` is a runtime: a template prepares one, and each
//! guest runs its one job in its own copy.

mod budget;
mod check;
mod generated;
mod instance;
mod modules;
mod native;
mod state;
mod timers;
mod wrappers;

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
    sync::Arc,
};

pub use budget::{Budget, Charge};
pub use instance::Instance;
pub use state::State;
use tabwarden_config::Limits;
use tabwarden_protocol::{
    Code, Program,
    wire::{CallId, ScriptError},
};

use crate::{link::Link, script::Script};

pub struct Engine {
    link: Rc<RefCell<Link>>,
    program: Arc<Program>,
    limits: Arc<Limits>,
    /// Empty for a step service.
    script: Script,
    last_call: Cell<CallId>,
}

impl Engine {
    /// Parses a program, and runs none of it.
    pub fn load(link: Rc<RefCell<Link>>, program: Arc<Program>, limits: Arc<Limits>) -> Result<Rc<Self>, ScriptError> {
        let with = |script| {
            let (link, program, limits) = (link.clone(), program.clone(), limits.clone());
            Rc::new(Self { link, program, limits, script, last_call: Cell::new(0) })
        };
        let Program::Script { entry, files, layout } = &*program else { return Ok(with(Script::default())) };
        if files.get(entry).is_none_or(|source| source.trim_start_matches('\u{feff}').trim().is_empty()) {
            let message = format!("{entry} is empty; a script is the body of an async function, as in `return 1`");
            return Err(ScriptError { code: Code::BAD_INPUT, message, location: None });
        }
        let plain = Script::plain(entry, files).map(with).filter(|engine| engine.check().is_ok());
        let is_api_name = |name: &str| generated::api_names().any(|known| known == name);
        Ok(plain.unwrap_or_else(|| with(Script::link(entry, files, layout, is_api_name))))
    }

    /// The innermost `file:line` of a stack trace that is the user's.
    fn locate(&self, stack: &str) -> Option<String> {
        self.script.locate(stack, modules::INTERNAL)
    }
}
