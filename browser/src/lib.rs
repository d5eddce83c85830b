//! Chromium and Lightpanda: finding and launching them, the CDP transport, contexts, and the operations on a page.
//! It knows no guests and no actors.
//!
//! Internal to tabwarden: this crate has no stable API.

mod allow_list;
mod backend;
mod cdp_browser;
mod cdp_error;
mod context;
mod downloads;
mod framing;
mod health;
mod in_page;
mod launch;
mod lightpanda;
mod locate;
mod page;
mod processes;
mod storage;
mod transport;
mod user_agent;
mod wipe;
mod workspace;

pub use allow_list::{CDP_ALLOW_LIST, check_pixels};
pub use backend::{
    BodyStream, ContextBackend, Navigate, PageBackend, PageCommand, PageFetch, PageInfo, PageOutput, PageStatus,
};
pub use cdp_browser::CdpBrowser;
pub use context::{ContextHooks, ContextOptions, Opened};
pub use framing::{Incoming, NulDelimited, leading_id};
pub use health::{Doubt, kill_if_over};
pub use launch::{LaunchOptions, Process};
pub use lightpanda::{LightpandaOptions, locate_lightpanda};
pub use locate::{Executable, INSTALL_ADVICE, locate};
pub use page::{
    Arrival, Brought, DEFAULT_VIEWPORT, Destination, DocumentResponse, EvalTarget, Holder, Inspection, LoadEvent,
    PageResponse, SentRequest, Until, WriteWatcher, page_url, web_url,
};
pub use processes::renderers_are_sandboxed;
pub use storage::cookie_params;
pub use workspace::Workspace;

use self::{context::Context, page::Page};
