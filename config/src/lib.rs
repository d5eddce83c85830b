//! Settings, limits and the network policy, as pure data and functions. It opens no socket.
//!
//! Internal to tabwarden: this crate has no stable API.

mod limits;
mod policy;
mod settings;

pub use limits::{Limit, Limits};
pub use policy::{Denial, Endpoint, Permit, Policy, Range, Refusal, Rule, RuleError, Verdict};
pub use settings::{
    Auth, Blocked, CallerOption, DEFAULT_RETRIES, DEFAULT_TIMEOUT, EngineChoice, Grants, Header, Isolation, LimitValue,
    MonitorTable, Period, Proxy, Settings, SettingsError, SettingsFile, Share, Site, SitePattern, UrlGlob, Viewport,
};
