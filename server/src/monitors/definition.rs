//! What a monitor runs, when, and whom it tells.

use std::{collections::BTreeMap, num::NonZeroU32, path::Path};

use serde::Deserialize;
use serde_json::{Map, Value};
use tabwarden_config::{Period, Share};
use tabwarden_jobs::{DiffOptions, now_ms};
use url::Url;
use utoipa::ToSchema;

use super::schedule::Schedule;
use crate::{
    notice_address,
    options::Options,
    refusal::{Refusal, Result},
};

const KINDS: [&str; 4] = ["script", "service", "specs", "check"];
const SCHEDULE: [&str; 3] = ["every", "cron", "timezone"];
/// A change to any other field makes the rows incomparable with the earlier ones.
const OF_NO_CONCERN_TO_ROWS: [&str; 10] =
    ["every", "cron", "timezone", "notify", "keep", "paused", "maxFailed", "allowEmpty", "inputs", "watch"];
const MOST_RECEIVERS: usize = 10;
const USUAL_KEEP: u32 = 100;

/// The settings file may name a path in place of the thing itself.
#[derive(Deserialize)]
#[serde(untagged, expecting = "it has the wrong shape; docs/monitors.md shows each field")]
pub enum OrPath<T> {
    Path(String),
    Given(T),
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, expecting = "an object")]
#[schema(as = MonitorDefinition, example = json!({ "name": "prices", "every": "1h", "script": "return 1" }))]
pub struct Definition {
    pub name: String,
    /// JavaScript or TypeScript source. Give this, `service`, `specs` or `check`.
    pub script: Option<String>,
    /// The files that the script imports, by their paths.
    #[serde(default)]
    pub files: BTreeMap<String, String>,
    /// A service's name. Each turn runs its latest version.
    pub service: Option<String>,
    /// Playwright's spec files, and perhaps its config, by their paths.
    #[schema(value_type = Option<BTreeMap<String, String>>)]
    pub specs: Option<OrPath<BTreeMap<String, String>>>,
    /// The address of a site to check for broken links and errors.
    pub check: Option<String>,
    /// Each job's `url`, which may hold `{{column}}`. For specs, the base URL.
    pub url: Option<String>,
    /// An object for each job. For specs, the sites.
    #[schema(value_type = Option<Vec<Object>>)]
    pub inputs: Option<OrPath<Vec<Value>>>,
    /// In place of `inputs`. It is read anew in each turn.
    #[schema(value_type = Option<String>)]
    pub sitemap: Option<Url>,
    #[serde(default)]
    pub options: Options,
    /// Such as `15m`. Give this or `cron`.
    #[schema(value_type = Option<String>)]
    every: Option<Period>,
    /// Such as `30 7 * * 1-5`.
    cron: Option<String>,
    /// That of `cron`: UTC by default.
    timezone: Option<String>,
    /// The columns that tell one row from another. With this or `watch`, rows are compared.
    #[serde(default)]
    key: Vec<String>,
    /// The columns whose changes count: by default, all of the result's.
    #[serde(default)]
    pub watch: Vec<String>,
    /// Believe a job that gave rows and now gives none.
    #[serde(default)]
    allow_empty: bool,
    /// The share of each host's jobs that may fail in a good turn, such as `5%`.
    #[schema(value_type = Option<String>)]
    pub max_failed: Option<Share>,
    /// The addresses that get its notices.
    #[serde(default)]
    notify: Vec<String>,
    /// How many turns to keep, with their runs: 100 by default.
    #[schema(value_type = Option<u32>)]
    keep: Option<NonZeroU32>,
    #[serde(default)]
    pub paused: bool,
}

impl Definition {
    pub fn read(fields: &Value) -> Result<Self> {
        let mut fields = fields.clone();
        for (name, value) in fields.as_object_mut().into_iter().flatten() {
            match (&**name, value.as_str()) {
                ("key" | "watch", Some(names)) => *value = names.split(',').map(str::trim).collect(),
                ("notify", Some(address)) => *value = Value::from([address]),
                _ => {}
            }
        }
        serde_path_to_error::deserialize(fields).map_err(|error| Refusal::bad(format!("{:.1000}", error.to_string())))
    }

    /// Refuses fields that do not go together. `folder` is that of the settings file which has it.
    pub fn check(&self, folder: Option<&Path>) -> Result<()> {
        let is_plain = |c: char| c.is_alphanumeric() || "-_.".contains(c);
        if !self.name.chars().all(is_plain) || !(1..=100).contains(&self.name.len()) || self.name.starts_with('.') {
            return Err(Refusal::bad("a monitor's `name` has 1 to 100 letters, digits and - _ . with no spaces"));
        }
        let kinds = [self.script.is_some(), self.service.is_some(), self.specs.is_some(), self.check.is_some()];
        let names_path = matches!(self.specs, Some(OrPath::Path(_))) || matches!(self.inputs, Some(OrPath::Path(_)));
        let is_of_rows = self.sitemap.is_some() || self.comparing().is_some() || self.max_failed.is_some();
        let faults = [
            (kinds.iter().filter(|is| **is).count() != 1, "give one of `script`, `service`, `specs` and `check`"),
            (!self.files.is_empty() && self.script.is_none(), "`files` goes with `script`"),
            (names_path && folder.is_none(), "`inputs` is an array, and `specs` an object of files by their paths"),
            (matches!(&self.inputs, Some(OrPath::Given(rows)) if rows.is_empty()), "`inputs` is empty; leave it out"),
            (
                self.sitemap.is_some() && (self.inputs.is_some() || self.url.is_some()),
                "`sitemap` takes the place of `inputs` and `url`",
            ),
            (self.is_suite() && is_of_rows, "`key`, `watch`, `sitemap` and `maxFailed` are for a script or a service"),
            (
                self.check.is_some() && (self.url.is_some() || self.inputs.is_some()),
                "`check` names its own site; leave out `url` and `inputs`",
            ),
            (
                self.specs.is_some() && self.url.is_some() && self.inputs.is_some(),
                "give specs `url` or `inputs`, not both",
            ),
            (
                self.url.as_ref().is_some_and(|url| url.contains("{{")) && self.inputs.is_none(),
                "`url` holds a {{column}}, so it needs `inputs`",
            ),
            (self.allow_empty && self.comparing().is_none(), "`allowEmpty` goes with `key` or `watch`"),
            (self.key.iter().chain(&self.watch).any(|name| name.is_empty()), "`key` and `watch` hold names of columns"),
        ];
        match faults.into_iter().find(|(is_fault, _)| *is_fault) {
            Some((_, why)) => Err(Refusal::bad(why)),
            None => self.schedule().and(self.receivers()).map(drop),
        }
    }

    pub fn is_suite(&self) -> bool {
        self.specs.is_some() || self.check.is_some()
    }

    pub fn schedule(&self) -> Result<Schedule> {
        Schedule::new(self.every, self.cron.as_deref(), self.timezone.as_deref(), now_ms()).map_err(Refusal::bad)
    }

    pub fn receivers(&self) -> Result<Vec<Url>> {
        if self.notify.len() > MOST_RECEIVERS {
            return Err(Refusal::bad(format!("`notify` takes {MOST_RECEIVERS} addresses at most")));
        }
        let read = |text: &String| notice_address(text).map_err(|why| Refusal::bad(format!("`notify`: {why}")));
        let mut urls: Vec<_> = self.notify.iter().map(read).collect::<Result<_>>()?;
        urls.sort();
        urls.dedup();
        Ok(urls)
    }

    pub fn comparing(&self) -> Option<DiffOptions> {
        let options = DiffOptions { key: self.key.clone(), watch: self.watch.clone(), allows_empty: self.allow_empty };
        Some(options).filter(|it| !it.key.is_empty() || !it.watch.is_empty())
    }

    pub fn kept_turns(&self) -> u32 {
        self.keep.map_or(USUAL_KEEP, NonZeroU32::get)
    }
}

pub fn kind_of(fields: &Value) -> &'static str {
    KINDS.into_iter().find(|kind| !fields[kind].is_null()).unwrap_or_default()
}

pub fn has_other_schedule(old: &Value, new: &Value) -> bool {
    SCHEDULE.iter().any(|name| old[name] != new[name])
}

pub fn has_other_rows(old: &Value, new: &Value) -> bool {
    let names = [old, new].into_iter().flat_map(Value::as_object).flat_map(Map::keys);
    // With neither `key` nor `watch`, no rows were kept.
    let compares = |fields: &Value| Definition::read(fields).is_ok_and(|it| it.comparing().is_some());
    names.filter(|name| !OF_NO_CONCERN_TO_ROWS.contains(&name.as_str())).any(|name| old[name] != new[name])
        || compares(old) != compares(new)
}

/// `given` if it says what to run and when, and otherwise `old` with its fields. `null` removes one.
pub fn edited(old: &Value, given: Map<String, Value>) -> Value {
    let has = |names: &[&str]| names.iter().any(|name| given.get(*name).is_some_and(|value| !value.is_null()));
    let mut fields = old.as_object().cloned().unwrap_or_default();
    fields.retain(|name, _| match (&**name, has(&KINDS), has(&["every", "cron"])) {
        ("name", ..) => true,
        (_, true, true) => false,
        ("timezone", ..) => !has(&["every"]),
        ("every" | "cron", _, has_schedule) => !has_schedule,
        (name, has_kind, _) => !(has_kind && KINDS.contains(&name)),
    });
    fields.extend(given);
    fields.retain(|_, value| !value.is_null());
    fields.into()
}

/// A table of the settings file, whose keys are spelt with `_` or `-`, as the API spells it.
pub fn from_table(name: &str, table: Value) -> Value {
    fn respelt(table: Value) -> Value {
        let Value::Object(fields) = table else { return table };
        let field = |(name, value): (String, Value)| {
            let mut words = name.split(['_', '-']);
            let first = words.next().unwrap_or_default().to_owned();
            let rest =
                words.flat_map(|word| word.chars().take(1).flat_map(char::to_uppercase).chain(word.chars().skip(1)));
            (first.chars().chain(rest).collect::<String>(), if name == "options" { respelt(value) } else { value })
        };
        fields.into_iter().map(field).collect()
    }
    let mut fields = respelt(table);
    fields["name"] = name.into();
    fields
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_part_changes_its_own_fields_and_a_whole_replaces_all() {
        let old = json!({ "name": "m", "script": "1", "cron": "0 * * * *", "timezone": "UTC", "key": ["a"] });
        let edit = |given: Value| edited(&old, given.as_object().unwrap().clone());
        assert_eq!(edit(json!({ "every": "1h", "key": null })), json!({ "name": "m", "script": "1", "every": "1h" }));
        assert_eq!(edit(json!({ "service": "s" }))["script"], Value::Null);
        assert_eq!(edit(json!({ "check": "a", "every": "1h" })), json!({ "name": "m", "check": "a", "every": "1h" }));
        assert!(!has_other_rows(&old, &edit(json!({ "every": "1h", "paused": true }))));
        assert!(!has_other_rows(&old, &edit(json!({ "watch": ["b"], "inputs": ["a.test"] }))));
        assert!(has_other_rows(&old, &edit(json!({ "key": ["b"] }))));
    }

    #[test]
    fn no_field_is_ignored() {
        for (fields, expected) in [
            (json!({ "script": "1", "evry": "1h" }), "unknown field `evry`"),
            (json!({ "script": "1", "check": "a.test" }), "one of `script`"),
            (json!({ "check": "a.test", "key": "sku" }), "are for a script"),
            (json!({ "script": "1", "inputs": "/etc/passwd" }), "`inputs` is an array"),
            (json!({ "specs": "/srv" }), "`specs` an object"),
            (json!({ "script": "1", "notify": "file:///x" }), "`notify`"),
            (json!({ "script": "1", "url": "a.test/{{x}}" }), "needs `inputs`"),
            (json!({ "script": "1", "allowEmpty": true }), "`allowEmpty`"),
        ] {
            let mut fields = from_table("m", fields);
            fields["every"] = "1h".into();
            let refusal = Definition::read(&fields).and_then(|it| it.check(None)).err().unwrap();
            assert!(refusal.message.contains(expected), "{refusal}");
        }
    }
}
