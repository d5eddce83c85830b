//! The syscall table. Decoding, the guest's bindings, `sys.help()`, the type declarations and the reference page
//! all come from its one declaration in `table`.

mod describe;
mod table;
mod types;
mod unused;

pub use describe::{Audience, Param, Spec};
pub use table::*;
pub use types::*;

/// The name under which scripts know this set of calls.
pub const ABI: &str = "pawwork-sys-v1";
