//! The inputs that a job adds to its run.

use std::{cell::RefCell, rc::Rc};

use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tabwarden_browser::PageCommand;
use tabwarden_protocol::{
    Code, Enqueued, Fault, Input, LinkBase,
    markup::base_href,
    same_site,
    syscall::{Enqueue, LinkStrategy, TabId},
};
use tokio::sync::Mutex;
use url::{ParseError, Position, Url};

use super::{execution::Execution, leases::Leases};
use crate::call::CallContext;

pub struct Enqueuer {
    execution: Rc<Execution>,
    leases: Rc<Leases>,
    /// Fair, so that calls which a script did not await still take effect in their order.
    added: Mutex<Added>,
    /// If the job's own page was fetched: where it came from, and what its links are relative to.
    fetched: RefCell<Option<(String, LinkBase)>>,
}

#[derive(Default)]
struct Added {
    items: Vec<Enqueued>,
    bytes: usize,
}

fn is_followed(strategy: LinkStrategy, page: &Url, link: &Url) -> bool {
    match strategy {
        LinkStrategy::None => false,
        LinkStrategy::SameOrigin => link.origin() == page.origin(),
        LinkStrategy::SameHostname => link.host() == page.host(),
        LinkStrategy::SameDomain => same_site(link, page),
        LinkStrategy::All => true,
    }
}

/// The jobs that a call describes, with their addresses as they were written.
fn items_of(Enqueue { inputs, label, user_data, unique_key, .. }: &Enqueue) -> Result<Vec<Enqueued>, Fault> {
    let wrong = || Fault::bad_input("enqueue takes a URL, an input object, or an array of them");
    let no_object = || Fault::bad_input("`userData` is an object, whose fields join the new job's input");
    let common: Option<Input> =
        user_data.as_ref().map(|json| serde_json::from_str(json.get())).transpose().map_err(|_| no_object())?;
    let mut items = Vec::new();
    for given in serde_json::from_str::<Vec<Value>>(inputs.get()).map_err(|_| wrong())? {
        let mut input = match given {
            Value::Null => continue,
            Value::Object(input) => input,
            url @ Value::String(_) => Input::from_iter([("url".to_owned(), url)]),
            _ => return Err(wrong()),
        };
        let mut user_data = common.clone().unwrap_or_default();
        if user_data.contains_key("url") {
            return Err(Fault::bad_input("`userData.url` would replace the new job's address; give it another name"));
        }
        // Crawlee's users also write the label among the data.
        let label = label.clone().map(Value::from).or(user_data.shift_remove("label"));
        label.into_iter().for_each(|label| _ = input.entry("label").or_insert(label));
        let own_key = input.get("uniqueKey").and_then(Value::as_str).map(str::to_owned);
        items.push(Enqueued { unique_key: own_key.or(unique_key.clone()), input, user_data, is_out_of_scope: false });
    }
    if unique_key.is_some() && items.len() > 1 {
        return Err(Fault::bad_input("one `uniqueKey` would make one job of them all; enqueue each with its own"));
    }
    Ok(items)
}

impl Enqueuer {
    pub fn new(execution: Rc<Execution>, leases: Rc<Leases>) -> Self {
        Self { execution, leases, added: Mutex::default(), fetched: RefCell::default() }
    }

    pub fn take(&self) -> Result<Vec<Enqueued>, Fault> {
        let added = self.added.try_lock().map_err(|_| Fault::bad_input("the script ended during `enqueue`; await it"));
        Ok(std::mem::take(&mut added?.items))
    }

    /// Keeps what the links of a fetched text are relative to.
    pub fn note_own_page(&self, url: &str, text: &str, charset: &str) {
        let page = LinkBase::new(Url::parse(url).ok(), charset);
        let base = base_href(text).and_then(|href| page.resolve(&href).ok()).or_else(|| page.url.clone());
        self.fetched.replace(Some((url.to_owned(), LinkBase { url: base, ..page })));
    }

    fn shown(&self) -> Option<(TabId, Url)> {
        let tab = self.leases.default_tab()?;
        Url::parse(&tab.page.url()).ok().filter(Url::has_host).map(|url| (tab.page.id(), url))
    }

    fn is_where_own_page_led(&self, page: &Url) -> bool {
        self.execution
            .loads
            .lock()
            .own_url()
            .is_some_and(|own| own[..Position::AfterQuery] == page[..Position::AfterQuery])
    }

    pub fn source(&self) -> Value {
        let shown = self.shown().map(|(_, url)| if self.is_where_own_page_led(&url) { "own" } else { "other" });
        json!({ "shown": shown, "fetchedUrl": self.fetched.borrow().as_ref().map(|(url, _)| url) })
    }

    /// The pages whose site is meant. A redirect may move a crawl within its site, but not to another.
    fn homes(&self, from: Option<&str>) -> Vec<Url> {
        let page = from.and_then(|page| Url::parse(page).ok());
        let asked =
            self.execution.url.clone().filter(|_| page.as_ref().is_none_or(|page| self.is_where_own_page_led(page)));
        let page = page.filter(|page| asked.as_ref().is_none_or(|asked| same_site(asked, page)));
        asked.into_iter().chain(page).collect()
    }

    async fn link_base(&self, cx: &CallContext) -> Result<LinkBase, Fault> {
        let Some((tab, url)) = self.shown() else {
            let fetched = self.fetched.borrow().clone().map(|(_, base)| base);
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
    pub async fn enqueue(&self, call: Enqueue, cx: &CallContext) -> Result<(), Fault> {
        let (mut added, limits) = (self.added.lock().await, self.execution.limits());
        let count = serde_json::from_str::<Vec<IgnoredAny>>(call.inputs.get()).map_or(0, |inputs| inputs.len());
        if added.items.len() + count > limits.enqueues().as_usize() {
            return Err(Fault::too_large("the job's enqueued inputs", limits.enqueues()));
        }
        let repeated =
            call.user_data.as_ref().map_or(0, |json| json.get().len()) + call.label.as_ref().map_or(0, String::len);
        let bytes = call.inputs.get().len() + count * repeated + call.unique_key.as_ref().map_or(0, String::len);
        if added.bytes + bytes > limits.result_bytes().as_usize() {
            return Err(Fault::too_large("the size of the job's enqueued inputs", limits.result_bytes()));
        }
        let items = items_of(&call)?;
        let is_whole = |url: &str| url.is_ascii() && (url.starts_with("http://") || url.starts_with("https://"));
        let base = match items.iter().filter_map(Enqueued::url).all(is_whole) {
            true => LinkBase::new(None, "utf-8"),
            false => self.link_base(cx).await?,
        };
        let (homes, mut accepted) = (self.homes(call.from.as_deref()), Vec::new());
        for mut item in items {
            if let Some(Value::String(text)) = item.input.get_mut("url") {
                match base.resolve(text) {
                    Ok(url) if matches!(url.scheme(), "http" | "https") => {
                        let refuses = |strategy| !homes.iter().any(|home| is_followed(strategy, home, &url));
                        item.is_out_of_scope = call.strategy.is_some_and(refuses);
                        *text = url.into();
                    }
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
            accepted.push(item);
        }
        added.bytes += bytes;
        added.items.append(&mut accepted);
        Ok(())
    }
}
