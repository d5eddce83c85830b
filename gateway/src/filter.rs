//! What a client may send: by method, and by argument. Nothing may name a host file, a `file:` address or a proxy.

use std::{borrow::Cow, collections::HashSet, path::Path, sync::LazyLock};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, value::RawValue};
use tabwarden_config::Limits;
use tabwarden_protocol::json::{mend_surrogates, to_json};
use url::Url;

/// A line has a domain, and some of its methods.
static METHODS: LazyLock<HashSet<String>> = LazyLock::new(|| {
    let lines = include_str!("methods.txt").lines().filter_map(|line| line.split_once(':'));
    lines.flat_map(|(domain, names)| names.split_whitespace().map(move |name| format!("{domain}.{name}"))).collect()
});

const FILES: &str = "it names files of the server; send the bytes, as Playwright's setInputFiles does";
const FOLDER: &str =
    "it names a folder of the server; leave downloadPath out, and GET each file from /cdp/downloads/GUID";

/// It is written out anew, so that Chromium never reads a text that was judged in another way.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Command<'a> {
    pub id: i32,
    #[serde(borrow)]
    pub method: Cow<'a, str>,
    #[serde(default, borrow, skip_serializing_if = "Option::is_none")]
    pub session_id: Option<Cow<'a, str>>,
    #[serde(default, borrow, skip_serializing_if = "Option::is_none", deserialize_with = "borrowed")]
    pub params: Option<Cow<'a, RawValue>>,
}

fn borrowed<'de: 'a, 'a, D: serde::Deserializer<'de>>(from: D) -> Result<Option<Cow<'a, RawValue>>, D::Error> {
    Ok(Option::<&RawValue>::deserialize(from)?.map(Cow::Borrowed))
}

pub struct Filter<'a> {
    pub limits: &'a Limits,
    pub downloads: &'a Path,
}

type Params = Map<String, Value>;
type Rule = fn(&Filter<'_>, &str, &mut Params) -> Result<(), String>;

fn rule_for(method: &str) -> Option<Rule> {
    Some(match method {
        "Page.navigate" | "Target.createTarget" | "Network.loadNetworkResource" | "Fetch.continueRequest" => {
            |_, _, params| check_address(params)
        }
        "DOM.setFileInputFiles" => |_, _, params| refuse_if(is_given(params.get("files")), FILES),
        "Input.dispatchDragEvent" => {
            |_, _, params| refuse_if(is_given(params.get("data").and_then(|data| data.get("files"))), FILES)
        }
        "Target.createBrowserContext" => |_, _, params| {
            params.retain(|_, value| is_given(Some(value)));
            refuse_if(params.keys().any(|name| name != "disposeOnDetach"), "a context cannot have a proxy of its own")
        },
        "Tracing.start" => |_, _, params| {
            let is_of_system = ["perfettoConfig", "tracingBackend"].iter().any(|name| params.contains_key(*name));
            refuse_if(is_of_system, "it may trace this browser alone")
        },
        "Browser.setDownloadBehavior" | "Page.setDownloadBehavior" => |filter, method, params| {
            let behavior = params.get("behavior").and_then(Value::as_str);
            // Playwright names a folder unasked, in this way. Any other was chosen by a program that would look there.
            let is_playwrights = behavior == Some("allowAndName") && params.get("eventsEnabled") == Some(&true.into());
            if behavior != Some("deny") {
                refuse_if(!is_playwrights && is_given(params.get("downloadPath")), FOLDER)?;
                params.insert(
                    "behavior".into(),
                    if method.starts_with("Page") { "allow" } else { "allowAndName" }.into(),
                );
            }
            params.insert("downloadPath".into(), filter.downloads.to_string_lossy().into());
            Ok(())
        },
        "Emulation.setDeviceMetricsOverride" | "Page.captureScreenshot" => |filter, method, params| {
            let checked = tabwarden_browser::check_pixels(method, params, filter.limits);
            checked.map_err(|fault| fault.message.rsplit("is denied: ").next().unwrap_or_default().to_owned())
        },
        "Browser.setWindowBounds" | "Browser.setContentsSize" => |_, _, params| {
            let bounds = params.get("bounds").and_then(Value::as_object).unwrap_or(params);
            let is_huge = |name: &&str| bounds.get(*name).and_then(Value::as_f64) > Some(10_500.0);
            refuse_if(["width", "height"].iter().any(is_huge), "no window may be that large")
        },
        _ => return None,
    })
}

fn refuse_if(is_refused: bool, why: &str) -> Result<(), String> {
    if is_refused { Err(why.to_owned()) } else { Ok(()) }
}

fn is_given(value: Option<&Value>) -> bool {
    value.is_some_and(|value| !value.is_null() && value != "" && value.as_array().is_none_or(|items| !items.is_empty()))
}

fn check_address(params: &mut Params) -> Result<(), String> {
    let Some(given) = params.get_mut("url").filter(|url| is_given(Some(url))) else { return Ok(()) };
    let is_web = |url: &Url| match url.scheme() {
        "http" | "https" | "data" => true,
        "about" => url.path() == "blank",
        "blob" => url.path().starts_with("http"),
        _ => false,
    };
    let url = given.as_str().and_then(|text| Url::parse(text).ok()).filter(is_web);
    *given = url.ok_or("it takes a whole http, https or data address, or about:blank")?.as_str().into();
    Ok(())
}

impl Filter<'_> {
    /// Makes `command` fit to be sent, or says why it is not.
    pub fn admit(&self, command: &mut Command<'_>) -> Result<(), String> {
        let method = &command.method;
        if !METHODS.contains(&**method) {
            return Err("tabwarden does not allow this method".into());
        }
        if let Some(rule) = rule_for(method) {
            let text = mend_surrogates(command.params.as_ref().map_or("{}", |params| params.get()).as_bytes());
            let mut params: Params = serde_json::from_slice(&text).map_err(|_| "its params are not an object")?;
            rule(self, method, &mut params)?;
            command.params = Some(Cow::Owned(to_json(&params)));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::json;

    use super::*;

    /// The params that Chromium gets.
    fn sent(method: &str, params: &str) -> Result<Value, String> {
        let text = format!(r#"{{"id":1,"method":"{method}","params":{params}}}"#);
        let mut command: Command<'_> = serde_json::from_str(&text).map_err(|error| error.to_string())?;
        Filter { limits: &Limits::default(), downloads: Path::new("/ours") }.admit(&mut command)?;
        Ok(json!(command)["params"].take())
    }

    #[test]
    fn what_reaches_past_the_browser_is_refused() {
        for (method, params) in [
            ("Browser.crash", "{}"),
            ("DOM.getFileInfo", "{}"),
            ("Extensions.loadUnpacked", "{}"),
            ("Target.sendMessageToTarget", "{}"),
            ("Target.exposeDevToolsProtocol", "{}"),
            ("Tethering.bind", "{}"),
            ("page.navigate", "{}"),
            ("Page.navigate", r#"{"url":" FILE:///etc/passwd"}"#),
            ("Page.navigate", r#"{"url":"http://a.test/","url":"file:///"}"#),
            ("Page.navigate", r#"{"\u0075rl":"view-source:file:///"}"#),
            (r"Page.n\u0061vigate", r#"{"url":"chrome://version"}"#),
            ("Page.navigate", r#"{"url":"about:version"}"#),
            ("Page.navigate", r#"{"url":"blob:file:///a"}"#),
            ("Page.navigate", r#"{},"params":{"url":"file:///"}"#),
            ("Target.createTarget", r#"{"url":"/etc/passwd"}"#),
            ("Target.createBrowserContext", r#"{"proxyBypassList":"*"}"#),
            ("Input.dispatchDragEvent", r#"{"data":{"files":["/a"]}}"#),
            ("Tracing.start", r#"{"tracingBackend":"system"}"#),
            ("Emulation.setDeviceMetricsOverride", r#"{"width":1e6}"#),
        ] {
            assert!(sent(method, params).is_err(), "{method} {params}");
        }
    }

    #[test]
    fn downloads_go_to_our_folder_and_a_chosen_one_is_refused() {
        let playwrights = json!({ "behavior": "allowAndName", "downloadPath": "/theirs", "eventsEnabled": true });
        for asked in [playwrights, json!({ "behavior": "allow" }), json!({ "behavior": "default" })] {
            let sent = sent("Browser.setDownloadBehavior", &asked.to_string()).unwrap();
            assert_eq!([&sent["behavior"], &sent["downloadPath"]], ["allowAndName", "/ours"]);
        }
        for method in ["Browser.setDownloadBehavior", "Page.setDownloadBehavior"] {
            assert_eq!(sent(method, r#"{"behavior":"allow","downloadPath":"/theirs"}"#), Err(FOLDER.into()));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn an_address_that_passes_is_of_the_web(url in "[ \t\n\u{0}]?(?i:file|http|data|about|blob|view-source|chrome)?[\t:]{1,2}[/\\\\]{0,3}(file:|blank|http://a|[a-z#?]{0,4})") {
            if let Ok(params) = sent("Page.navigate", &json!({ "url": url }).to_string()) {
                let url = params["url"].as_str().unwrap();
                prop_assert!(["http://", "data:", "about:blank", "blob:http"].iter().any(|start| url.starts_with(start)), "{url}");
            }
        }
    }
}
