//! `targetUrl` and its `{{name}}` placeholders.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use crate::{Fault, Input};

/// What `encodeURIComponent` escapes.
pub const URI_COMPONENT: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'!')
    .remove(b'~')
    .remove(b'*')
    .remove(b'\'')
    .remove(b'(')
    .remove(b')');

pub(super) fn check(template: &str) -> Result<(), String> {
    let start = template.trim_start().to_ascii_lowercase();
    if start.starts_with("http://") || start.starts_with("https://") || placeholder(&start).is_some() {
        return Ok(());
    }
    Err(format!("`targetUrl` is '{template:.80}'; it must begin with https://, http:// or a {{{{name}}}}"))
}

pub(super) fn fill(template: &str, input: &Input) -> Result<String, Fault> {
    let (mut url, mut rest) = (String::new(), template.trim());
    while let Some(first) = rest.chars().next() {
        let Some((name, after)) = placeholder(rest) else {
            url.push(first);
            rest = &rest[first.len_utf8()..];
            continue;
        };
        let value = input.get(name).filter(|value| !value.is_null()).map(text_of).ok_or_else(|| {
            let advice = format!("give it in a column of --input, or with --set {name}=VALUE");
            Fault::bad_input(format!("Missing URL template parameter: {name}; {advice}"))
        })?;
        // A value that begins the URL has its scheme, which encoding would break.
        if url.is_empty() {
            url = value;
        } else {
            url.extend(utf8_percent_encode(&value, URI_COMPONENT));
        }
        rest = after;
    }
    Ok(url)
}

/// The name in the placeholder with which `text` begins, and what follows it.
fn placeholder(text: &str) -> Option<(&str, &str)> {
    let inner = text.strip_prefix("{{")?.trim_start();
    let (name, after) = inner.split_at(inner.find(|c: char| !c.is_ascii_alphanumeric() && c != '_')?);
    Some((name, after.trim_start().strip_prefix("}}")?)).filter(|_| !name.is_empty())
}

/// As JavaScript writes it, but for objects, which are JSON.
fn text_of(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Number(number) if number.is_f64() => number.as_f64().unwrap_or_default().to_string(),
        Value::Array(items) => items.iter().map(text_of).collect::<Vec<_>>().join(","),
        other => other.to_string(),
    }
}
