//! Answers a server's challenge with the credentials that a script gave its context.

use chromiumoxide_cdp::cdp::browser_protocol::fetch::{
    AuthChallengeResponse, AuthChallengeResponseResponse as Answer, ContinueWithAuthParams,
};
use serde::Deserialize;

use super::Interception;
use crate::transport::Session;

const REMEMBERED_CHALLENGES: usize = 256;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Challenged {
    request_id: String,
    auth_challenge: Challenge,
}

#[derive(Deserialize)]
struct Challenge {
    origin: String,
}

impl Interception<'_> {
    /// A request that is challenged twice has the wrong password, and gets the server's refusal.
    pub(super) fn authenticate(self, session: &Session, Challenged { request_id, auth_challenge }: Challenged) {
        let mut state = self.page.state();
        let credentials = self.page.0.context.options.emulation.features.http_credentials.as_ref();
        let credentials = credentials.filter(|credentials| {
            !state.challenged.contains(&request_id)
                && credentials.origin.as_ref().is_none_or(|origin| origin.eq_ignore_ascii_case(&auth_challenge.origin))
        });
        state.challenged.push_front(request_id.clone());
        state.challenged.truncate(REMEMBERED_CHALLENGES);
        let answer = AuthChallengeResponse {
            response: if credentials.is_some() { Answer::ProvideCredentials } else { Answer::CancelAuth },
            username: credentials.map(|credentials| credentials.username.clone()),
            password: credentials.map(|credentials| credentials.password.clone()),
        };
        session.send(ContinueWithAuthParams::new(request_id, answer));
    }
}
