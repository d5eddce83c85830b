//! Saved sign-ins, in Playwright's `storageState` format.

use std::{fs, io::Write, path::Path};

use tabwarden_protocol::StorageState;
use url::Url;

use crate::{Error, Result, output::replace_file};

pub fn read_profile(path: &Path) -> Result<StorageState> {
    let refuse = |reason: String| {
        let path = path.display();
        Error::Refused(format!(
            "cannot use the profile {path}: {reason}; make one with `tabwarden login URL --profile {path}`"
        ))
    };
    let text = fs::read_to_string(path).map_err(|error| refuse(error.to_string()))?;
    let text = text.trim_start_matches('\u{feff}');
    // Any other JSON would read as an empty state, and jobs would run signed out. The parser's message is left out,
    // since it may quote a cookie.
    let unfit = |line| refuse(format!("it is not a storageState object with `cookies` and `origins` (line {line})"));
    let value: serde_json::Value = serde_json::from_str(text).map_err(|error| unfit(error.line()))?;
    if value.get("cookies").or(value.get("origins")).is_none() {
        return Err(unfit(1));
    }
    let mut state: StorageState = serde_json::from_str(text).map_err(|error| unfit(error.line()))?;
    for cookie in &mut state.cookies {
        // `sys.fetch` matches a cookie by its domain, and a browser wants a path with that.
        if let Some(url) = cookie.url.take().and_then(|url| Url::parse(&url).ok()) {
            cookie.domain = url.host_str().map(str::to_owned);
            cookie.secure |= url.scheme() == "https";
        }
        cookie.path.get_or_insert_with(|| "/".to_owned());
        // Other browsers save this pair, and Chromium would drop the cookie in silence.
        cookie.same_site.take_if(|rule| rule == "None" && !cookie.secure);
        if [&cookie.name, &cookie.value].iter().any(|text| text.contains(|c: char| c == ';' || c.is_control())) {
            return Err(refuse(format!("the cookie `{:.100}` holds a semicolon or a line break", cookie.name)));
        }
        if cookie.domain.as_deref().is_none_or(str::is_empty) {
            return Err(refuse(format!("the cookie `{:.100}` has no domain", cookie.name)));
        }
    }
    Ok(state)
}

/// Replaces `path` with a file that only its owner can read.
pub fn write_profile(path: &Path, state: &StorageState) -> Result<()> {
    replace_file(path, Some(0o600), |file| {
        writeln!(file, "{:#}", serde_json::json!(state)).map_err(Error::file("write", path))
    })
}
