//! An execution's further contexts, as a test with two users needs. Each is a fresh session with the same policy.

use std::sync::Arc;

use actix::prelude::*;
use tabwarden_egress::{Client, Route};
use tabwarden_protocol::{
    Attempt, Code, Emulation, Fault, SessionScope,
    syscall::{ContextOpen, TabId},
};

use super::{Join, Session, session_failed};
use crate::{call::ExecutionId, network::Network};

/// A tab's id tells its context: those of further contexts start here, and each context has a range of its own.
const FIRST_FURTHER_TAB: u32 = 1 << 31;
const TABS_OF_A_CONTEXT: u32 = 1 << 16;
const MOST_IN_A_JOB: usize = 30_000;
const MOST_AT_ONCE: usize = 32;
const MOST_SCALE: f64 = 8.0;

/// `None` for the job's own context.
pub fn context_of(tab: TabId) -> Option<u32> {
    Some(tab.0.checked_sub(FIRST_FURTHER_TAB)? / TABS_OF_A_CONTEXT)
}

/// How a further context makes the requests that no page makes.
#[derive(Clone)]
pub struct Sender {
    pub client: Client,
    pub emulation: Emulation,
}

#[derive(Message)]
#[rtype("Result<(u32, Addr<Session>, Sender), Fault>")]
pub struct Sibling {
    pub who: ExecutionId,
    pub attempt: Attempt,
    pub asked: ContextOpen,
}

impl Handler<Sibling> for Session {
    type Result = Result<(u32, Addr<Session>, Sender), Fault>;

    fn handle(&mut self, Sibling { who, mut attempt, asked }: Sibling, _: &mut Context<Self>) -> Self::Result {
        if self.env.services.browser.connect.is_some() {
            return Err(Fault::new(Code::UNSUPPORTED, "with --connect there is only the browser's own context"));
        }
        let member = self.members.get_mut(&who).ok_or_else(session_failed)?;
        let open = member.siblings.iter().filter(|sibling| sibling.upgrade().is_some()).count();
        if open >= MOST_AT_ONCE || member.siblings.len() >= MOST_IN_A_JOB {
            return Err(Fault::new(
                Code::TOO_LARGE,
                format!("a job has {MOST_AT_ONCE} further contexts at most; close one"),
            ));
        }
        let state = asked.state.map(|state| serde_json::from_str(state.get())).transpose();
        let state = state.map_err(|error| Fault::bad_input(format!("the storage state is malformed: {error}")))?;
        let (features, mut network) = (asked.features.unwrap_or_default(), self.network.clone());
        if features.device_scale_factor.is_some_and(|scale| scale <= 0.0 || scale > MOST_SCALE) {
            return Err(Fault::bad_input(format!("deviceScaleFactor must be above 0, and {MOST_SCALE} at most")));
        }
        if features.ignores_https_errors && !network.route.insecure {
            if !member.holder.origin_headers.is_empty() || state.is_none() && attempt.identity.state.is_some() {
                return Err(Fault::bad_input(
                    "ignoreHTTPSErrors would send the run's own credentials to any server; pass --insecure to allow that",
                ));
            }
            let route = Route { insecure: true, ..network.route };
            network = Network { client: self.env.services.egress.client(route.clone()), route };
        }
        attempt.identity.state = state.map(Arc::new).or(attempt.identity.state);
        let (number, usual) = (member.siblings.len() as u32, self.emulation.clone());
        attempt.session = SessionScope::Fresh;
        let client = network.client.clone();
        let mut sibling = Self::new(self.env.clone(), (network, self.sheets.clone()), &attempt);
        sibling.tab_base = FIRST_FURTHER_TAB + number * TABS_OF_A_CONTEXT;
        sibling.emulation = Emulation {
            user_agent: asked.user_agent.or(usual.user_agent),
            locale: asked.locale.or(usual.locale),
            timezone: asked.timezone.or(usual.timezone),
            viewport: asked.viewport.or(usual.viewport),
            block: usual.block,
            features: Arc::new(features),
        };
        let sender = Sender { client, emulation: sibling.emulation.clone() };
        let sibling = sibling.start();
        sibling.do_send(Join { holder: member.holder.clone(), abort: member.abort.clone(), log: member.log.clone() });
        member.siblings.push(sibling.downgrade());
        Ok((number, sibling, sender))
    }
}
