//! What a row of the table says of its call, besides its parameters. There is no default, so a row says it all.

use std::time::Duration;

use serde::Deserialize;
use tabwarden_config::Limits;

use super::{Command, Library, PageConfigure, TabId, Watch};
use crate::json::Json;

const SHORTEST_WAIT: Duration = Duration::from_secs(1);

#[derive(Clone, Debug)]
pub struct Traits {
    pub tab: Option<TabUse>,
    pub deadline: Deadline,
    pub effect: Effect,
    pub engines: Engines,
    /// Completes "waiting for …", where the call's name says too little.
    pub awaits: Option<String>,
    /// A parameter that another overrides, with the reason and the next step. The call is then refused.
    pub ignores: Option<(&'static str, &'static str)>,
}

#[derive(Clone, Copy, Debug)]
pub struct TabUse {
    /// `None` for the default tab.
    pub id: Option<TabId>,
    pub need: TabNeed,
}

/// What a call needs of its tab, if that is the default one and has had no page yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TabNeed {
    /// It sets the tab up for what is loaded later.
    Prepare,
    /// It loads a page of its own instead of `input.url`.
    Replace,
    AnyPage,
    /// A blank tab is of no use to it.
    WebPage,
}

impl TabNeed {
    pub(super) fn of(self, id: Option<TabId>) -> Option<TabUse> {
        Some(TabUse { id, need: self })
    }
}

/// Which limit is a call's time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Deadline {
    /// `call_ms`.
    Usual,
    /// `call_ms`, and running out of it is a transient failure.
    Request,
    /// `wait_ms`, and running out of it is a transient failure.
    Transfer,
    /// `cdp_ms`.
    DevTools,
    /// `navigation_ms`.
    Slow,
    /// `wait_ms`.
    Long,
    /// `navigation_ms`, which the operation keeps itself, so that its error can say what it was waiting for.
    OwnWait,
    /// As `OwnWait`, but a second at least and `wait_ms` at most.
    BoundedWait,
}

impl Deadline {
    pub fn timeout(self, asked: Option<Duration>, limits: &Limits) -> Duration {
        let or = |millis| asked.unwrap_or(Duration::from_millis(millis));
        match self {
            Self::Usual | Self::Request => or(limits.call_ms),
            Self::Transfer | Self::Long => or(limits.wait_ms),
            Self::DevTools => or(limits.cdp_ms),
            Self::Slow | Self::OwnWait => or(limits.navigation_ms),
            Self::BoundedWait => or(limits.navigation_ms).max(SHORTEST_WAIT).min(Duration::from_millis(limits.wait_ms)),
        }
    }

    pub fn is_kept_by_operation(self) -> bool {
        matches!(self, Self::OwnWait | Self::BoundedWait)
    }

    pub fn is_transient(self) -> bool {
        matches!(self, Self::Request | Self::Transfer)
    }
}

/// What a call does to its tab's page, or to a site.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    NoEffect,
    Reads,
    RunsCode,
    /// It clicks, or presses a key that types nothing.
    Acts,
    /// It types or fills.
    Enters,
    /// It sends a request that is not a GET or a HEAD.
    Writes,
}

impl Effect {
    /// Of an operation of the in-page libraries.
    pub(super) fn of_operation(op: &str) -> Self {
        match op {
            "fill" | "paste" | "setContent" | "type" => Self::Enters,
            "click" | "clickWithin" | "selectOption" | "setFiles" => Self::Acts,
            _ => Self::Reads,
        }
    }

    pub(super) fn of_commands(commands: &[Command]) -> Self {
        let effects = commands.iter().map(|Command { method, params }| Self::of_command(method, params.as_ref()));
        effects.max().unwrap_or(Self::NoEffect)
    }

    pub(super) fn of_command(method: &str, params: Option<&Json>) -> Self {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Input {
            r#type: String,
            text: String,
        }

        let input = || params.and_then(|params| serde_json::from_str::<Input>(params.get()).ok()).unwrap_or_default();
        match method.split_once('.').unwrap_or_default() {
            ("Input", _) if matches!(&*input().r#type, "mouseMoved" | "mouseWheel") => Self::Reads,
            ("Input", _) if !input().text.trim().is_empty() => Self::Enters,
            ("Input", _) | ("Page", "navigate") => Self::Acts,
            ("Runtime", "evaluate" | "callFunctionOn") => Self::RunsCode,
            ("DOM" | "Accessibility", _) | ("Page", "captureScreenshot" | "printToPDF") => Self::Reads,
            _ => Self::NoEffect,
        }
    }
}

/// Which engines can answer a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Engines {
    Any,
    /// Those that run a page's scripts.
    Scripting,
    /// Those that lay a page out and paint it.
    Rendering,
}

impl Engines {
    pub(super) fn of_operation(library: Library, op: &str) -> Self {
        match (library, op) {
            (Library::Dollar, "click" | "type") | (Library::Actions, "blur" | "fill" | "focus" | "selectOption") => {
                Self::Scripting
            }
            (Library::Capture | Library::Dollar | Library::Locator | Library::Suggest, _) => Self::Any,
            (Library::Actions | Library::DollarMotion, _) => Self::Rendering,
        }
    }

    pub(super) fn of_commands(commands: &[Command]) -> Self {
        let of_command = |command: &Command| match &*command.method {
            "Network.getResponseBody" => Self::Any,
            "Input.insertText" | "Input.dispatchKeyEvent" | "Runtime.callFunctionOn" => Self::Scripting,
            _ => Self::Rendering,
        };
        commands.iter().map(of_command).max().unwrap_or(Self::Any)
    }

    /// Lightpanda answers its dialogs itself, and reports no console messages or errors.
    pub(super) fn of_watches(kinds: &[Watch]) -> Self {
        let of_kind = |kind: &Watch| {
            if matches!(kind, Watch::Network | Watch::Routes) { Self::Scripting } else { Self::Rendering }
        };
        kinds.iter().map(of_kind).max().unwrap_or(Self::Any)
    }

    pub(super) fn of_configuration(change: &PageConfigure) -> Self {
        match change {
            _ if change.geolocation.is_some() || change.offline.is_some() || change.permissions.is_some() => {
                Self::Rendering
            }
            PageConfigure { init_script: Some(_), .. } => Self::Scripting,
            _ => Self::Any,
        }
    }
}
