//! Giving a browser the server's sign-in.

use serde_json::{Value, json};
use tabwarden_browser::cookie_params;
use tabwarden_protocol::{Fault, StorageState};

use crate::pipe::Pipe;

/// The params of `Storage.setCookies`, less the context.
pub fn cookies_of(state: &StorageState) -> Option<Value> {
    (!state.cookies.is_empty()).then(|| json!({ "cookies": cookie_params(&state.cookies) }))
}

/// For the default context. Only a page can reach local storage, so one stands at each origin, and sends no request.
pub async fn restore(pipe: &mut Pipe, state: &StorageState) -> Result<(), Fault> {
    if let Some(cookies) = cookies_of(state) {
        pipe.call("Storage.setCookies", cookies).await?;
    }
    let origins = Vec::from_iter(state.origins.iter().filter(|origin| !origin.local_storage.is_empty()));
    if origins.is_empty() {
        return Ok(());
    }
    let target = pipe.call("Target.createTarget", json!({ "url": "about:blank" })).await?;
    let attached =
        pipe.call("Target.attachToTarget", json!({ "targetId": target["targetId"], "flatten": true })).await?;
    let page = attached["sessionId"].as_str();
    pipe.call_in(page, "Fetch.enable", json!({})).await?;
    for origin in origins {
        pipe.call_in(page, "Page.navigate", json!({ "url": origin.origin })).await?;
        let expression = format!(
            "({})({})",
            include_str!("../js/store.js").trim_end().trim_end_matches(';'),
            json!(origin.local_storage)
        );
        pipe.call_in(page, "Runtime.evaluate", json!({ "expression": expression })).await?;
    }
    pipe.call_in(page, "Page.navigate", json!({ "url": "about:blank" })).await?;
    pipe.call("Target.closeTarget", target).await.map(drop)
}
