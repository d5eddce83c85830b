//! A script from the values of a record or a few, with no model.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tabwarden_protocol::{Program, json::to_json};

use crate::{Error, Result, Rows, Trials, Written};

/// A field's name, and its value.
pub type Example = (String, String);

/// The fields of each record that is given. A later record may have only some of the first one's, and empty values.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Examples(pub Vec<Vec<Example>>);

impl Examples {
    /// A name that comes again starts the next record. So `a=1 b=2 a=3 b=4` is two, and so is `a=1 a=3 b=2 b=4`.
    pub fn of(given: &[Example]) -> Self {
        let mut records: Vec<Vec<Example>> = Vec::new();
        let has = |record: &[Example], name: &str| record.iter().any(|(own, _)| own == name);
        for example in given {
            match records.last_mut().filter(|record| !has(record, &example.0)) {
                Some(record) => record.push(example.clone()),
                None => records.push(vec![example.clone()]),
            }
        }
        let times = |name: &str| given.iter().filter(|(own, _)| own == name).count();
        if given.iter().any(|(name, _)| !has(&records[0], name))
            && given.iter().all(|it| times(&it.0) == times(&given[0].0))
        {
            records = vec![Vec::new(); times(&given[0].0)];
            for example in given {
                records
                    .iter_mut()
                    .find(|record| !has(record, &example.0))
                    .into_iter()
                    .for_each(|it| it.push(example.clone()));
            }
        }
        Self(records)
    }

    fn check(&self) -> Result<()> {
        let Some(first) = self.0.first() else { return Ok(()) };
        for (at, (name, value)) in first.iter().enumerate() {
            if value.trim().is_empty() {
                return Err(Error(format!("the example {name} has no value; take a record that has one")));
            }
            if first[..at].iter().any(|(earlier, _)| earlier == name) {
                return Err(Error(format!("two fields are named {name}; give each a name of its own")));
            }
        }
        match self.0.iter().flatten().find(|(name, _)| first.iter().all(|(own, _)| own != name)) {
            Some((name, _)) => Err(Error(format!("the first record has no {name}; give it every field"))),
            None => Ok(()),
        }
    }
}

/// The ways to read a field that fit the examples disagree on a row, or give a value of another kind there.
#[derive(Serialize, Deserialize)]
pub struct Question {
    pub field: String,
    /// From 1.
    pub row: u64,
    /// The row's other fields.
    pub known: Vec<Example>,
    pub choices: Vec<String>,
}

pub enum Inferred {
    Written(Box<Written>),
    Question(Question),
}

#[derive(Deserialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
enum Answer {
    Script {
        script: String,
        one_job_script: String,
        url: String,
        examples: Examples,
        rows: Vec<Value>,
        count: usize,
        on_first_page: usize,
        is_one_long_job: bool,
        needs_key: bool,
        notes: Vec<String>,
    },
    Question {
        question: Question,
    },
    Problem {
        problem: String,
        #[serde(default)]
        needs_sign_in: bool,
    },
}

/// With no `examples`, a person picks them in the browser. `follows` lets the script go on to a list's next pages.
pub async fn by_example(trials: &mut Trials, examples: &Examples, follows: bool) -> Result<Inferred> {
    examples.check()?;
    (trials.say)("Reading the page");
    let asked = json!({ "examples": examples, "follows": follows });
    let answer: tabwarden_protocol::json::Json = trials.tool("by-example.js", asked, !examples.0.is_empty()).await?;
    let answer = serde_json::from_str(trials.masker.json(answer).get());
    match answer.map_err(|error| Error(format!("the page could not be read: {error}")))? {
        Answer::Question { question } => Ok(Inferred::Question(question)),
        Answer::Problem { problem, needs_sign_in: true } => Err(Error(format!("{problem}; {}", trials.sign_in_advice))),
        Answer::Problem { problem, .. } => Err(Error(problem)),
        Answer::Script {
            script,
            one_job_script,
            url,
            examples: found,
            rows,
            count,
            on_first_page,
            is_one_long_job,
            needs_key,
            mut notes,
        } => {
            if examples.0.is_empty() && trials.attempt.url().is_some() {
                // The person may have gone to another page.
                trials.attempt.input.insert("url".into(), url.as_str().into());
            }
            let result = to_json(&rows);
            let rows = Rows { count, ..Rows::of(Some(&result)) };
            notes.extend(prove(trials, &script, &found, on_first_page).await?);
            if let Some(fault) = tabwarden_jobs::check_required(&trials.required, Some(&result), false) {
                return Err(trials.explain(&fault));
            }
            let one_job_script = Some(one_job_script).filter(|own| *own != script);
            // A row's own `url` is told from that of its page by this prefix.
            let column =
                |name: &String| format!("{}{name}", if matches!(&**name, "url" | "error") { "result." } else { "" });
            let key = needs_key.then(|| Vec::from_iter(rows.columns.iter().map(column)).join(","));
            let written = Written {
                key,
                script,
                one_job_script,
                url,
                result: Some(result),
                rows,
                examples: found,
                is_one_long_job,
                notes,
            };
            Ok(Inferred::Written(written.into()))
        }
    }
}

/// The rows that `example` finds. There are none if the page does not show it as it stands, as after a search or a
/// calculation.
pub(crate) async fn rows_like(trials: &Trials, example: &[Example]) -> Option<Rows> {
    (trials.say)("Comparing its rows with the page");
    let asked = json!({ "examples": [example], "follows": true });
    let answer = trials.masker.json(trials.tool("by-example.js", asked, true).await.ok()?);
    let Ok(Answer::Script { rows, .. }) = serde_json::from_str(answer.get()) else { return None };
    Some(Rows::of(Some(&to_json(&rows))))
}

/// Runs the script itself on the first page, which must give the example back and no fewer rows than it had.
/// Gives a note if the page was kept from loading something.
async fn prove(trials: &Trials, script: &str, examples: &Examples, on_first_page: usize) -> Result<Option<String>> {
    (trials.say)("Trying the script");
    let mut attempt = trials.attempt.clone();
    attempt.input.insert("maxPages".into(), 1.into());
    let outcome = trials.try_on(Arc::new(Program::script("script.js", script)), &attempt).await?;
    if let Some(fault) = &outcome.fault {
        return Err(Error(format!("the script that was made failed: {}", trials.explain(fault))));
    }
    let rows = Rows::of(outcome.result.map(|result| trials.masker.json(result)).as_deref());
    let again = "when the page was loaded again; it may be different each time";
    match rows.flaw() {
        _ if rows.count < on_first_page => Err(Error(format!("{} of {on_first_page} rows came {again}", rows.count))),
        _ if examples.0.first().is_some_and(|first| !rows.has(first)) => {
            Err(Error(format!("the example was gone {again}")))
        }
        Some(flaw) => Err(Error(format!("the script that was made is of no use, as {flaw}; try another record"))),
        None => Ok((!outcome.denied.is_empty()).then(|| {
            let hosts = Vec::from_iter(outcome.denied.keys().take(5).map(String::as_str)).join(", ");
            trials.masker.text(format!(
                "The network policy kept the page from {hosts}. If it needs that to show its list or its pager, rows are missing."
            ))
        })),
    }
}

/// A picture of the page, with the place of each value on it.
pub async fn picture(trials: &Trials) -> Result<Value> {
    (trials.say)("Reading the page");
    trials.tool("picture.js", json!({}), true).await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_comes_again_starts_a_record() {
        let grouped = |text: &str| {
            let given = Vec::from_iter(text.split(' ').map(|word| (word[..1].to_owned(), word[1..].to_owned())));
            let records = Examples::of(&given).0.into_iter();
            Vec::from_iter(records.map(|record| String::from_iter(record.into_iter().map(|(_, value)| value))))
        };
        assert_eq!(grouped("a1 b2 a3 b4"), ["12", "34"]);
        assert_eq!(grouped("a1 a3 b2 b4"), ["12", "34"]);
        assert_eq!(grouped("a1 b2 c3 a4 b5 a6 c7"), ["123", "45", "67"]);
    }
}
