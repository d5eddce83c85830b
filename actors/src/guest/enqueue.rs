//! The inputs that a job adds to its run.

use serde_json::{Value, value::RawValue};
use tabwarden_protocol::{Fault, Input};
use url::{ParseError, Url};

use super::execution::Execution;

#[derive(Default)]
pub struct Enqueued {
    pub inputs: Vec<Input>,
    bytes: usize,
}

impl Execution {
    /// Links that lead to no web page (`mailto:`, or the null of a missing `href`) are left out, as pages are full of them.
    pub fn enqueue(&self, inputs: &RawValue) -> Result<(), Fault> {
        let mut enqueued = self.enqueued.borrow_mut();
        if enqueued.bytes + inputs.get().len() > self.limits().result_bytes().as_usize() {
            return Err(Fault::too_large("the size of the job's enqueued inputs", self.limits().result_bytes()));
        }
        let wrong = || Fault::bad_input("enqueue takes a URL, an input object, or an array of them");
        let given: Vec<&RawValue> = serde_json::from_str(inputs.get()).map_err(|_| wrong())?;
        if enqueued.inputs.len() + given.len() > self.limits().enqueues().as_usize() {
            return Err(Fault::too_large("the job's enqueued inputs", self.limits().enqueues()));
        }
        let shown = self.tabs.default_page().and_then(|page| Url::parse(&page.url()).ok()).filter(Url::has_host);
        let base = shown.or_else(|| self.fetched_url.borrow().clone()).or_else(|| self.url.clone());
        let mut accepted = Vec::new();
        for item in given {
            let mut input = match serde_json::from_str(item.get()).map_err(|_| wrong())? {
                Value::Null => continue,
                Value::Object(input) => input,
                url @ Value::String(_) => Input::from_iter([("url".to_owned(), url)]),
                _ => return Err(wrong()),
            };
            if let Some(Value::String(text)) = input.get_mut("url") {
                match Url::options().base_url(base.as_ref()).parse(text) {
                    Ok(url) if matches!(url.scheme(), "http" | "https") => *text = url.into(),
                    Ok(_) => continue,
                    Err(ParseError::RelativeUrlWithoutBase) => {
                        return Err(Fault::bad_input(format!(
                            "cannot enqueue '{text:.200}': it is relative, and this job has no URL"
                        )));
                    }
                    // It becomes a row that fails alone, and says why.
                    Err(_) => {}
                }
            }
            accepted.push(input);
        }
        enqueued.bytes += inputs.get().len();
        enqueued.inputs.append(&mut accepted);
        Ok(())
    }
}
