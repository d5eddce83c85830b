//! The guest process: QuickJS, the jail around it, and the JavaScript façades inside it. It speaks
//! `protocol::wire` on its standard input and output, and knows nothing of CDP or actors.
//!
//! Internal to tabwarden: this crate has no stable API.

mod guest;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod heap;
mod jail;
mod link;
mod load;
mod node;
mod process;
mod runtime;
mod script;
mod template;
#[cfg(test)]
mod tests;
mod web;

#[cfg(target_os = "linux")]
pub use jail::program::{JAIL_ARGUMENT, ProgramJail, SocketRequests, jail_main};
pub use jail::{Protection, protections};
pub use load::{PROJECT_FENCE, check_program, load_script, load_unchecked, project_of};
pub use process::{GUEST_ARGUMENT, guest_command, guest_main};
pub use template::send_descriptor;
