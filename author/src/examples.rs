//! A script from the values of one record, with no model.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::json;
use tabwarden_protocol::Program;

use crate::{Error, Result, Rows, Trials, Written};

/// A field's name, and its value in one record.
pub type Example = (String, String);

#[derive(Deserialize)]
#[serde(untagged)]
enum Inferred {
    Script { script: String, url: String, examples: Vec<Example>, follows: bool },
    Problem { problem: String },
}

/// With no `examples`, a person picks them in the browser. `follows` lets the script go on to a list's next pages.
pub async fn by_example(trials: &mut Trials, examples: &[Example], follows: bool) -> Result<Written> {
    for (at, (name, value)) in examples.iter().enumerate() {
        if value.trim().is_empty() {
            return Err(Error(format!("the example {name} has no value; take a record that has one")));
        }
        if examples[..at].iter().any(|(earlier, _)| earlier == name) {
            return Err(Error(format!("the example {name} is given twice; give each field of one record once")));
        }
    }
    let asked = json!({ "examples": examples, "follows": follows });
    let (script, url, picked, follows) = match trials.tool("by-example.js", asked, !examples.is_empty()).await? {
        Inferred::Script { script, url, examples, follows } => (script, url, examples, follows),
        Inferred::Problem { problem } => return Err(Error(trials.masker.text(problem))),
    };
    if examples.is_empty() && trials.attempt.url().is_some() {
        // The person may have gone to another page.
        trials.attempt.input.insert("url".into(), url.as_str().into());
    }
    if follows {
        (trials.say)("The list has a next page, which the script follows; --one-page makes it stay.");
    }
    let outcome = trials.try_on(Arc::new(Program::script("script.js", &script)), &trials.attempt).await?;
    if let Some(fault) = &outcome.fault {
        let advice = if follows { "; try --one-page" } else { "" };
        return Err(Error(format!("the script that was made failed: {}{advice}", trials.explain(fault))));
    }
    let result = outcome.result.map(|result| trials.masker.json(result));
    let rows = Rows::of(result.as_deref());
    match rows.flaw() {
        Some(flaw) => {
            Err(Error(format!("the script that was made is of no use, as {flaw}; try another record's values")))
        }
        None => Ok(Written { script, url, result, rows, examples: picked }),
    }
}
