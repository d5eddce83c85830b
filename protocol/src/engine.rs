//! What loads a job's pages, and how an engine says that it cannot do something.

use std::fmt;

use serde::{Deserialize, Serialize};
use tabwarden_config::EngineChoice;

use crate::{Code, Fault, Reason, syscall::Engines};

/// The lightest comes first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PageEngine {
    Html,
    Lightpanda,
    #[default]
    Chromium,
}

impl PageEngine {
    /// Under `auto`, it is the engine of whatever no proof covers.
    pub fn of(choice: Option<EngineChoice>) -> Self {
        match choice.unwrap_or_default() {
            EngineChoice::Html => Self::Html,
            EngineChoice::Lightpanda => Self::Lightpanda,
            EngineChoice::Chromium | EngineChoice::Auto => Self::Chromium,
        }
    }

    pub fn heavier(self) -> Self {
        if self == Self::Html { Self::Lightpanda } else { Self::Chromium }
    }

    pub fn is_among(self, engines: Engines) -> bool {
        match engines {
            Engines::Any => true,
            Engines::Scripting => self >= Self::Lightpanda,
            Engines::Rendering => self == Self::Chromium,
        }
    }

    /// Lightpanda will not pass for another browser.
    pub fn refuses_user_agent(self, name: Option<&str>) -> bool {
        self == Self::Lightpanda && name.is_some_and(|name| name.to_ascii_lowercase().contains("mozilla"))
    }

    /// `what` completes "cannot do …".
    pub fn refusal(self, what: &str) -> Fault {
        Fault::new(Code::NEEDS_BROWSER, format!("the {self} engine cannot do {what:.300}{ADVICE}"))
    }
}

const ADVICE: &str = "; use --engine auto or chromium";

impl Fault {
    /// Ends a trial before it acts, since its job may run again.
    pub fn trial_would_act(what: &str) -> Self {
        Self::new(Code::NEEDS_BROWSER, format!("the script acts on the page or the site ({what:.300})"))
            .with_reason(Reason::Action)
    }

    /// The message, for one who has already chosen `auto`.
    pub fn without_engine_advice(&self) -> &str {
        let message = self.without_location();
        message.strip_suffix(ADVICE).unwrap_or(message)
    }
}

impl fmt::Display for PageEngine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Html => "html",
            Self::Lightpanda => "lightpanda",
            Self::Chromium => "chromium",
        })
    }
}
