//! The position, the connection and the permissions that a holder gives its page.

use std::sync::atomic::Ordering;

use chromiumoxide_cdp::cdp::browser_protocol::{
    browser::ResetPermissionsParams,
    emulation::{ClearGeolocationOverrideParams, SetGeolocationOverrideParams},
};
use serde_json::json;
use tabwarden_protocol::{
    Code, Fault,
    syscall::{Geolocation, Grant},
};

use crate::{
    context::ContextState,
    transport::{Reply, Session},
};

const MOST_GRANTS: usize = 1000;

#[derive(Clone, Copy, Default)]
pub(super) struct Conditions {
    pub geolocation: Option<Geolocation>,
    pub offline: Option<bool>,
}

impl Conditions {
    pub fn over(self, earlier: Self) -> Self {
        Self { geolocation: self.geolocation.or(earlier.geolocation), offline: self.offline.or(earlier.offline) }
    }

    pub fn apply_to(self, session: &Session) -> Vec<Reply> {
        let place = |Geolocation { latitude, longitude, accuracy }| {
            session.send(SetGeolocationOverrideParams { latitude, longitude, accuracy, ..Default::default() })
        };
        self.geolocation.map(place).into_iter().chain(self.offline.map(|it| set_offline(session, it))).collect()
    }

    pub fn remove_from(self, session: &Session) {
        self.geolocation.map(|_| session.send(ClearGeolocationOverrideParams {}));
        self.offline.map(|_| set_offline(session, false));
    }
}

fn set_offline(session: &Session, offline: bool) -> Reply {
    let conditions = json!({ "offline": offline, "latency": 0, "downloadThroughput": -1, "uploadThroughput": -1 });
    session.send_raw("Network.emulateNetworkConditions", &conditions)
}

impl ContextState {
    /// Replaces all that were granted before.
    pub(super) fn grant(&self, grants: &[Grant]) -> Result<Vec<Reply>, Fault> {
        let Some(id) = &self.id else {
            return Err(Fault::new(Code::UNSUPPORTED, "a script may not grant permissions in the user's own browser"));
        };
        if grants.len() > MOST_GRANTS {
            return Err(Fault::new(
                Code::TOO_LARGE,
                format!("at most {MOST_GRANTS} origins have permissions; clear some"),
            ));
        }
        self.is_unwipeable.store(true, Ordering::Relaxed);
        let grant = |Grant { origin, permissions }: &Grant| {
            let mut params = json!({ "browserContextId": id, "permissions": permissions });
            origin.iter().for_each(|origin| params["origin"] = json!(origin));
            self.browser.send_raw("Browser.grantPermissions", &params)
        };
        let reset = self.browser.send(ResetPermissionsParams { browser_context_id: Some(id.clone()) });
        Ok([reset].into_iter().chain(grants.iter().map(grant)).collect())
    }
}
