//! The values that settings take. Each is written the same way in a flag, a variable and the settings file.

use std::{fmt, str::FromStr, time::Duration};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use url::Url;

use super::UrlGlob;
use crate::Limits;

/// Reads text, or a bare number as its digits.
struct Text<T>(std::marker::PhantomData<T>);

impl<T: FromStr<Err = String>> de::Visitor<'_> for Text<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text in quotes")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        text.parse().map_err(E::custom)
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }
}

macro_rules! serde_as_text {
    ($($name:ident),*) => {$(
        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_any(Text(std::marker::PhantomData))
            }
        }
    )*};
}

serde_as_text!(Period, Share, Viewport, Proxy, Auth, Header, Amount, LimitValue, UrlGlob);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Isolation {
    /// A new browser context for each attempt
    #[default]
    Fresh,
    /// Tabs are reused, and all but the HTTP cache is cleared between jobs
    Wiped,
    /// One context for the run, with cookies and tabs in common
    Shared,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum EngineChoice {
    /// A whole browser
    #[default]
    Chromium,
    /// Runs a page's scripts, with no layout; you install it
    Lightpanda,
    /// Reads a page as the server sent it, with no browser
    Html,
    /// The lightest that has been shown to agree with Chromium on such pages
    Auto,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Blocked {
    Images,
    Fonts,
    Media,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Viewport {
    pub width: u32,
    pub height: u32,
}

impl FromStr for Viewport {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let side = |digits: &str| digits.trim().parse().ok().filter(|pixels| (1..=16_384).contains(pixels));
        text.split_once(['x', 'X', '×', ','])
            .and_then(|(width, height)| Some(Self { width: side(width)?, height: side(height)? }))
            .ok_or_else(|| "expected WIDTHxHEIGHT, each from 1 to 16384, such as 1280x720".into())
    }
}

impl fmt::Display for Viewport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.width, self.height)
    }
}

/// A length of time, with its unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Period(pub Duration);

impl FromStr for Period {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // Anything longer is a slip, and adding it to the clock could overflow.
        const LONGEST: Duration = Duration::from_secs(20 * 366 * 24 * 3600);
        match humantime::parse_duration(text) {
            Ok(duration) if duration <= LONGEST => Ok(Self(duration)),
            Ok(_) => Err("expected at most 20 years".into()),
            Err(_) => Err("expected a time with its unit, such as 500ms, 30s or 2m".into()),
        }
    }
}

impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        humantime::format_duration(self.0).fmt(f)
    }
}

/// A part of a whole.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Share {
    pub percent: f64,
}

impl Share {
    pub fn admits(self, part: u64, whole: u64) -> bool {
        part as f64 * 100.0 <= self.percent * whole as f64 + 1e-9
    }
}

impl FromStr for Share {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let digits = text.trim().strip_suffix('%').or((text == "0").then_some(text));
        let percent = digits.and_then(|digits| digits.trim().parse().ok()).filter(|n| (0.0..=100.0).contains(n));
        percent.map(|percent| Self { percent }).ok_or_else(|| "expected a percentage, such as 5%".into())
    }
}

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}%", self.percent)
    }
}

/// An upstream proxy.
#[derive(Clone, PartialEq, Eq)]
pub struct Proxy(pub Url);

impl Proxy {
    pub fn has_credentials(&self) -> bool {
        !self.0.username().is_empty() || self.0.password().is_some()
    }
}

impl FromStr for Proxy {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = match text.trim().split_once("://") {
            // Names always go to a SOCKS5 proxy unresolved, which is all that the `h` asks for.
            Some(("socks5h", rest)) => format!("socks5://{rest}"),
            Some(_) => text.trim().to_owned(),
            None => format!("http://{}", text.trim()),
        };
        let is_proxy = |url: &Url| {
            let names_a_host_alone = url.has_host() && url.path().len() <= 1 && url.query().is_none();
            matches!(url.scheme(), "http" | "socks5") && names_a_host_alone && url.fragment().is_none()
        };
        Url::parse(&text).ok().filter(is_proxy).map(Self).ok_or_else(|| {
            "expected http://HOST:PORT or socks5://HOST:PORT, with any USER:PASSWORD@ before the host percent-encoded"
                .into()
        })
    }
}

impl fmt::Display for Proxy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Basic authentication. Only a site's table may leave the origin out, and then means each job's own.
#[derive(Clone, PartialEq, Eq)]
pub struct Auth {
    pub origin: Option<String>,
    pub user: String,
    pub password: String,
}

impl Auth {
    pub(super) const SHAPE: &str = "expected ORIGIN=USER:PASSWORD, such as https://example.com=ada:secret";
}

impl FromStr for Auth {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (origin, credentials) = if text.starts_with("http://") || text.starts_with("https://") {
            let (origin, credentials) = text.split_once('=').ok_or(Self::SHAPE)?;
            (Some(Url::parse(origin).map_err(|_| Self::SHAPE)?.origin().ascii_serialization()), credentials)
        } else {
            (None, text)
        };
        let (user, password) = credentials.split_once(':').ok_or(Self::SHAPE)?;
        Ok(Self { origin, user: user.to_owned(), password: password.to_owned() })
    }
}

impl fmt::Display for Auth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(origin) = &self.origin {
            write!(f, "{origin}=")?;
        }
        write!(f, "{}:{}", self.user, self.password)
    }
}

#[derive(Clone, PartialEq, Eq)]
pub struct Header {
    pub name: String,
    pub value: String,
}

impl FromStr for Header {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_token = |c: char| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c);
        let header = text
            .split_once([':', '='])
            .map(|(name, value)| Self { name: name.trim().to_owned(), value: value.trim().to_owned() })
            .filter(|Self { name, value }| {
                !name.is_empty() && name.chars().all(is_token) && !value.contains(char::is_control)
            })
            .ok_or("expected 'NAME: VALUE' on one line")?;
        // The browser would hold such a request for ever.
        const OF_THE_CONNECTION: [&str; 8] =
            ["connection", "content-length", "host", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade"];
        match header.name.to_ascii_lowercase() {
            name if name.starts_with("proxy-") => Err(format!("{name} is for a proxy; put its credentials in --proxy")),
            name if OF_THE_CONNECTION.contains(&&*name) => {
                Err(format!("{name} belongs to the connection; leave it out"))
            }
            _ => Ok(header),
        }
    }
}

impl fmt::Display for Header {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.name, self.value)
    }
}

/// A limit's value as it was written; its unit depends on the limit.
#[derive(Clone)]
pub(super) struct Amount(pub String);

impl FromStr for Amount {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Ok(Self(text.to_owned()))
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A new value for one of [`Limits::ALL`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LimitValue {
    pub name: &'static str,
    pub value: u64,
}

impl LimitValue {
    pub(super) fn new(name: &str, amount: &str) -> Result<Self, String> {
        let names = || Limits::ALL.iter().map(|(name, ..)| *name);
        let name = names().find(|known| *known == name.trim().replace('-', "_")).ok_or_else(|| {
            format!("there is no limit `{name}`; the limits are {}", names().collect::<Vec<_>>().join(", "))
        })?;
        let plain = amount.trim().replace('_', "").parse().ok();
        let (value, example) = if name.ends_with("_bytes") {
            (parse_size::parse_size(amount).ok(), "a size such as 256MiB")
        } else if name.ends_with("_ms") {
            (plain.or_else(|| Some(amount.parse::<Period>().ok()?.0.as_millis() as u64)), "a time such as 45s")
        } else {
            (plain, "a whole number")
        };
        // Far above any real need, and low enough that sums of limits cannot overflow.
        const HIGHEST: u64 = 1 << 44;
        let lowest = u64::from(name != "trace_bytes");
        let value = value.filter(|value| (lowest..=HIGHEST).contains(value));
        value
            .map(|value| Self { name, value })
            .ok_or_else(|| format!("{name} takes {example}, from {lowest} to {HIGHEST}"))
    }
}

impl FromStr for LimitValue {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Ok(rows) = text.trim().parse::<u64>() {
            return Err(format!(
                "to try {rows} rows, use --max-jobs {rows}; --limit takes NAME=N, as in heap_bytes=256MiB"
            ));
        }
        let (name, amount) = text.split_once('=').ok_or("expected NAME=N, such as heap_bytes=256MiB")?;
        Self::new(name, amount)
    }
}

impl fmt::Display for LimitValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.name, self.value)
    }
}
