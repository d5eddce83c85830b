//! The loop in which a model writes a script, hears how it ran, and tries again.

use std::sync::Arc;

use tabwarden_jobs::check_required;
use tabwarden_protocol::{Outcome, Program, json::Json};

use crate::{
    Error, Example, Model, Result, Rows, Trials,
    model::Message,
    survey::{Survey, quote_page},
};

const TRIES: usize = 4;

pub struct Goal<'a> {
    pub text: &'a str,
    pub examples: &'a [Example],
    /// The result is for a document, so it may be prose.
    pub is_prose: bool,
}

/// A script that ran well, with what it gave.
pub struct Written {
    pub script: String,
    pub url: String,
    pub result: Option<Json>,
    pub rows: Rows,
    pub examples: Vec<Example>,
}

/// Why a script will not do.
pub(crate) struct Objection {
    pub reason: String,
    /// More for the model: a sample of the rows, match counts.
    pub details: String,
}

impl From<String> for Objection {
    fn from(reason: String) -> Self {
        Self { reason, details: String::new() }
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
    let mut last_reason = String::new();
    for number in 1..=TRIES {
        (trials.say)(&format!("Asking the model (try {number} of {TRIES})"));
        let reply = trials.cancel.run_until_cancelled(model.ask(&messages)).await;
        let reply = reply.ok_or_else(|| Error("it was cancelled".into()))??;
        let script = reply.script();
        let Objection { reason, details } = match script.clone() {
            None if reply.is_cut_off => {
                "the reply was cut off at the model's limit on tokens; it must be shorter".to_owned().into()
            }
            None => "the reply has no script in a fenced code block".to_owned().into(),
            Some(script) => match judge.judge(script).await? {
                Ok(accepted) => return Ok(accepted),
                Err(objection) => objection,
            },
        };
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
        "the model wrote no script that works in {TRIES} tries, so nothing was saved. The last: {last_reason}"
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
    let at_failure = outcome.evidence.as_ref().and_then(|evidence| Some((&evidence.url, evidence.html.as_ref()?)));
    let (url, html) = at_failure.unwrap_or((&seen.url, &seen.html));
    let survey = Survey::of_html(trials, url, html, script).await.ok();
    let mut details = survey.as_ref().map(Survey::match_counts).unwrap_or_default();
    if !rows.rows.is_empty() {
        details += &format!("Its first rows:\n{}\n", rows.preview());
    }
    details.extend(
        survey
            .filter(|survey| survey.url != seen.url)
            .map(|survey| format!("It failed on this page:\n{}", survey.describe())),
    );
    Err(Objection { reason, details })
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
}

impl Judge for Writing<'_> {
    type Accepted = Written;

    async fn judge(&self, script: String) -> Result<Review<Written>> {
        let Self { trials, goal, seen } = self;
        let outcome = trials.try_on(Arc::new(Program::script("script.js", &script)), &trials.attempt).await?;
        let rows = match check(trials, &script, &outcome, seen).await {
            Ok(rows) if rows.rows.is_empty() => {
                return Ok(Err("it must return the rows itself, and not enqueue".to_owned().into()));
            }
            Ok(rows) => rows,
            Err(objection) => return Ok(Err(objection)),
        };
        if let Some(objection) = reads_nothing(&script).filter(|_| !goal.is_prose) {
            return Ok(Err(objection));
        }
        if let Some((name, value)) = goal.examples.iter().find(|(_, value)| !rows.holds(value)) {
            return Ok(Err(Objection {
                reason: format!("no row has the example {name}={value}"),
                details: rows.preview(),
            }));
        }
        let result = outcome.result.map(|result| trials.masker.json(result));
        Ok(Ok(Written { script, url: seen.url.clone(), result, rows, examples: goal.examples.to_vec() }))
    }
}

pub async fn write(trials: &Trials, model: &Model, goal: &Goal<'_>) -> Result<Written> {
    let seen = Survey::of_page(trials, "").await?;
    let mut request = format!("Goal: {}\n", goal.text);
    if !goal.examples.is_empty() {
        request += &format!("One row must have these fields and values: {}\n", serde_json::json!(goal.examples));
    }
    if !trials.required.is_empty() {
        request += &format!("Every row must have: {}\n", trials.required.join(", "));
    }
    if goal.is_prose {
        request += "The result becomes a document. Return rows for a table, or one string of plain paragraphs.\n";
    }
    converse(trials, model, format!("{request}\n{}", seen.describe()), &Writing { trials, goal, seen }).await
}
