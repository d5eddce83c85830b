//! The DevTools commands that a script may send. No domain is safe as a whole, so each method is named.

use serde_json::{Map, Value, value::RawValue};
use tabwarden_config::Limits;
use tabwarden_protocol::{Code, Fault};

/// Each domain, with its allowed methods.
pub const CDP_ALLOW_LIST: &[(&str, &[&str])] = &[
    ("Accessibility", &["getFullAXTree", "getPartialAXTree", "queryAXTree"]),
    (
        "DOM",
        &[
            "enable",
            "disable",
            "getDocument",
            "querySelector",
            "querySelectorAll",
            "describeNode",
            "resolveNode",
            "getAttributes",
            "getOuterHTML",
            "getBoxModel",
            "getContentQuads",
            "focus",
            "scrollIntoViewIfNeeded",
        ],
    ),
    (
        "Emulation",
        &[
            "setDeviceMetricsOverride",
            "clearDeviceMetricsOverride",
            "setEmulatedMedia",
            "setUserAgentOverride",
            "setLocaleOverride",
            "setTimezoneOverride",
            "setGeolocationOverride",
            "setTouchEmulationEnabled",
            "setCPUThrottlingRate",
        ],
    ),
    ("Input", &["dispatchMouseEvent", "dispatchKeyEvent", "dispatchTouchEvent", "insertText"]),
    ("Log", &["enable", "disable"]),
    (
        "Network",
        &[
            "enable",
            "disable",
            "getCookies",
            "setCookie",
            "deleteCookies",
            "setExtraHTTPHeaders",
            "setUserAgentOverride",
            "emulateNetworkConditions",
            "setBlockedURLs",
            "setCacheDisabled",
            "getResponseBody",
            "getRequestPostData",
        ],
    ),
    (
        "Page",
        &[
            "enable",
            "disable",
            "navigate",
            "reload",
            "stopLoading",
            "getFrameTree",
            "getLayoutMetrics",
            "getNavigationHistory",
            "captureScreenshot",
            "printToPDF",
            "handleJavaScriptDialog",
            "addScriptToEvaluateOnNewDocument",
            "removeScriptToEvaluateOnNewDocument",
        ],
    ),
    ("Performance", &["enable", "disable", "getMetrics"]),
    ("Runtime", &["enable", "disable", "evaluate", "callFunctionOn", "getProperties", "releaseObject"]),
];

pub(crate) const MAX_VIEWPORT_SIDE: u32 = 10_000;

const SHARED_CLIPBOARD: &str = "it would paste, and the clipboard is shared between sessions; use Input.insertText";

type Params = Map<String, Value>;

/// The parameters to send, which are the ones that were judged: Chromium never sees the script's own text.
pub(crate) fn admit(method: &str, params: Option<&RawValue>, limits: &Limits) -> Result<Params, Fault> {
    let denied = |why: &str| Fault::new(Code::CDP_DENIED, format!("{method:.80} is denied: {why}"));
    let Some((domain, name)) = method.split_once('.').filter(|_| !method.starts_with('_')) else {
        return Err(Fault::bad_input("`method` must be a DevTools method, such as Runtime.evaluate"));
    };
    match CDP_ALLOW_LIST.iter().find(|(allowed, _)| *allowed == domain) {
        Some((_, names)) if names.contains(&name) => {}
        Some((_, names)) => return Err(denied(&format!("of {domain}, scripts may use {}", names.join(", ")))),
        None => {
            let domains: Vec<_> = CDP_ALLOW_LIST.iter().map(|(domain, _)| *domain).collect();
            return Err(denied(&format!("scripts may use parts of {} only", domains.join(", "))));
        }
    }
    let mut params: Params = serde_json::from_str(params.map_or("{}", RawValue::get))
        .map_err(|_| Fault::bad_input(format!("the `params` of {method} must be an object")))?;
    match method {
        "Page.navigate" => {
            let url =
                crate::web_url(text(&params, "url")).map_err(|_| denied("it takes http, https or about:blank"))?;
            params.insert("url".to_owned(), url.as_str().into());
        }
        "Input.dispatchKeyEvent" if pastes(&params) => return Err(denied(SHARED_CLIPBOARD)),
        "Input.dispatchMouseEvent" if text(&params, "button") == "middle" || flags(&params, "buttons") & 4 != 0 => {
            return Err(denied(SHARED_CLIPBOARD));
        }
        _ => check_pixels(method, &params, limits)?,
    }
    Ok(params)
}

/// Refuses a viewport or a screenshot that would take too much memory.
pub fn check_pixels(method: &str, params: &Params, limits: &Limits) -> Result<(), Fault> {
    let denied = |why: &str| Fault::new(Code::CDP_DENIED, format!("{method} is denied: {why}"));
    match method {
        "Emulation.setDeviceMetricsOverride" => {
            let scale = number(params, "deviceScaleFactor").max(1.0) * number(params, "scale").max(1.0);
            let side = number(params, "width").max(number(params, "height")).max(1280.0) * scale;
            if side > MAX_VIEWPORT_SIDE.into() || params.contains_key("viewport") {
                return Err(denied(&format!("a viewport has at most {MAX_VIEWPORT_SIDE} pixels a side")));
            }
        }
        "Page.captureScreenshot" => {
            if let Some(Value::Object(clip)) = params.get("clip")
                && number(clip, "width") * number(clip, "height") * number(clip, "scale").powi(2)
                    > limits.screenshot_pixels as f64
            {
                return Err(Fault::too_large("the screenshot", limits.screenshot_pixels()));
            }
        }
        _ => {}
    }
    Ok(())
}

fn pastes(key: &Params) -> bool {
    const CONTROL_OR_META: i64 = 2 | 4;
    const SHIFT: i64 = 8;

    let commands = key.get("commands").and_then(Value::as_array).into_iter().flatten();
    let mut names = commands.filter_map(Value::as_str).chain([text(key, "key"), text(key, "code")]);
    let (modifiers, key_code) = (flags(key, "modifiers"), flags(key, "windowsVirtualKeyCode"));
    let is = |code, names: [&str; 2]| {
        key_code == code || text(key, "key").eq_ignore_ascii_case(names[0]) || text(key, "code") == names[1]
    };
    names.any(|name| name.to_ascii_lowercase().contains("paste"))
        // Chromium packs the modifiers above the key code, where a large code would forge them.
        || !(0..=255).contains(&key_code)
        || modifiers & CONTROL_OR_META != 0 && is(86, ["v", "KeyV"])
        || modifiers & SHIFT != 0 && is(45, ["Insert", "Insert"])
}

fn text<'a>(params: &'a Params, name: &str) -> &'a str {
    params.get(name).and_then(Value::as_str).unwrap_or_default()
}

fn number(params: &Params, name: &str) -> f64 {
    params.get(name).and_then(Value::as_f64).unwrap_or_default()
}

fn flags(params: &Params, name: &str) -> i64 {
    number(params, name) as i64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn methods_and_their_parameters_are_judged() {
        for (method, params, expected) in [
            ("Runtime.evaluate", r#"{"expression":"1"}"#, None),
            ("Target.getTargets", "{}", Some(Code::CDP_DENIED)),
            ("DOM.setFileInputFiles", "{}", Some(Code::CDP_DENIED)),
            ("Input.dispatchDragEvent", "{}", Some(Code::CDP_DENIED)),
            ("runtime.evaluate", "{}", Some(Code::CDP_DENIED)),
            ("_private.call", "{}", Some(Code::BAD_INPUT)),
            ("Runtime.evaluate", "[]", Some(Code::BAD_INPUT)),
            ("Page.navigate", r#"{"url":"https://example.com/"}"#, None),
            ("Page.navigate", r#"{"url":" FILE:///etc/passwd"}"#, Some(Code::CDP_DENIED)),
            ("Page.navigate", r#"{"url":"view-source:http://example.com/"}"#, Some(Code::CDP_DENIED)),
            ("Page.navigate", r#"{"url":"http://example.com/","url":"file:///"}"#, Some(Code::CDP_DENIED)),
            ("Input.dispatchKeyEvent", r#"{"key":"v","windowsVirtualKeyCode":86,"modifiers":8}"#, None),
            ("Input.dispatchKeyEvent", r#"{"key":"a","modifiers":2,"commands":["selectAll"]}"#, None),
            ("Input.dispatchKeyEvent", r#"{"windowsVirtualKeyCode":86.0,"modifiers":10}"#, Some(Code::CDP_DENIED)),
            ("Input.dispatchKeyEvent", r#"{"windowsVirtualKeyCode":131158}"#, Some(Code::CDP_DENIED)),
            ("Input.dispatchKeyEvent", r#"{"windowsVirtualKeyCode":45,"modifiers":8}"#, Some(Code::CDP_DENIED)),
            ("Input.dispatchKeyEvent", r#"{"commands":["PasteAndMatchStyle"]}"#, Some(Code::CDP_DENIED)),
            ("Input.dispatchKeyEvent", r#"{"key":"Paste"}"#, Some(Code::CDP_DENIED)),
            ("Input.dispatchMouseEvent", r#"{"button":"middle"}"#, Some(Code::CDP_DENIED)),
            ("Emulation.setDeviceMetricsOverride", r#"{"width":400,"height":800,"deviceScaleFactor":3}"#, None),
            ("Emulation.setDeviceMetricsOverride", r#"{"width":1e6,"height":1}"#, Some(Code::CDP_DENIED)),
            ("Page.captureScreenshot", r#"{"clip":{"width":1e4,"height":1e4,"scale":4}}"#, Some(Code::TOO_LARGE)),
        ] {
            let raw = RawValue::from_string(params.to_owned()).unwrap();
            let code = admit(method, Some(&raw), &Limits::default()).err().map(|fault| fault.code);
            assert_eq!(code, expected, "{method} {params}");
        }
    }
}
