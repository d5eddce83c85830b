//! The Markdown page that tells a caller how to use a service.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Map, Value, json};
use tabwarden_jobs::SavedService;

const IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// One line of Markdown that shows `text` as it is.
fn plain(text: &str) -> String {
    let escaped = |c: char| if r"\`*[]<>|#".contains(c) { format!("\\{c}") } else { c.into() };
    text.split_whitespace().collect::<Vec<_>>().join(" ").chars().map(escaped).collect()
}

/// The schema's properties or, without any, the fields that the script and the URL name.
fn input_fields(definition: &Value) -> Map<String, Value> {
    if let Some(properties) = definition["inputSchema"]["properties"].as_object() {
        return properties.clone();
    }
    let names_after = |key: &str, mark: &'static str| {
        let pieces = definition[key].as_str().unwrap_or_default().split(mark).skip(1);
        pieces.filter_map(|piece| piece.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next())
    };
    let named = names_after("targetUrl", "{{").chain(names_after("script", "input.")).filter(|name| !name.is_empty());
    let mut fields: Map<_, _> = named.map(|name| (name.to_owned(), json!({}))).collect();
    if definition["script"].is_string() {
        let usual = definition["targetUrl"].as_str().map(|url| format!(", if not {url}")).unwrap_or_default();
        fields.insert("url".into(), json!({ "type": "string", "description": format!("The page to open{usual}") }));
    }
    fields
}

fn table(fields: &Map<String, Value>, schema: &Value, otherwise: &str) -> String {
    let row = |(name, field): (&String, &Value)| {
        let is_required = schema["required"].as_array().is_some_and(|names| names.iter().any(|known| known == name));
        let [kind, about] = ["type", "description"].map(|key| plain(field[key].as_str().unwrap_or_default()));
        format!("\n| {} | {kind} | {} | {about} |", plain(name), if is_required { "yes" } else { "" })
    };
    match fields.is_empty() {
        true => otherwise.to_owned(),
        false => format!(
            "| Field | Type | Required | Meaning |\n|---|---|---|---|{}",
            fields.iter().map(row).collect::<String>()
        ),
    }
}

/// `api` is the address of `/api/v1`.
pub fn manual(service: &SavedService, api: &str) -> String {
    let definition = &service.definition;
    let (inputs, outputs) = (input_fields(definition), &definition["outputSchema"]);
    let example = |(name, field): (&String, &Value)| match field["type"].as_str() {
        Some("number" | "integer") => (name.clone(), json!(1)),
        Some("boolean") => (name.clone(), json!(true)),
        Some("array") => (name.clone(), json!([])),
        Some("object") => (name.clone(), json!({})),
        _ if name == "url" => (name.clone(), json!(definition["targetUrl"].as_str().unwrap_or("https://example.com/"))),
        _ => (name.clone(), json!("text")),
    };
    let sample = definition["sampleInput"].as_object().cloned().unwrap_or_else(|| inputs.iter().map(example).collect());
    let about = definition["userDescription"].as_str().filter(|text| !text.trim().is_empty());
    let value = |name: &str| match name {
        "title" => plain(definition["displayName"].as_str().unwrap_or(&service.name)),
        "description" => plain(about.unwrap_or("A service of tabwarden.")),
        "input" => table(&inputs, &definition["inputSchema"], "It takes no fields."),
        "output" => table(
            &outputs["properties"].as_object().cloned().unwrap_or_default(),
            outputs,
            "What its script returns, as JSON.",
        ),
        "execute" => format!("{api}/services/{}/execute", utf8_percent_encode(&service.name, IN_PATH)),
        // An escape that JSON reads back keeps the shell's quotes and the code block whole.
        "body" => json!({ "input": sample }).to_string().replace('\'', r"\u0027").replace('`', r"\u0060"),
        "api" => api.to_owned(),
        _ => service.version.to_string(),
    };
    let fill = |piece: &str| piece.split_once("}}").map_or(piece.to_owned(), |(name, rest)| value(name) + rest);
    include_str!("manual.md").split("{{").map(fill).collect()
}
