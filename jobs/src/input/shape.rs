//! Making a job's input from a row: `--set`, the `--url` template and bare domains.

use std::borrow::Cow;

use percent_encoding::utf8_percent_encode;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tabwarden_protocol::{Input, URI_COMPONENT};
use url::{Host, Url};

use super::tidy;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RowShape {
    /// Every row's `url`, which may hold `{{column}}`.
    pub url: Option<String>,
    pub set: Input,
    /// A row's own `url` wins.
    pub is_url_default: bool,
}

impl RowShape {
    /// Completes a row of the input file, or says why it cannot be a job.
    pub(crate) fn seed(&self, input: &mut Input) -> Result<(), String> {
        input.extend(self.set.clone());
        if let Some(template) = self.url.as_ref().filter(|_| !self.is_url_default || !input.contains_key("url")) {
            input.insert("url".into(), fill(template, input)?.into());
        }
        if let Some(Value::String(url)) = input.get_mut("url") {
            *url = with_scheme(url).into_owned();
        }
        Ok(())
    }

    /// Completes what a script enqueued, whose own values win.
    pub(crate) fn enqueued(&self, input: &mut Input) -> Result<(), String> {
        for (name, value) in &self.set {
            input.entry(name).or_insert_with(|| value.clone());
        }
        if let Some(template) = self.url.as_ref().filter(|_| !input.contains_key("url")) {
            input.insert("url".into(), with_scheme(&fill(template, input)?).into());
        }
        Ok(())
    }

    /// The column whose value is the whole of `url`.
    pub(crate) fn url_column(&self) -> Option<String> {
        let name = self.url.as_deref()?.trim().strip_prefix("{{")?.strip_suffix("}}")?;
        (!name.contains("}}")).then(|| name.trim().to_owned())
    }

    /// The origin of `url`, where no column has a say in it.
    pub fn typed_origin(&self) -> Option<Url> {
        let template = self.url.as_deref()?;
        let typed = with_scheme(template.split("{{").next()?);
        let host_is_whole = !template.contains("{{") || typed.split_once("://")?.1.contains(['/', '?', '#']);
        Url::parse(&typed).ok().filter(|url| host_is_whole && matches!(url.scheme(), "http" | "https"))
    }
}

fn fill(template: &str, input: &Input) -> Result<String, String> {
    let (mut url, mut rest) = (String::new(), template.trim());
    while let Some((before, after)) = rest.split_once("{{")
        && let Some((name, after)) = after.split_once("}}")
    {
        url.push_str(before);
        rest = after;
        let name = name.trim();
        let alike = || input.iter().find(|(column, _)| column.eq_ignore_ascii_case(name)).map(|(_, value)| value);
        let text = input.get(name).or_else(alike).filter(|value| !value.is_null()).map(text_of);
        let in_query = url.contains(['?', '#']);
        // In a path, nothing or a dot would lead to some other page, which would be scraped in this row's name.
        match text.as_deref().map(tidy) {
            Some("." | "..") if !in_query => return Err(format!("the value of {name} would change the URL's path")),
            Some(text) if url.is_empty() && !text.is_empty() => url.push_str(text),
            Some(text) if in_query || !text.is_empty() => url.extend(utf8_percent_encode(text, URI_COMPONENT)),
            _ => return Err(format!("Missing URL template parameter: {name}")),
        }
    }
    Ok(url + rest)
}

fn text_of(value: &Value) -> Cow<'_, str> {
    match value {
        Value::String(text) => text.into(),
        Value::Array(items) => items.iter().map(text_of).collect::<Vec<_>>().join(",").into(),
        other => other.to_string().into(),
    }
}

pub(super) fn has_scheme(text: &str) -> bool {
    text.split_once("://")
        .is_some_and(|(scheme, _)| ["http", "https"].iter().any(|web| scheme.eq_ignore_ascii_case(web)))
}

pub(super) fn is_address(text: &str) -> bool {
    has_scheme(text) || implied_scheme(text).is_some()
}

/// The scheme that a browser's address bar would give `text`, if it is a bare domain or a host with a port.
fn implied_scheme(text: &str) -> Option<&'static str> {
    let authority = text.split(['/', '?', '#']).next()?;
    let host = match authority.rsplit_once(':') {
        Some((host, port)) if port.parse::<u16>().is_ok() => host,
        _ => authority,
    };
    match Host::parse(host).ok()? {
        Host::Domain(name) if name == "localhost" => Some("http"),
        Host::Domain(name) => {
            let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte));
            let (_, last) = name.trim_end_matches('.').rsplit_once('.').filter(|(first, _)| !first.is_empty())?;
            let ends_well = last.starts_with("xn--") || last.len() > 1 && last.bytes().all(|b| b.is_ascii_alphabetic());
            (is_plain && ends_well).then_some("https")
        }
        // The URL parser also takes `42` and `1.5` for addresses.
        Host::Ipv4(address) => (address.to_string() == host).then_some("http"),
        Host::Ipv6(_) => Some("http"),
    }
}

/// An address as it was typed, made a URL if it is a bare domain.
pub fn with_scheme(typed: &str) -> Cow<'_, str> {
    let typed = tidy(typed);
    let implied = if has_scheme(typed) { None } else { implied_scheme(typed) };
    implied.map_or(typed.into(), |scheme| format!("{scheme}://{typed}").into())
}
