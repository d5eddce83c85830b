//! Style sheets, which the jobs of one run fetch once between them, as far as the site allows.

use std::{collections::HashMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tabwarden_protocol::{Code, Fault, syscall::Headers};
use tokio::time::Instant;
use url::Url;

use super::fetch::{ACCEPT_SHEET, Requester};
use crate::loads::http_error;

const MOST_BYTES: usize = 16 << 20;
/// For a sheet that does not say how long it holds.
const USUAL_LIFETIME: Duration = Duration::from_secs(60);

/// A sheet, if it could be had, and when that stops holding.
type Kept = (Option<Arc<str>>, Instant);

#[derive(Default)]
pub struct SheetCache(Mutex<HashMap<Url, Kept>>);

fn lifetime(headers: &Headers) -> Duration {
    let control = headers.get("cache-control").map(|value| value.to_ascii_lowercase()).unwrap_or_default();
    let varies = headers.get("vary").is_some_and(|names| names.to_ascii_lowercase().contains("cookie"));
    if varies || ["no-store", "no-cache", "private"].iter().any(|word| control.contains(word)) {
        return Duration::ZERO;
    }
    let max_age = control.split(',').find_map(|part| part.trim().strip_prefix("max-age=")?.parse::<u32>().ok());
    max_age.map_or(USUAL_LIFETIME, |seconds| Duration::from_secs(seconds.into()))
}

impl SheetCache {
    /// `None` for one that a browser would go without. A sheet that fails to come is an error, or what it hides would be read.
    pub async fn get(&self, requester: &Requester<'_>, url: &str) -> Result<Option<Arc<str>>, Fault> {
        let Ok(url) = Url::parse(url) else { return Ok(None) };
        if let Some((text, _)) = self.0.lock().get(&url).filter(|(_, until)| *until > Instant::now()) {
            return Ok(text.clone());
        }
        if let Ok(data) = data_url::DataUrl::process(url.as_str()) {
            return Ok(data.decode_to_vec().ok().map(|(bytes, _)| String::from_utf8_lossy(&bytes).into()));
        }
        let mut response = match requester.get(url.clone(), ACCEPT_SHEET, None).await {
            Err(fault) if [Code::NET_DENIED, Code::BAD_INPUT].contains(&fault.code) => return Ok(None),
            response => response?,
        };
        let is_css = response.headers.get("content-type").is_none_or(|kind| !kind.contains("html"));
        let text = match response.status {
            429 | 500.. => return Err(http_error(url.as_str(), response.status, &response.headers)),
            200..300 if is_css => Some(Arc::<str>::from(requester.text_of(&mut response).await?.text)),
            _ => None,
        };
        let mut sheets = self.0.lock();
        let size = |url: &Url, text: &Option<Arc<str>>| url.as_str().len() + text.as_deref().map_or(0, str::len) + 4096;
        if sheets.iter().map(|(url, (text, _))| size(url, text)).sum::<usize>() + size(&url, &text) > MOST_BYTES {
            sheets.clear();
        }
        sheets.insert(url, (text.clone(), Instant::now() + lifetime(&response.headers)));
        Ok(text)
    }
}
