//! The types of syscall parameters. They are checked once, on the way in.

use std::{collections::BTreeMap, fmt, time::Duration};

use serde::{Deserialize, Deserializer, Serialize, de::Error};

use super::describe::Described;
use crate::{ContextFeatures, Cookie, Viewport, json::Json};

/// Frames are numbered within their tab, and the main frame is 0.
pub type FrameId = u32;

/// Chromium's `backendNodeId`.
pub type NodeId = i64;

pub type Headers = BTreeMap<String, String>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
pub struct TabId(pub u32);

impl fmt::Display for TabId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Cells of an input file are text, so a number may arrive as a string.
fn number<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    let value = serde_json::Value::deserialize(deserializer)?;
    let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
    number.filter(|number| *number >= 0.0).ok_or_else(|| D::Error::custom("expected a number that is not negative"))
}

impl<'de> Deserialize<'de> for TabId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // No tab has id 0, so a fraction finds none.
        number(deserializer).map(|id| Self(if id.fract() == 0.0 { id as u32 } else { 0 }))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Millis(pub Duration);

impl<'de> Deserialize<'de> for Millis {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // The page's timers hold no more, and the sum with any instant cannot overflow.
        number(deserializer).map(|millis| Self(Duration::from_millis(millis.min(i32::MAX.into()) as u64)))
    }
}

/// Enums that scripts spell in any letter case.
macro_rules! choices {
    ($($(#[doc = $doc:literal])* $name:ident { $($variant:ident = $first:literal $(| $other:literal)*,)* })*) => {$(
        $(#[doc = $doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum $name {
            $($variant,)*
        }

        impl $name {
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $first,)*
                }
            }
        }

        impl Described for $name {
            const KIND: &str = concat!($(" | '", $first, "'", $(" | '", $other, "'",)*)*).split_at(3).1;
        }

        impl Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self.as_str())
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let text = String::deserialize(deserializer)?;
                $(if [$first $(, $other)*].iter().any(|name| name.eq_ignore_ascii_case(&text)) {
                    return Ok(Self::$variant);
                })*
                Err(D::Error::custom(format!("'{text:.60}' is not one of {}", Self::KIND)))
            }
        }
    )*};
}

choices! {
    World { Main = "MAIN", User = "USER_SCRIPT" | "USER" | "ISOLATED", }
    FetchAs { Extension = "extension", Session = "session", Page = "page", }
    HttpMethod {
        Get = "GET", Head = "HEAD", Post = "POST", Put = "PUT", Patch = "PATCH", Delete = "DELETE", Options = "OPTIONS",
    }
    CdpAction { Send = "send", Attach = "attach", Detach = "detach", Events = "events", Targets = "targets", }
    ImageFormat { Png = "png", Jpeg = "jpeg" | "jpg", }
    UploadMethod { Auto = "auto", Input = "input", Drop = "drop", Cdp = "cdp", }
    /// In the order in which a document reaches them.
    LoadState { Commit = "commit", DomContentLoaded = "domcontentloaded", Load = "load", NetworkIdle = "networkidle", }
    /// The events that cost something, or change what the page does, and so are sent only when asked for.
    Watch {
        Network = "network", Console = "console", Dialogs = "dialogs", Routes = "routes",
        Sockets = "sockets", DevTools = "devtools",
    }
    /// Those that give a page nothing of the machine, as a camera or the clipboard would. The names are CDP's.
    Permission {
        Geolocation = "geolocation", Notifications = "notifications", BackgroundSync = "backgroundSync",
        Sensors = "sensors", PaymentHandler = "paymentHandler", StorageAccess = "storageAccess",
        LocalNetwork = "localNetworkAccess", WakeLock = "wakeLockScreen",
    }
    /// A set of operations that runs in the page.
    Library { Dollar = "dollar", DollarMotion = "dollarMotion", Capture = "capture", Locator = "locator", Actions = "actions",
        Suggest = "suggest", }
    /// Which of a page's links a crawl follows.
    LinkStrategy { None = "none", SameOrigin = "same-origin", SameHostname = "same-hostname", SameDomain = "same-domain", All = "all", }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct FetchInit {
    pub method: Option<HttpMethod>,
    /// Values that are not strings are sent as their JSON.
    pub headers: Option<serde_json::Map<String, serde_json::Value>>,
    /// A string is sent as it is, and any other value as its JSON, with that content type.
    pub body: Option<Json>,
    /// A body of any bytes, in place of `body`. The page's own `fetch` does not take one.
    pub base64: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub struct Clip {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
}

/// With no coordinates, the position is unavailable.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
pub struct Geolocation {
    pub latitude: Option<f64>,
    pub longitude: Option<f64>,
    pub accuracy: Option<f64>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Grant {
    /// With none, it is for every origin.
    pub origin: Option<String>,
    pub permissions: Vec<Permission>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Command {
    pub method: String,
    pub params: Option<Json>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum RouteAnswer {
    /// `reason` is one of CDP's `Network.ErrorReason`.
    Abort {
        reason: String,
    },
    Fulfill {
        status: u16,
        headers: Headers,
        base64: String,
    },
    /// What is left out stays as it was. The request still passes the guard.
    Continue {
        url: Option<String>,
        method: Option<String>,
        headers: Option<Headers>,
        base64: Option<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FrameState {
    pub frame_id: FrameId,
    pub parent_frame_id: Option<FrameId>,
    pub name: String,
    pub url: String,
    pub document_id: String,
    pub load_state: LoadState,
}

impl fmt::Debug for Cookie {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cookie").field("name", &self.name).finish_non_exhaustive()
    }
}

macro_rules! described {
    ($($kind:ty => $name:literal,)*) => {
        $(impl Described for $kind {
            const KIND: &str = $name;
        })*
    };
}

described! {
    String => "string",
    bool => "boolean",
    u32 => "number",
    i32 => "number",
    TabId => "number",
    Millis => "number",
    Json => "any",
    Headers => "Record<string, string>",
    FetchInit => "{ method?: string, headers?: Record<string, unknown>, body?: unknown, base64?: string }",
    Clip => "{ x: number, y: number, width: number, height: number }",
    Viewport => "`${number}x${number}`",
    RouteAnswer => "RouteAnswer",
    ContextFeatures => "object",
    Geolocation => "{ latitude?: number, longitude?: number, accuracy?: number }",
    Vec<Grant> => "{ origin?: string, permissions: string[] }[]",
    Vec<NodeId> => "number[]",
    Vec<Watch> => "string[]",
    Vec<String> => "string[]",
    Vec<Command> => "{ method: string, params?: object }[]",
    Vec<Cookie> => "Cookie[]",
}
