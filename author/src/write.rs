//! The loop in which a model writes a script, hears how it ran, and tries again.

use std::sync::Arc;

use tabwarden_jobs::check_required;
use tabwarden_protocol::{Attempt, Outcome, Program, json::Json};

use crate::{
    Error, Example, Examples, Model, Result, Rows, Trials,
    examples::rows_like,
    model::Message,
    survey::{Survey, quote_page},
};

const TRIES: usize = 4;
/// Further tries, for those that only reach a new page or meet a doubt.
const STEPS: usize = 4;

pub struct Goal<'a> {
    pub text: &'a str,
    pub examples: &'a Examples,
    /// The result is for a document, so it may be prose.
    pub is_prose: bool,
}

/// A script that ran well, with what it gave.
pub struct Written {
    pub script: String,
    pub url: String,
    pub result: Option<Json>,
    pub rows: Rows,
    pub examples: Examples,
    /// For a service, whose call cannot enqueue, if `script` does.
    pub one_job_script: Option<String>,
    /// It clicks or scrolls through the whole list, which may take longer than a job usually may.
    pub is_one_long_job: bool,
    /// For `--key`, if the script's jobs repeat each other's rows.
    pub key: Option<String>,
    /// What the user should know of the rows.
    pub notes: Vec<String>,
}

/// Why a script will not do.
pub(crate) struct Objection {
    pub reason: String,
    /// More for the model: a sample of the rows, match counts.
    pub details: String,
    /// It has come to a page that the model had not seen, or is only doubted, so the try was not in vain.
    pub is_step: bool,
}

impl From<String> for Objection {
    fn from(reason: String) -> Self {
        Self { reason, details: String::new(), is_step: false }
    }
}

/// What the model's scripts must satisfy.
pub(crate) trait Judge {
    type Accepted;

    fn judge(&self, script: String) -> impl Future<Output = Result<Review<Self::Accepted>>> + Send;
}

pub(crate) type Review<T> = std::result::Result<T, Objection>;

pub(crate) async fn converse<J: Judge>(
    trials: &Trials,
    model: &Model,
    request: String,
    judge: &J,
) -> Result<J::Accepted> {
    let message = |role, content| Message { role, content: trials.masker.text(content) };
    let mut messages = vec![message("system", include_str!("../prompts/system.md").into()), message("user", request)];
    let (mut last_reason, mut number, mut tries) = (String::new(), 0, TRIES);
    while number < tries {
        number += 1;
        (trials.say)(&format!("Asking the model (try {number} of {tries})"));
        let reply = trials.cancel.run_until_cancelled(model.ask(&messages)).await;
        let reply = reply.ok_or_else(|| Error("it was cancelled".into()))??;
        let script = reply.script();
        let Objection { reason, details, is_step } = match script.clone() {
            None if reply.is_cut_off => {
                "the reply was cut off at the model's limit on tokens; it must be shorter".to_owned().into()
            }
            None => "the reply has no script in a fenced code block".to_owned().into(),
            Some(script) => match judge.judge(script).await? {
                Ok(accepted) => return Ok(accepted),
                Err(objection) => objection,
            },
        };
        tries = (tries + usize::from(is_step)).min(TRIES + STEPS);
        last_reason = trials.masker.text(format!("{reason:.1000}"));
        (trials.say)(&format!("  That will not do: {last_reason}"));
        let said = match script {
            Some(script) => format!("```js\n{script}```"),
            // Servers refuse an empty turn, and a model that reasons can be cut off before its first word.
            None if reply.text.trim().is_empty() => "(cut off)".to_owned(),
            None => format!("{:.500}", reply.text.trim()),
        };
        let feedback = format!(
            "That will not do.\n{}Answer with the whole script, corrected.",
            quote_page(&format!("{last_reason}\n{details}"))
        );
        messages.extend([message("assistant", said), message("user", feedback)]);
    }
    Err(Error(format!(
        "the model wrote no script that works in {tries} tries, so nothing was saved. The last: {last_reason}"
    )))
}

/// Gives the rows of an outcome that nothing speaks against. `seen` is the page before the script ran.
pub(crate) async fn check(trials: &Trials, script: &str, outcome: &Outcome, seen: &Survey) -> Review<Rows> {
    let rows = Rows::of(outcome.result.clone().map(|result| trials.masker.json(result)).as_deref());
    let has_enqueued = !outcome.enqueued.is_empty();
    let fault =
        outcome.fault.clone().or_else(|| check_required(&trials.required, outcome.result.as_deref(), has_enqueued));
    let flaw = || rows.flaw().filter(|_| !(has_enqueued && rows.rows.is_empty()));
    let Some(reason) = fault.map(|fault| format!("{}: {fault}", fault.code)).or_else(flaw) else { return Ok(rows) };
    Err(object(trials, reason, script, &rows, outcome, seen).await)
}

/// Shows the model the page as the script left it.
async fn object(
    trials: &Trials,
    reason: String,
    script: &str,
    rows: &Rows,
    outcome: &Outcome,
    seen: &Survey,
) -> Objection {
    let (url, html) = last_page(outcome).unwrap_or((&seen.url, &seen.html));
    let survey = Survey::of_html(trials, url, html, script).await.ok();
    let mut details = survey.as_ref().map(Survey::match_counts).unwrap_or_default();
    if !rows.rows.is_empty() {
        details += &format!("Its first rows:\n{}\n", rows.preview());
    }
    let other = survey.filter(|survey| !survey.looks_like(seen));
    details.extend(other.iter().map(|survey| format!("It ended on this page:\n{}", survey.describe())));
    Objection { reason, details, is_step: other.is_some() }
}

fn last_page(outcome: &Outcome) -> Option<(&String, &String)> {
    outcome.evidence.as_ref().and_then(|evidence| Some((&evidence.url, evidence.html.as_ref()?)))
}

/// Made-up rows would pass every other check.
pub(crate) fn reads_nothing(script: &str) -> Option<Objection> {
    let reads = ["page", "context.", "sys.", "$"].iter().any(|name| script.contains(name));
    (!reads).then(|| "it does not read the page; every value must come from there".to_owned().into())
}

struct Writing<'a> {
    trials: &'a Trials,
    goal: &'a Goal<'a>,
    seen: Survey,
    doubted: parking_lot::Mutex<Option<String>>,
    /// The last example that was taken from a script's rows, and what it found.
    listed: tokio::sync::Mutex<(Vec<Example>, Option<Rows>)>,
}

impl Writing<'_> {
    /// What the page's list has and `rows` lack. Fails if they cannot be compared.
    async fn shortfall(&self, rows: &Rows) -> std::result::Result<Option<String>, &'static str> {
        const UNCOMPARED: &str =
            "These rows could not be compared with a list on the first page, so check that they are all there.";
        // With no address, the page is the user's own tab, whose pages are not turned unasked.
        if self.goal.is_prose || rows.count < 2 || self.trials.attempt.url().is_none() {
            return Ok(None);
        }
        let (example, mut listed) = (rows.example().ok_or(UNCOMPARED)?, self.listed.lock().await);
        if listed.0 != example {
            listed.1 = rows_like(self.trials, &example).await;
            listed.0 = example;
        }
        Ok(rows.shortfall(listed.1.as_ref().ok_or(UNCOMPARED)?))
    }
}

impl Judge for Writing<'_> {
    type Accepted = Written;

    async fn judge(&self, script: String) -> Result<Review<Written>> {
        let Self { trials, goal, seen, .. } = self;
        // So that the page is kept, whatever the script gives.
        let attempt = Attempt { rejects: Some(Arc::new(|_| true)), ..trials.attempt.clone() };
        let outcome = trials.try_on(Arc::new(Program::script("script.js", &script)), &attempt).await?;
        let rows = match check(trials, &script, &outcome, seen).await {
            Ok(rows) if rows.rows.is_empty() || !outcome.enqueued.is_empty() => {
                return Ok(Err("it must return all the rows itself, and not enqueue".to_owned().into()));
            }
            Ok(rows) => rows,
            Err(objection) => return Ok(Err(objection)),
        };
        if let Some(objection) = reads_nothing(&script).filter(|_| !goal.is_prose) {
            return Ok(Err(objection));
        }
        let lacking = goal.examples.0.iter().find(|example| !rows.has(example));
        let reason = lacking.map(|example| format!("no row is exactly the example {}", serde_json::json!(example)));
        // The goal may be about just that, as with old prices, so a doubt is put to the model only once.
        let struck = match last_page(&outcome) {
            Some((url, html)) => {
                Survey::of_html(trials, url, html, "").await.map(|last| last.struck).unwrap_or_default()
            }
            None => Vec::new(),
        };
        let doubt = rows.doubt(&[&seen.struck[..], &struck].concat()).filter(|_| reason.is_none() && !goal.is_prose);
        let shortfall = if reason.is_none() { self.shortfall(&rows).await } else { Ok(None) };
        let doubts = Vec::from_iter(doubt.into_iter().chain(shortfall.clone().ok().flatten()));
        let doubt = Some(doubts.join("; ")).filter(|all| !all.is_empty());
        let is_new = |doubt: &&String| self.doubted.lock().replace((*doubt).clone()).as_ref() != Some(*doubt);
        let asking =
            doubt.as_ref().filter(is_new).map(|doubt| format!("{doubt}; if the goal means that, send the same script"));
        let is_asking = asking.is_some();
        if let Some(reason) = reason.or(asking) {
            let objection = object(trials, reason, &script, &rows, &outcome, seen).await;
            return Ok(Err(Objection { is_step: objection.is_step || is_asking, ..objection }));
        }
        let held = doubt.map(|doubt| format!("The model holds that this is right: {doubt}."));
        Ok(Ok(Written {
            script,
            url: seen.url.clone(),
            result: outcome.result.map(|result| trials.masker.json(result)),
            rows,
            examples: goal.examples.clone(),
            one_job_script: None,
            is_one_long_job: false,
            key: None,
            notes: held.into_iter().chain(shortfall.err().map(Into::into)).collect(),
        }))
    }
}

pub async fn write(trials: &Trials, model: &Model, goal: &Goal<'_>) -> Result<Written> {
    let seen = Survey::of_page(trials, "").await?;
    let mut request = format!("Goal: {}\n", goal.text);
    for example in &goal.examples.0 {
        request += &format!("One row must have exactly these fields and values: {}\n", serde_json::json!(example));
    }
    if !trials.required.is_empty() {
        request += &format!("Every row must have: {}\n", trials.required.join(", "));
    }
    if goal.is_prose {
        request += "The result becomes a document. Return rows for a table, or one string of plain paragraphs.\n";
    }
    let request = format!("{request}\n{}", seen.describe());
    let writing = Writing { trials, goal, seen, doubted: Default::default(), listed: Default::default() };
    converse(trials, model, request, &writing).await
}
