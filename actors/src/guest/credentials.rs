//! What goes with each request of a fetch's redirect chain: its origin's headers, and cookies.

use std::sync::Arc;

use actix::Addr;
use parking_lot::Mutex;
use tabwarden_browser::Holder;
use tabwarden_egress::Hops;
use tabwarden_protocol::{Cookie, Fault, ResponseCache};
use url::Url;

use crate::{
    cookies::{cookie_header, is_sent_to, parse_set_cookie, store},
    network::headers_for,
    session::{ExchangeCookies, Session, session_failed},
};

pub struct Credentials<'a> {
    holder: &'a Holder,
    session: Option<&'a Addr<Session>>,
    /// The cookies that this chain has set.
    received: Mutex<Vec<Cookie>>,
}

impl<'a> Credentials<'a> {
    pub fn new(holder: &'a Holder, session: Option<&'a Addr<Session>>) -> Self {
        Self { holder, session, received: Mutex::default() }
    }

    /// A `cookie` header of the request's own stands in for the session's cookies.
    async fn cookies_for(&self, url: &Url, own: Option<String>) -> Result<Option<String>, Fault> {
        if let (Some(session), None) = (self.session, &own) {
            let cookies = session.send(ExchangeCookies::default()).await.map_err(|_| session_failed())??;
            return Ok(cookie_header(&cookies, url));
        }
        let received = self.received.lock();
        let Some(newer) = cookie_header(&received, url) else { return Ok(own) };
        let is_replaced = |pair: &str| {
            received.iter().any(|cookie| pair.split('=').next() == Some(&cookie.name) && is_sent_to(cookie, url))
        };
        let own = own.iter().flat_map(|own| own.split(';')).map(str::trim);
        let pairs: Vec<_> = own.filter(|pair| !pair.is_empty() && !is_replaced(pair)).chain([&*newer]).collect();
        Ok(Some(pairs.join("; ")))
    }
}

impl Hops for Credentials<'_> {
    async fn headers_for(&self, url: &Url, own_cookies: Option<String>) -> Result<Vec<(String, String)>, Fault> {
        let mut headers: Vec<_> = headers_for(&self.holder.origin_headers, url).cloned().collect();
        headers.extend(self.cookies_for(url, own_cookies).await?.map(|value| ("cookie".to_owned(), value)));
        Ok(headers)
    }

    fn cache(&self) -> Option<Arc<dyn ResponseCache>> {
        self.holder.cache.clone()
    }

    async fn received(&self, url: &Url, set_cookies: Vec<String>) {
        // One at a time, since a whole list is refused for one bad cookie.
        for cookie in set_cookies.iter().filter_map(|header| parse_set_cookie(header, url)) {
            _ = store(&mut self.received.lock(), vec![cookie.clone()]);
            if let Some(session) = self.session {
                _ = session.send(ExchangeCookies { clear: false, set: vec![cookie] }).await;
            }
        }
    }
}
