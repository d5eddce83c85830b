//! A page's requests, with its context's cookies and its holder's credentials.

use std::sync::Arc;

use tabwarden_egress::{Decoded, Hops, Request, Response, decode_body};
use tabwarden_protocol::{Fault, ResponseCache, syscall::Headers};
use url::Url;

use super::HtmlSession;
use crate::{
    cookies::{cookie_header, parse_set_cookie, store},
    network::{OriginHeaders, add_browser_headers, add_missing, headers_for},
};

/// What Chromium sends, since a server may choose its answer by it.
pub const ACCEPT_PAGE: &str = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8";
pub const ACCEPT_SHEET: &str = "text/css,*/*;q=0.1";

pub struct Requester<'a> {
    pub session: &'a HtmlSession,
    pub origin_headers: &'a OriginHeaders,
    /// Those that the script has set.
    pub headers: Headers,
    pub cache: Option<Arc<dyn ResponseCache>>,
}

impl Requester<'_> {
    pub async fn get(&self, url: Url, accept: &str, referer: Option<&str>) -> Result<Response, Fault> {
        let HtmlSession { services, network, link, emulation, .. } = self.session;
        let mut request = Request { headers: self.headers.clone().into_iter().collect(), ..Request::get(url) };
        add_missing(&mut request.headers, "accept", accept);
        referer.inspect(|referer| add_missing(&mut request.headers, "referer", referer));
        add_browser_headers(&mut request, services, emulation, self.origin_headers).await;
        network.client.fetch(request, self, &link.log()).await
    }

    pub async fn text_of(&self, response: &mut Response) -> Result<Decoded, Fault> {
        let limit = self.session.limits.fetch_bytes();
        let bytes = response.bytes(limit).await?;
        decode_body(&bytes, response.headers.get("content-type").map_or("", String::as_str), limit)
    }
}

impl Hops for Requester<'_> {
    async fn headers_for(&self, url: &Url, own_cookies: Option<String>) -> Result<Vec<(String, String)>, Fault> {
        let cookies = own_cookies.or_else(|| cookie_header(&self.session.state.lock().cookies, url));
        Ok(headers_for(self.origin_headers, url)
            .cloned()
            .chain(cookies.map(|value| ("cookie".to_owned(), value)))
            .collect())
    }

    fn cache(&self) -> Option<Arc<dyn ResponseCache>> {
        self.cache.clone()
    }

    async fn received(&self, url: &Url, set_cookies: Vec<String>) {
        for cookie in set_cookies.iter().filter_map(|header| parse_set_cookie(header, url)) {
            _ = store(&mut self.session.state.lock().cookies, vec![cookie]);
        }
    }
}
