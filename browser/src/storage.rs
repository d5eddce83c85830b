//! A context's cookies, local storage and IndexedDB, in and out.

use chromiumoxide_cdp::cdp::browser_protocol::{
    network::{CookieParam, CookiePartitionKey, TimeSinceEpoch},
    storage::{ClearCookiesParams, GetCookiesParams, SetCookiesParams},
};
use serde::Deserialize;
use tabwarden_protocol::{Code, Cookie, Fault, OriginState, StorageState};

use crate::{Context, Page};

/// As DevTools takes them.
pub fn cookie_params(cookies: &[Cookie]) -> Vec<CookieParam> {
    let params = cookies.iter().map(|cookie| CookieParam {
        url: cookie.url.clone(),
        domain: cookie.domain.clone(),
        path: cookie.path.clone(),
        secure: Some(cookie.secure),
        http_only: Some(cookie.http_only),
        same_site: cookie.same_site.as_deref().and_then(|name| name.parse().ok()),
        expires: cookie.expires.filter(|seconds| *seconds >= 0.0).map(TimeSinceEpoch::new),
        partition_key: (cookie.partition_key.as_ref())
            .map(|site| CookiePartitionKey::new(site, cookie.has_cross_site_ancestor.unwrap_or(true))),
        ..CookieParam::new(&cookie.name, &cookie.value)
    });
    params.collect()
}

impl Context {
    pub async fn cookies(&self) -> Result<Vec<Cookie>, Fault> {
        #[derive(Deserialize)]
        struct All {
            cookies: Vec<Found>,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Found {
            partition_key: Option<CookiePartitionKey>,
            #[serde(flatten)]
            cookie: Cookie,
        }

        let get = GetCookiesParams { browser_context_id: self.state.id.clone() };
        let All { cookies } = self.state.browser.send(get).decode().await?;
        let whole = |Found { partition_key, cookie }| {
            let (partition_key, has_cross_site_ancestor) =
                partition_key.map(|key| (key.top_level_site, key.has_cross_site_ancestor)).unzip();
            let same_site = cookie.same_site.or_else(|| Some("Lax".to_owned()));
            Cookie { same_site, partition_key, has_cross_site_ancestor, ..cookie }
        };
        Ok(cookies.into_iter().map(whole).collect())
    }

    pub async fn set_cookies(&self, cookies: &[Cookie]) -> Result<(), Fault> {
        if cookies.is_empty() {
            return Ok(());
        }
        let set = SetCookiesParams { cookies: cookie_params(cookies), browser_context_id: self.state.id.clone() };
        self.state.browser.send(set).await.map(drop).map_err(|fault| match fault.code == Code::CDP_FAILED {
            true => {
                Fault::bad_input(format!("a cookie was refused ({fault}); each needs a url, or a domain and a path"))
            }
            false => fault,
        })
    }

    pub async fn clear_cookies(&self) -> Result<(), Fault> {
        if self.state.id.is_none() {
            return Err(Fault::new(Code::CDP_DENIED, "a script may not clear the cookies of the user's own browser"));
        }
        self.state.browser.send(ClearCookiesParams { browser_context_id: self.state.id.clone() }).await.map(drop)
    }

    pub async fn restore(&self, cookies: &[Cookie], origins: &[OriginState]) -> Result<(), Fault> {
        self.set_cookies(cookies).await?;
        let stored: Vec<_> = origins.iter().filter(|origin| !origin.is_empty()).collect();
        if !stored.is_empty() {
            let visitor = StoragePage::new(self).await?;
            for origin in stored {
                visitor.0.operations().exchange_storage(origin, false).await?;
            }
        }
        Ok(())
    }

    pub async fn storage_state(&self, with_databases: bool) -> Result<StorageState, Fault> {
        let mut state = StorageState { cookies: self.cookies().await?, origins: Vec::new() };
        let origins = self.state.origins.lock().clone();
        if !origins.is_empty() {
            let visitor = StoragePage::new(self).await?;
            for origin in origins {
                let nothing = OriginState { origin, local_storage: Vec::new(), databases: Vec::new() };
                let stored = visitor.0.operations().exchange_storage(&nothing, with_databases).await?;
                state.origins.extend(Some(stored).filter(|stored| !stored.is_empty()));
            }
        }
        Ok(state)
    }
}

/// A page that stands at any origin without a request being sent, since only a page can reach its storage.
struct StoragePage(Page);

impl StoragePage {
    async fn new(context: &Context) -> Result<Self, Fault> {
        let visitor = Self(context.new_page().await?);
        visitor.0.setup().start_offline().await?;
        Ok(visitor)
    }
}

impl Drop for StoragePage {
    fn drop(&mut self) {
        self.0.close();
    }
}
