//! Step services: a file's text, checked and reduced to what a run needs. The guest walks the graph.

mod graph;
mod input;
mod template;
#[cfg(test)]
mod tests;

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::graph::Step;
pub use self::{input::InputSchema, template::URI_COMPONENT};
use crate::{Attempt, Cause, Code, Fault, Input, Program, json::to_json};

/// Its serialised form is the definition in `Program::Service`, which runs store.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Service {
    name: String,
    target_url: String,
    steps: Vec<Step>,
    config: Config,
    input_schema: InputSchema,
    /// The keys that a result must have.
    required: Vec<RequiredOutput>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Config {
    enabled: bool,
    timeout_ms: u32,
    max_retries: u32,
    max_step_iterations: u32,
    tab_load_timeout_ms: u32,
    capture_pages: bool,
    max_pages_captured: u32,
    max_pages_bytes: u64,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            enabled: true,
            timeout_ms: 30_000,
            max_retries: 1,
            max_step_iterations: 50,
            tab_load_timeout_ms: 60_000,
            capture_pages: true,
            max_pages_captured: 50,
            max_pages_bytes: 2 * 1024 * 1024,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct RequiredOutput {
    key: String,
    /// An empty list counts as missing.
    needs_items: bool,
}

/// A service as its file has it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Written {
    name: String,
    target_url: String,
    steps: Vec<Step>,
    #[serde(default)]
    config: Config,
    #[serde(default)]
    input_schema: InputSchema,
    #[serde(default)]
    output_schema: OutputSchema,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "a schema, as an object")]
struct OutputSchema {
    required: Vec<String>,
    properties: Value,
}

impl Service {
    /// Reads an export, which is an array of services or a single one. Only the chosen service is checked.
    pub fn select(file_text: &str, name: Option<&str>) -> Result<Self, Fault> {
        let parsed =
            serde_json::from_slice(&crate::json::mend_surrogates(file_text.trim_start_matches('\u{feff}').as_bytes()));
        let mut entries = match parsed {
            Ok(Value::Array(entries)) => entries,
            Ok(entry) => vec![entry],
            Err(error) => return Err(Fault::bad_input(format!("the service file is not valid JSON: {error}"))),
        };
        let names: Vec<_> = entries.iter().map(|entry| entry["name"].as_str().unwrap_or("(no name)")).collect();
        let names = names.join(", ");
        let chosen = match (name, entries.len()) {
            (_, 0) => Err("the service file is an empty list; export a service into it".to_owned()),
            (None, 1) => Ok(0),
            (None, count) => Err(format!("the file has {count} services; choose one with --service NAME: {names}")),
            (Some(name), _) => {
                let at = entries.iter().position(|entry| entry["name"] == name || entry["displayName"] == name);
                at.ok_or_else(|| format!("the file has no service '{name}'; give --service one of: {names}"))
            }
        };
        Self::from_value(entries.swap_remove(chosen.map_err(Fault::bad_input)?))
    }

    /// Checks one entry of an export.
    pub fn from_value(entry: Value) -> Result<Self, Fault> {
        let subject = entry["name"].as_str().map_or("the service".to_owned(), |name| format!("service '{name:.80}'"));
        Self::checked(entry).map_err(|problem| Fault::bad_input(format!("{subject}: {problem}")))
    }

    fn checked(mut entry: Value) -> Result<Self, String> {
        const SHAPE: &str = "a service is an object with `name`, `targetUrl` and `steps`";
        if !entry.is_object() {
            return Err(format!("it is no object; {SHAPE}"));
        }
        remove_nulls(&mut entry);
        if entry["steps"].is_null() && entry["scriptCode"].is_string() {
            return Err("`scriptCode` cannot be run; make it the `script` of a step in `steps`".to_owned());
        }
        let written: Written = serde_path_to_error::deserialize(entry).map_err(|error| {
            let problem = error.inner().to_string().replace("u32", "a whole number").replace("u64", "a whole number");
            match error.path().iter().len() {
                0 => format!("{problem:.300}; {SHAPE}"),
                _ => format!("`{}`: {problem:.300}", error.path()),
            }
        })?;
        let Written { name, target_url, mut steps, config, input_schema, output_schema } = written;
        for (key, value) in [
            ("timeoutMs", config.timeout_ms),
            ("maxStepIterations", config.max_step_iterations),
            ("tabLoadTimeoutMs", config.tab_load_timeout_ms),
        ] {
            if value == 0 {
                return Err(format!("`config.{key}` is 0; make it at least 1, or leave it out for the default"));
            }
        }
        template::check(&target_url)?;
        graph::prepare(&mut steps, config.max_step_iterations)?;
        let required = output_schema.required.into_iter().map(|key| {
            let needs_items = output_schema.properties[&key]["minItems"].as_f64().is_some_and(|least| least > 0.0);
            RequiredOutput { key, needs_items }
        });
        Ok(Self { name, target_url, steps, config, input_schema, required: required.collect() })
    }

    /// The service that a stored program came from, if it is one.
    pub fn of(program: &Program) -> Option<Self> {
        let Program::Service { definition, .. } = program else { return None };
        serde_json::from_str(definition.get()).ok()
    }

    pub fn program(&self) -> Program {
        Program::Service { name: self.name.clone(), definition: to_json(self) }
    }

    pub fn max_retries(&self) -> u32 {
        self.config.max_retries
    }

    pub fn ensure_enabled(&self) -> Result<(), Fault> {
        let disabled = || format!("service '{}' is disabled; set `config.enabled` to true to run it", self.name);
        self.config.enabled.then_some(()).ok_or_else(|| Fault::bad_input(disabled()))
    }

    /// Gives a row's text cells the types of `inputSchema`, and checks it. An error fails that row, with no attempt.
    pub fn prepare(&self, input: &mut Input) -> Result<(), Fault> {
        self.input_schema.convert_cells(input);
        self.input_schema.check(input, |key| format!("give it in a column of --input, or with --set {key}=VALUE"))?;
        self.page_url(input).map(drop)
    }

    /// `targetUrl`, filled in from `input`.
    pub fn page_url(&self, input: &Input) -> Result<String, Fault> {
        template::fill(&self.target_url, input)
    }

    /// A service asks for another attempt after almost any failure, so most lasting faults become passing ones.
    pub fn retrying(fault: Fault) -> Fault {
        let hopeless = [Code::POLL_EXHAUSTED, Code::LOGIN_REQUIRED, Code::NET_DENIED];
        if fault.cause == Cause::Permanent && !hopeless.contains(&fault.code) { fault.transient() } else { fault }
    }
}

/// What the default tab opens on.
pub struct JobPage {
    pub url: Option<String>,
    pub load_timeout: Duration,
}

impl Attempt {
    /// A step service's `targetUrl`, and otherwise `input.url`.
    pub fn page(&self) -> Result<JobPage, Fault> {
        let (url, load_ms) = match Service::of(&self.plan.program) {
            Some(service) => (Some(service.page_url(&self.input)?), service.config.tab_load_timeout_ms.into()),
            None => (self.url().map(str::to_owned), self.plan.limits.navigation_ms),
        };
        Ok(JobPage { url, load_timeout: Duration::from_millis(load_ms) })
    }
}

/// In a service file, null means the same as absent.
fn remove_nulls(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(remove_nulls),
        Value::Object(fields) => fields.retain(|_, field| {
            remove_nulls(field);
            !field.is_null()
        }),
        _ => {}
    }
}
