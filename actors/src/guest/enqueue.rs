//! The inputs that a job adds to its run.

use std::{cell::RefCell, rc::Rc};

use serde_json::{Value, value::RawValue};
use tabwarden_browser::PageCommand;
use tabwarden_protocol::{Code, Fault, Input, LinkBase, markup::base_href};
use tokio::sync::Mutex;
use url::{ParseError, Url};

use super::{execution::Execution, leases::Leases};
use crate::call::CallContext;

pub struct Enqueuer {
    execution: Rc<Execution>,
    leases: Rc<Leases>,
    /// Fair, so that calls which a script did not await still take effect in their order.
    enqueued: Mutex<Enqueued>,
    /// For the links of the job's own page, if that was fetched.
    fetched_base: RefCell<Option<LinkBase>>,
}

#[derive(Default)]
struct Enqueued {
    inputs: Vec<Input>,
    bytes: usize,
}

fn url_of(input: &Input) -> Option<&str> {
    input.get("url")?.as_str()
}

impl Enqueuer {
    pub fn new(execution: Rc<Execution>, leases: Rc<Leases>) -> Self {
        Self { execution, leases, enqueued: Mutex::default(), fetched_base: RefCell::default() }
    }

    pub fn take(&self) -> Result<Vec<Input>, Fault> {
        let enqueued =
            self.enqueued.try_lock().map_err(|_| Fault::bad_input("the script ended during `enqueue`; await it"));
        Ok(std::mem::take(&mut enqueued?.inputs))
    }

    /// Keeps what the links of a fetched text are relative to.
    pub fn note_own_page(&self, url: &str, text: &str, charset: &str) {
        let page = LinkBase::new(Url::parse(url).ok(), charset);
        let url = base_href(text).and_then(|href| page.resolve(&href).ok()).or_else(|| page.url.clone());
        self.fetched_base.replace(Some(LinkBase { url, ..page }));
    }

    async fn link_base(&self, cx: &CallContext) -> Result<LinkBase, Fault> {
        let shown = self.leases.default_tab().and_then(|tab| Some((tab.page.id(), Url::parse(&tab.page.url()).ok()?)));
        let Some((tab, url)) = shown.filter(|(_, url)| url.has_host()) else {
            let fetched = self.fetched_base.borrow().clone();
            return Ok(fetched.unwrap_or_else(|| LinkBase::new(self.execution.url.clone(), "utf-8")));
        };
        let by_address = LinkBase::new(Some(url), "utf-8");
        let Some(tab) = self.leases.held(tab) else { return Ok(by_address) };
        match tab.run(PageCommand::LinkBase, cx).await {
            Ok(output) => {
                output.decode().map(|(url, charset): (String, String)| LinkBase::new(url.parse().ok(), &charset))
            }
            // The links were read from a document that has gone since.
            Err(fault) if [Code::TARGET_CHANGED, Code::NEED_PAGE].contains(&fault.code) => Ok(by_address),
            Err(fault) => Err(fault),
        }
    }

    /// Links that lead to no web page (`mailto:`, or the null of a missing `href`) are left out, as pages are full of them.
    pub async fn enqueue(&self, inputs: &RawValue, cx: &CallContext) -> Result<(), Fault> {
        let mut enqueued = self.enqueued.lock().await;
        if enqueued.bytes + inputs.get().len() > self.execution.limits().result_bytes().as_usize() {
            return Err(Fault::too_large(
                "the size of the job's enqueued inputs",
                self.execution.limits().result_bytes(),
            ));
        }
        let wrong = || Fault::bad_input("enqueue takes a URL, an input object, or an array of them");
        let given: Vec<&RawValue> = serde_json::from_str(inputs.get()).map_err(|_| wrong())?;
        if enqueued.inputs.len() + given.len() > self.execution.limits().enqueues().as_usize() {
            return Err(Fault::too_large("the job's enqueued inputs", self.execution.limits().enqueues()));
        }
        let mut parsed = Vec::new();
        for item in given {
            match serde_json::from_str(item.get()).map_err(|_| wrong())? {
                Value::Null => {}
                Value::Object(input) => parsed.push(input),
                url @ Value::String(_) => parsed.push(Input::from_iter([("url".to_owned(), url)])),
                _ => return Err(wrong()),
            }
        }
        let is_whole = |url: &str| url.is_ascii() && (url.starts_with("http://") || url.starts_with("https://"));
        let base = match parsed.iter().filter_map(url_of).all(is_whole) {
            true => LinkBase::new(None, "utf-8"),
            false => self.link_base(cx).await?,
        };
        let mut accepted = Vec::new();
        for mut input in parsed {
            if let Some(Value::String(text)) = input.get_mut("url") {
                match base.resolve(text) {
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
