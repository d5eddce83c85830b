//! The JavaScript that works on a page's DOM, in a browser or in the html engine. Each constant is one folder of `js/`.
//! A library is some of them joined in one scope, where they add their operations to `ops`.
//!
//! Internal to tabwarden: this crate has no stable API.

macro_rules! folder {
    ($name:literal) => {
        include_str!(concat!(env!("OUT_DIR"), "/", $name, ".js"))
    };
}

/// Locators and what they read, over any DOM.
pub const QUERY: &str = folder!("query");
/// Roles, accessible names and states. It comes before `QUERY`.
pub const ARIA: &str = folder!("aria");
/// The same names, each of which fails with `NEEDS_ARIA`.
pub const NO_ARIA: &str = folder!("no-aria");
/// What locators need of a DOM that can change. The html engine has its own.
pub const LIVE: &str = folder!("live");
/// The boxes of nodes, as a browser has laid them out.
pub const LAYOUT: &str = folder!("layout");
/// The same functions, for an engine with no layout.
pub const NO_LAYOUT: &str = folder!("no-layout");
pub const ACTIONS: &str = folder!("actions");
/// What a page has that is near to a locator which matches nothing.
pub const SUGGEST: &str = folder!("suggest");
pub const DOLLAR: &str = folder!("dollar");
pub const DOLLAR_MOTION: &str = folder!("dollar-motion");
pub const CAPTURE: &str = folder!("capture");
/// `settle`, which copies a value out of a page.
pub const SETTLE: &str = folder!("settle");
/// `libraries`, which keeps a document's libraries and their calls.
pub const RUNTIME: &str = folder!("runtime");
