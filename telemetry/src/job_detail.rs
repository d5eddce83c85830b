//! All that is known of one job: what its page shows.

use std::{collections::BTreeMap, sync::Arc};

use serde::Serialize;
use tabwarden_jobs::{Job, Store};
use tabwarden_protocol::{Evidence, Fault, Program, is_packaged};

use crate::{Result, Traces, recording::Recording};

const TOLD_CALLS: usize = 12;
/// Up to this size, a page shows all of a program's files.
const WHOLE_SOURCE_BYTES: usize = 100 << 10;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct JobDetail {
    pub job: Job,
    run_id: String,
    /// The source of each file or step, by the name that errors give it.
    sources: BTreeMap<String, String>,
    /// The one among them with which it starts.
    entry: String,
    attempts: Vec<Recording>,
}

fn sources(program: &Program) -> BTreeMap<String, String> {
    match program {
        Program::Script { files, .. } => files
            .iter()
            .filter(|(name, _)| !is_packaged(name))
            .map(|(name, text)| (name.clone(), text.clone()))
            .collect(),
        Program::Service { definition, .. } => {
            let service: serde_json::Value = serde_json::from_str(definition.get()).unwrap_or_default();
            let source = |step: &serde_json::Value| {
                let name = step["name"].as_str().filter(|name| !name.is_empty()).map(|name| format!(" '{name}'"));
                Some((
                    format!("step {}{}", step["id"].as_str()?, name.unwrap_or_default()),
                    step["script"].as_str()?.to_owned(),
                ))
            };
            service["steps"].as_array().into_iter().flatten().filter_map(source).collect()
        }
    }
}

impl JobDetail {
    pub fn of(store: &Store, job: Job) -> Result<Self> {
        let attempts = Traces::of_job(store.folder(), &job.record.id)?;
        let mut sources = sources(&store.masked_spec(&job.run)?.program);
        // A test run holds every spec file, and one job uses few of them.
        let spans = || attempts.iter().flat_map(|attempt| &attempt.spans.kept);
        let names_file = |location: &str, name: &str| {
            location.strip_prefix(name).is_some_and(|line| line.is_empty() || line.starts_with(':'))
        };
        let step_sites = || attempts.iter().flat_map(|attempt| &attempt.steps).filter_map(|step| step.site.as_deref());
        let is_used = |name: &str| {
            step_sites().any(|site| names_file(site, name))
                || spans().any(|span| {
                    span.text("code.file.path") == Some(name)
                        || span.text("error.location").is_some_and(|location| names_file(location, name))
                })
        };
        let is_large = sources.values().map(String::len).sum::<usize>() > WHOLE_SOURCE_BYTES;
        if is_large && sources.keys().any(|name| is_used(name)) {
            sources.retain(|name, _| is_used(name));
        }
        Ok(Self { run_id: job.run.id.clone(), entry: job.run.script.clone(), sources, attempts, job })
    }

    /// The job's failure, if its last attempt was recorded.
    pub fn fault(&self) -> Option<Fault> {
        let attempt = self.attempts.last()?.spans.kept.back()?;
        let fault = Fault::new(self.job.record.error_code.clone()?, self.job.record.error.clone()?);
        Some(Fault { location: attempt.text("error.location").map(Into::into), ..fault })
    }

    /// The page as it was at the last failure.
    pub fn evidence(&self) -> Option<Arc<Evidence>> {
        self.attempts.iter().rev().find_map(|attempt| attempt.evidence.clone()).map(Arc::new)
    }

    /// The last calls of the last attempt, a line each.
    pub fn last_calls(&self) -> String {
        let spans = self.attempts.last().into_iter().flat_map(|attempt| &attempt.spans.kept);
        let calls: Vec<_> = spans.filter(|span| span.name.starts_with("syscall ")).collect();
        let line = |span: &&crate::recording::Span| {
            let (awaits, outcome) = (span.text("awaits").unwrap_or_default(), span.text("error.type").unwrap_or("ok"));
            let line = span.number("code.line.number").map(|line| format!("line {line}: ")).unwrap_or_default();
            format!("{line}{} {awaits:.200}: {outcome} after {:.2} s\n", span.name, span.seconds())
        };
        calls[calls.len().saturating_sub(TOLD_CALLS)..].iter().map(line).collect()
    }
}
