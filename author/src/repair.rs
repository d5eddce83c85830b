//! Repairing a script, or one step of a service, and proving the repair.

use std::sync::Arc;

use serde_json::Value;
use similar::TextDiff;
use tabwarden_jobs::{Healer, RepairRequest};
use tabwarden_protocol::{Attempt, Executor, Fault, Pending, Program, json::to_json};

use crate::{
    Error, Model, Result, Rows, Say, Trials,
    survey::{Survey, quote_page},
    write::{Judge, Objection, Review, check, converse, reads_nothing},
};

pub struct Repair {
    pub program: Arc<Program>,
    /// The name of the file that changed and its new text, if the program is a script.
    pub file: Option<(String, String)>,
    pub diff: String,
    pub rows: Rows,
    /// How many inputs it was tried on.
    pub proofs: usize,
}

/// The part of a program that a failure points to.
struct Part {
    label: String,
    source: String,
    /// Its place among a service's steps.
    step: Option<usize>,
}

impl Part {
    fn blamed(program: &Program, fault: &Fault) -> Self {
        match program {
            Program::Script { entry, files, .. } => {
                let name = files.keys().find(|name| fault.source_name() == Some(name)).unwrap_or(entry);
                Self { label: name.clone(), source: files.get(name).cloned().unwrap_or_default(), step: None }
            }
            Program::Service { definition, .. } => {
                let service: Value = serde_json::from_str(definition.get()).unwrap_or_default();
                let steps = service["steps"].as_array().cloned().unwrap_or_default();
                let label = |step: &Value| format!("step {}", step["id"].as_str().unwrap_or_default());
                // A step that has a name is called `step 2 'Read prices'`.
                let blamed = fault.source_name().and_then(|name| name.split(" '").next());
                let is_named = |step: &Value| blamed == Some(&label(step));
                // What fails after the last step, as a missing field does, is most likely that step's doing.
                let at = steps.iter().position(is_named).unwrap_or(steps.len().saturating_sub(1));
                let step = &service["steps"][at];
                Self { label: label(step), source: step["script"].as_str().unwrap_or_default().into(), step: Some(at) }
            }
        }
    }

    fn replaced_in(&self, program: &Program, source: &str) -> Program {
        let mut program = program.clone();
        match &mut program {
            Program::Script { files, .. } => drop(files.insert(self.label.clone(), source.into())),
            Program::Service { definition, .. } => {
                let mut service: Value = serde_json::from_str(definition.get()).unwrap_or_default();
                service["steps"][self.step.unwrap_or(0)]["script"] = source.trim_end().into();
                *definition = to_json(&service);
            }
        }
        program
    }
}

struct Proving<'a> {
    trials: &'a Trials,
    request: &'a RepairRequest,
    part: Part,
    seen: Survey,
}

impl Proving<'_> {
    /// The fields that the script gave while it worked.
    fn usual_fields(&self) -> Vec<String> {
        let results = self.request.passed.iter().map(|(_, result)| Rows::of(result.as_deref()));
        let fields = results.map(|rows| rows.filled_columns().cloned().collect::<Vec<_>>());
        fields.reduce(|usual, own| usual.into_iter().filter(|name| own.contains(name)).collect()).unwrap_or_default()
    }

    async fn prove_on(&self, program: &Arc<Program>, script: &str, attempt: &Attempt) -> Result<Review<Rows>> {
        let outcome = self.trials.try_on(program.clone(), attempt).await?;
        Ok(check(self.trials, script, &outcome, &self.seen).await.and_then(|rows| {
            match self.usual_fields().into_iter().find(|name| !rows.rows.is_empty() && !rows.columns.contains(name)) {
                Some(name) => {
                    Err(Objection { details: rows.preview(), ..format!("the field `{name}` is gone").into() })
                }
                None => Ok(rows),
            }
        }))
    }
}

impl Judge for Proving<'_> {
    type Accepted = Repair;

    async fn judge(&self, script: String) -> Result<Review<Repair>> {
        let Self { request, part, .. } = self;
        if let Some(objection) = reads_nothing(&script).filter(|_| reads_nothing(&part.source).is_none()) {
            return Ok(Err(objection));
        }
        let program = Arc::new(part.replaced_in(&request.attempt.plan.program, &script));
        let rows = match self.prove_on(&program, &script, &request.attempt).await? {
            Ok(rows) => rows,
            Err(objection) => return Ok(Err(objection)),
        };
        for (attempt, _) in &request.passed {
            if let Err(Objection { reason, mut details, .. }) = self.prove_on(&program, &script, attempt).await? {
                let other = self.trials.on(attempt.clone());
                details.extend(Survey::of_page(&other, "").await.map(|survey| survey.describe()));
                let input = Value::from(attempt.input.clone()).to_string();
                return Ok(Err(Objection {
                    reason: format!("it must also work on {input:.300}, which passed before: {reason}"),
                    details,
                    is_step: false,
                }));
            }
        }
        let old = format!("{}\n", part.source.trim_end());
        let diff = TextDiff::from_lines(&old, &script)
            .unified_diff()
            .header(&part.label, &format!("{} (repaired)", part.label))
            .to_string();
        let file = part.step.is_none().then(|| (part.label.clone(), script));
        Ok(Ok(Repair { program, file, diff, rows, proofs: 1 + request.passed.len() }))
    }
}

/// `trace` tells what the failed attempt did, if that is known.
pub(crate) async fn repair(trials: &Trials, model: &Model, request: &RepairRequest, trace: &str) -> Result<Repair> {
    let RepairRequest { attempt, fault, evidence, .. } = request;
    let part = Part::blamed(&attempt.plan.program, fault);
    let seen = match evidence.as_ref().and_then(|evidence| Some((&evidence.url, evidence.html.as_ref()?))) {
        Some((url, html)) => Survey::of_html(trials, url, html, &part.source).await,
        None => Survey::of_page(trials, &part.source).await,
    };
    let seen = seen.map_err(|error| Error(format!("no script can mend this, as its page cannot be read: {error}")))?;
    let proving = Proving { trials, request, part, seen };
    let Proving { part, seen, .. } = &proving;
    let (input, fields) = (Value::from(attempt.input.clone()).to_string(), proving.usual_fields());
    let failure =
        format!("Input: {input:.1000}\nError: {}: {:.1500}\n{trace}{}", fault.code, fault.message, seen.match_counts());
    let request = format!(
        "This script, {}, has failed. Repair it, changing as little as you can.\n{}{}```js\n{}\n```\n{}{}",
        part.label,
        if part.step.is_some() { include_str!("../prompts/step.md") } else { "" },
        if fields.is_empty() {
            String::new()
        } else {
            format!("Its rows must keep the fields {}.\n", fields.join(", "))
        },
        part.source.trim_end(),
        quote_page(&failure),
        seen.describe(),
    );
    converse(trials, model, request, &proving).await
}

/// Keeps a repair as a new version, and says where.
pub type Keep = Box<dyn Fn(&Repair) -> Result<String> + Send + Sync>;

/// What `--heal` gives a run.
pub struct Repairer {
    pub model: Arc<Model>,
    pub executor: Arc<dyn Executor>,
    pub keep: Keep,
    pub say: Say,
}

impl Healer for Repairer {
    fn heal(&self, request: RepairRequest) -> Pending<'_, Option<Arc<Program>>> {
        Box::pin(async move {
            let (RepairRequest { attempt, masker, fault, .. }, say) = (&request, self.say);
            let trials = Trials::within_run(&request, self.executor.clone(), say);
            let tell = |text: String| say(&masker.text(text));
            tell(format!(
                "note: job {} failed, so its script is being repaired: {:.300}",
                attempt.job_id, fault.message
            ));
            let repaired = repair(&trials, &self.model, &request, "").await;
            tell(match &repaired {
                Ok(repair) => {
                    let kept = (self.keep)(repair).unwrap_or_else(|why| format!("It could not be saved: {why}"));
                    format!("{}note: the run goes on with this repair. {kept}. {}", repair.diff, self.model.usage())
                }
                Err(error) => format!("note: the script stays as it is: {error}"),
            });
            repaired.ok().map(|repair| repair.program)
        })
    }
}
