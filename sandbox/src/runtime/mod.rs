//! QuickJS. An `Engine` is a program with its bytecode. An `Instance` is a runtime: a template prepares one, and each
//! guest runs its one job in its own copy.

mod budget;
mod generated;
mod instance;
mod modules;
mod native;
mod state;
mod timers;

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    rc::Rc,
    sync::Arc,
};

pub use budget::{Budget, Charge};
pub use instance::Instance;
pub use state::State;
use tabwarden_config::Limits;
use tabwarden_protocol::{
    Program,
    wire::{CallId, MissingImport, ScriptError},
};

use crate::{link::Link, script::Script};

pub struct Engine {
    link: Rc<RefCell<Link>>,
    program: Arc<Program>,
    limits: Arc<Limits>,
    /// Empty for a step service.
    script: Script,
    /// Of the user's files, by name.
    bytecode: RefCell<HashMap<String, Rc<[u8]>>>,
    last_call: Cell<CallId>,
}

impl Engine {
    /// Compiles a program, as far as its files allow, and runs none of it.
    pub fn load(link: Rc<RefCell<Link>>, program: Arc<Program>, limits: Arc<Limits>) -> Result<Rc<Self>, ScriptError> {
        let with = |script| {
            let (link, program, limits) = (link.clone(), program.clone(), limits.clone());
            Rc::new(Self { link, program, limits, script, bytecode: RefCell::default(), last_call: Cell::new(0) })
        };
        let Program::Script { entry, files } = &*program else { return Ok(with(Script::default())) };
        if let Some(engine) = Script::plain(entry, files).map(with)
            && Instance::compile(&engine).is_ok()
        {
            return Ok(engine);
        }
        let engine = with(Script::parse(entry, files, modules::check_built_in)?);
        if engine.script.missing.iter().all(|import| import.optional) {
            Instance::compile(&engine)?;
        }
        Ok(engine)
    }

    pub fn missing_imports(&self) -> Vec<MissingImport> {
        self.script.missing.clone()
    }

    /// The innermost `file:line` of a stack trace that is the user's.
    fn locate(&self, stack: &str) -> Option<String> {
        self.script.locate(stack, modules::INTERNAL)
    }
}
