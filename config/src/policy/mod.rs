//! Which addresses a session may reach.
//!
//! A verdict has two stages, so that a name which is refused anyway is never looked up: [`Policy::judge`] takes
//! a host and port, and [`Policy::judge_resolved`] each address that its name resolves to.

mod endpoint;
mod ranges;
mod rule;
#[cfg(test)]
mod tests;
mod verdict;

use std::{net::IpAddr, sync::Arc};

pub use endpoint::Endpoint;
pub use ranges::Range;
pub use rule::{Rule, RuleError};
use serde::{Deserialize, Serialize};
use url::Host;
pub use verdict::{Denial, Permit, Refusal, Verdict};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Policy {
    pub allow: Vec<Rule>,
    /// Wins over `allow`.
    pub deny: Vec<Rule>,
    /// Refuse even a public address unless a rule allows it.
    pub only: bool,
    /// The policy of the server or worker that runs the job. An address must pass that too.
    #[serde(default)]
    pub ceiling: Option<Arc<Policy>>,
}

impl Policy {
    /// What both this and `ceiling` allow.
    pub fn within(&self, ceiling: Arc<Self>) -> Self {
        let ceiling = self.ceiling.as_ref().map_or(ceiling.clone(), |own| own.within(ceiling).into());
        Self { ceiling: Some(ceiling), ..self.clone() }
    }

    /// Judges a host and port without looking anything up.
    pub fn judge(&self, endpoint: &Endpoint) -> Verdict {
        match (self.ceiling.as_ref().map(|ceiling| ceiling.judge(endpoint)), self.judge_alone(endpoint)) {
            (Some(Verdict::Denied(denial)), _) => Verdict::Denied(denial.imposed()),
            (Some(Verdict::DependsOnAddress), Verdict::Allowed(_)) => Verdict::DependsOnAddress,
            (_, own) => own,
        }
    }

    fn judge_alone(&self, endpoint: &Endpoint) -> Verdict {
        if let Some(address) = endpoint.address() {
            return self.judge_resolved(endpoint, address).map_or_else(Verdict::Denied, Verdict::Allowed);
        }
        let denied = |refusal| Verdict::Denied(Denial { endpoint: endpoint.clone(), resolved: None, refusal });
        if let Some(rule) = self.deny.iter().find(|rule| rule.names(endpoint)) {
            return denied(Refusal::Rule(rule.clone()));
        }
        match self.permit_by_name(endpoint) {
            Ok(_) if self.deny.iter().any(Rule::is_numeric) => Verdict::DependsOnAddress,
            Ok(permit) => Verdict::Allowed(permit),
            Err(_) if self.allow.iter().any(Rule::is_block) => Verdict::DependsOnAddress,
            Err(refusal) => denied(refusal),
        }
    }

    /// Judges one address of `endpoint`. Nothing may be dialled without this verdict.
    pub fn judge_resolved(&self, endpoint: &Endpoint, address: IpAddr) -> Result<Permit, Denial> {
        if let Some(ceiling) = &self.ceiling {
            ceiling.judge_resolved(endpoint, address).map_err(Denial::imposed)?;
        }
        let address = address.to_canonical();
        self.permit(endpoint, address).map_err(|refusal| Denial {
            endpoint: endpoint.clone(),
            resolved: endpoint.address().is_none().then_some(address),
            refusal,
        })
    }

    fn permit(&self, endpoint: &Endpoint, address: IpAddr) -> Result<Permit, Refusal> {
        let forms = ranges::forms(address);
        let denies = |rule: &&Rule| rule.names(endpoint) || forms.iter().any(|form| rule.covers(*form, endpoint.port));
        if let Some(rule) = self.deny.iter().find(denies) {
            return Err(Refusal::Rule(rule.clone()));
        }
        if let Some(block) = self.allow.iter().find(|rule| rule.is_block() && rule.covers(address, endpoint.port)) {
            return Ok(Permit::Rule(block.clone()));
        }
        let range = forms.iter().find_map(|form| Range::of(*form));
        match (self.permit_by_name(endpoint), range) {
            // Clouds serve credentials here, and whoever runs a name's DNS chooses where it points.
            (_, Some(range)) if range.is_link_local() && endpoint.address().is_none() => Err(Refusal::Range(range)),
            (Ok(Permit::Public), Some(range)) => Err(Refusal::Range(range)),
            (verdict, _) => verdict,
        }
    }

    fn permit_by_name(&self, endpoint: &Endpoint) -> Result<Permit, Refusal> {
        match self.allow.iter().find(|rule| rule.names(endpoint)) {
            Some(rule) => Ok(Permit::Rule(rule.clone())),
            None if self.only => Err(Refusal::Only),
            None if matches!(endpoint.host(), Host::Domain(name) if ranges::is_local_name(name)) => {
                Err(Refusal::LocalName)
            }
            None => Ok(Permit::Public),
        }
    }
}
