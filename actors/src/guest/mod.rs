//! One execution of a script: its Guest actor, its guest process, and the handlers of its calls.

mod actor;
mod attempt;
mod contexts;
mod credentials;
mod default_tab;
mod dispatch;
mod download;
mod enqueue;
mod execution;
mod fetch;
mod file_calls;
mod files;
mod frames;
mod http;
mod leases;
mod navigation;
mod outbox;
mod process;
mod tabs;
mod template;
mod transfer;

pub use self::{
    actor::{DescribeGuest, Guest},
    attempt::{Assignment, run},
    process::GuestProcess,
};
pub use template::Template;
