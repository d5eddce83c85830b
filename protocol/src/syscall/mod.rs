//! The syscall table. Decoding, the guest's bindings, `sys.help()`, the type declarations and the reference page
//! all come from its one declaration in `table`.

mod describe;
mod table;
mod traits;
mod types;
mod unused;

use std::time::Duration;

use serde_json::value::RawValue;

use crate::Fault;
pub use describe::{Audience, Param, Spec};
pub use table::*;
pub use traits::{Deadline, Effect, Engines, TabNeed, TabUse, Traits};
pub use types::*;

/// The name under which scripts know this set of calls.
pub const ABI: &str = "pawwork-sys-v1";

/// A call whose parameters have been decoded, with what its row of the table says of it.
#[derive(Clone, Debug)]
pub struct Syscall {
    pub name: &'static str,
    /// What the script asked for, in place of the row's deadline.
    pub timeout: Option<Duration>,
    pub traits: Traits,
    pub call: Call,
}

#[derive(Clone, Debug)]
pub enum Call {
    Supervisor(SupervisorCall),
    Page(PageCall),
}

impl From<SupervisorCall> for Call {
    fn from(call: SupervisorCall) -> Self {
        Self::Supervisor(call)
    }
}

impl From<PageCall> for Call {
    fn from(call: PageCall) -> Self {
        Self::Page(call)
    }
}

impl Syscall {
    pub fn specs() -> impl Iterator<Item = &'static Spec> + Clone {
        SupervisorCall::SPECS.iter().chain(PageCall::SPECS)
    }

    pub fn decode(op: &str, params: &RawValue) -> Result<Self, Fault> {
        let unknown = || Fault::bad_input(format!("there is no call named sys.{op:.60}; see sys.help()"));
        let call =
            SupervisorCall::decode(op, params).or_else(|| PageCall::decode(op, params)).ok_or_else(unknown)??;
        match call.traits.ignores {
            Some((name, why)) => Err(Fault::bad_input(format!("sys.{op}: `{name}` would be ignored: {why}"))),
            None => Ok(call),
        }
    }
}
